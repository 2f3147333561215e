"""The scoring step: a head is fitted on each split of a protocol. Runs, fits and advice use it."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Protocol

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.evaluation.splits import MAX_LABELS_IN_THREADS, Split
from pretextlab.execution.lazy import PerProcess
from pretextlab.execution.threads import one_blas_thread
from pretextlab.heads.base import Head
from pretextlab.pipeline.steps.features import (
    FeaturesInMemory,
    encode_training_rows,
    labelled_features,
)
from pretextlab.pipeline.steps.head_fitter import HeadFitter
from pretextlab.pipeline.steps.protocols import ScoringProtocol
from pretextlab.pipeline.steps.results import Data, Features, LabelledRows, Scored, Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.store.store import Draft

VERSION = 5


class Fitter(Protocol):
    def predict(self, split: Split) -> tuple[Array, Array | None]:
        """A `PredictSplit`."""


def evaluate(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features | FeaturesInMemory,
    head: Head,
    protocol: ScoringProtocol,
) -> Scored:
    """Fit `head` on each split of `protocol`, and store what the protocol keeps of the results."""
    fitter = partial(_fitter, workspace, data, labels, features, head, protocol)
    return score(workspace, labels, protocol, fitter, scores_recipe(data, labels, features, head))


def score(
    workspace: Workspace,
    labels: LabelledRows,
    protocol: ScoringProtocol,
    make_fitter: Callable[[], Fitter],
    recipe: Mapping[str, JsonValue],
) -> Scored:
    """The same for anything that is fitted on splits. `recipe` says what, for the store's key."""
    labelled = workspace.labels(labels)

    def build(draft: Draft) -> dict[str, JsonValue]:
        # A worker that takes some of the splits reads the features from the store itself.
        fitter = PerProcess(make_fitter)
        # Made now, so that its progress shows and its time does not count as that of a fit.
        fitter()
        kept = protocol.apply(lambda split: fitter().predict(split), labelled, workspace.backend)
        kept.save(draft.folder)
        return {}

    return Scored(workspace.store.make("scores", {**recipe, **protocol.recipe(labelled)}, build))


def fit_head(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features,
    head: Head,
    protocol: ScoringProtocol,
) -> Stored:
    """Fit `head` on all labels, as `protocol` fits it on its splits, and store its state."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        fitter = _fitter(workspace, data, labels, features, head, protocol)
        # On few labels, BLAS's threads make a fit several times as slow.
        with one_blas_thread() if labels.train <= MAX_LABELS_IN_THREADS else nullcontext():
            fitter.fit().save(draft.folder)
        return {}

    settings: dict[str, JsonValue] = {"seed": protocol.seed, "unlabelled": protocol.max_unlabelled}
    recipe = scores_recipe(data, labels, features, head) | settings
    return Stored(workspace.store.make("head", recipe, build))


def _fitter(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features | FeaturesInMemory,
    head: Head,
    protocol: ScoringProtocol,
) -> HeadFitter:
    labelled, unlabelled, seed = workspace.labels(labels), None, protocol.seed
    train, test = labelled_features(workspace, data, labels, features)
    if head.sees_unlabelled and isinstance(features, Features) and labels.train < data.train:
        rows = np.delete(np.arange(data.train), labelled.train_rows)
        rows = rows[sample_rows(len(rows), protocol.max_unlabelled, seed, "unlabelled rows")]
        unlabelled = encode_training_rows(workspace, data, features.encoder, rows)
    return HeadFitter(head, train, test, unlabelled, labelled, seed)


def scores_recipe(
    data: Data, labels: LabelledRows, features: Features | FeaturesInMemory, head: Head
) -> dict[str, JsonValue]:
    """All that a store key must know of a head and of what it is fitted on."""
    inputs: list[JsonValue] = [data.digest, labels.digest, features.digest]
    if isinstance(features, Features):
        # Some features are not stored, and those of unlabelled rows never are.
        inputs.append(features.encoder.digest)
    return {"version": VERSION, "inputs": inputs, "head": head.recipe()}
