"""The step that embeds the labelled rows, and the ways to read their features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pydantic import JsonValue
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder, Transform, in_batches
from pretextlab.encoders.class_names import ClassNames
from pretextlab.errors import InputError
from pretextlab.pipeline.steps.results import Data, Features, Fitted, LabelledRows
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.state import State
from pretextlab.store.store import Draft


@dataclass(frozen=True)
class FeaturesInMemory:
    """Features of the labelled training rows that no stored encoder made, as in advice's pilot."""

    digest: str
    """A hash of `columns`."""
    columns: Sequence[Array] = field(repr=False)
    """Matrices (n, d_i), which are put side by side when a head is fitted."""


def embed(
    workspace: Workspace, data: Data, labels: LabelledRows | None, encoder: Fitted[Encoder]
) -> Features:
    """Store the features of the labelled rows. Without `labels`, only find their width."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        if labels and isinstance(encoder.part, ClassNames):
            classes = workspace.labels(labels).classes or []
            encoder.part.require_classes(workspace.state(encoder.ref), classes, data.title)
        if labels and encoder.part.stores_features:
            train, test = _encode_labelled(workspace, data, labels, encoder)
            State(arrays={"train": train, "test": test}).save(draft.folder)
            return {"width": train.shape[1]}
        return {"width": encode_training_rows(workspace, data, encoder, np.arange(1)).shape[1]}

    recipe = {"version": 2, "inputs": [data.digest, labels and labels.digest, encoder.digest]}
    ref = workspace.store.make("features", recipe, build)
    return Features(ref, encoder, ref.facts["width"])


def labelled_features(
    workspace: Workspace, data: Data, labels: LabelledRows, features: Features | FeaturesInMemory
) -> tuple[Matrix, Matrix]:
    """Return the features of the labelled training rows (n, d) and test rows (m, d)."""
    if isinstance(features, FeaturesInMemory):
        train = np.hstack(features.columns)
        return train, train[:0]
    if not features.encoder.part.stores_features:
        return _encode_labelled(workspace, data, labels, features.encoder)
    arrays = workspace.state(features.ref).arrays
    return arrays["train"], arrays["test"]


def encode_training_rows(
    workspace: Workspace, data: Data, encoder: Fitted[Encoder], positions: Array
) -> Matrix:
    """Return the features (n, d) of the training rows at the sorted `positions` (n,)."""
    rows = workspace.dataset(data, labels=False).take("train", positions)
    return _checked_features(workspace.restore(encoder), encoder.part, rows)


def _encode_labelled(
    workspace: Workspace, data: Data, labels: LabelledRows, encoder: Fitted[Encoder]
) -> tuple[Matrix, Matrix]:
    dataset, labelled = workspace.dataset(data, labels=False), workspace.labels(labels)
    transform, part = workspace.restore(encoder), encoder.part
    # With no labelled row, any row tells the features' width and type.
    rows = labelled.train_rows if labels.train else np.arange(1)
    train = _checked_features(transform, part, dataset.take("train", rows))
    train = train if labels.train else train[:0]
    if not labels.test:
        return train, train[:0]
    return train, _checked_features(transform, part, dataset.take("test", labelled.test_rows))


def _checked_features(transform: Transform, encoder: Encoder, rows: pa.Table) -> Matrix:
    features = in_batches(transform, rows)
    features = sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)
    if features.ndim != 2 or features.shape[0] != len(rows):
        raise InputError(
            f"The encoder {encoder.kind} gave features of shape {features.shape} for {len(rows)} "
            "rows. It must give a matrix with one row for each."
        )
    if not np.isfinite(features.data if sparse.issparse(features) else features).all():
        raise InputError(
            f"The encoder {encoder.kind} gave features that are NaN or infinite. "
            "Check its settings, and how it treats missing values."
        )
    return features
