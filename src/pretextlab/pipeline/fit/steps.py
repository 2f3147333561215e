"""The steps of a fit that depend on the labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Encoder
from pretextlab.execution.lazy import PerProcess
from pretextlab.execution.offloading import offload_if_slow
from pretextlab.heads.base import Examples, Head, outputs_of
from pretextlab.pipeline.fit.labelled import Labelled
from pretextlab.pipeline.steps.fitting import checked_features
from pretextlab.pipeline.steps.results import Data, Features, Fitted, Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.store.state import State
from pretextlab.store.store import Draft

UNLABELLED_ROWS = 10_000
# The unlabelled rows that tell the base rates: at most and at least this many.
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS = 2000, 100


@dataclass(frozen=True)
class OutOfFold(Stored):
    """A method's outputs for the labelled rows, each from a fit that did not see it."""


@dataclass(frozen=True)
class FittedHead(Stored):
    """A head's state, from every label."""


def labelled_in(workspace: Workspace, data: Data) -> Labelled:
    """Stored, since finding the copies among them reads all their inputs."""

    def build(draft: Draft) -> dict[str, Any]:
        Labelled.of(workspace.dataset(data)).state().save(draft.folder)
        return {}

    ref = workspace.store.make("labels", {"version": 1, "fitted_on": data.digest}, build)
    return Labelled.from_state(workspace.state(ref))


def embed_labelled(workspace: Workspace, data: Data, encoder: Fitted[Encoder]) -> Features:
    def build(draft: Draft) -> dict[str, Any]:
        rows = workspace.dataset(data, labels=False).take(
            "train", labelled_in(workspace, data).rows
        )
        features = checked_features(workspace.restore(encoder), encoder.part, rows)
        State(arrays={"features": features}).save(draft.folder)
        return {"width": features.shape[1]}

    recipe = {"version": 2, "labelled": [data.digest, encoder.digest]}
    ref = workspace.store.make("features", recipe, build)
    return Features(ref, encoder, ref.facts["width"])


def cross_validate(
    workspace: Workspace,
    data: Data,
    features: Features,
    head: Head,
    seed: int,
    halved: bool = False,
) -> OutOfFold:
    """With `halved`, each fit sees half of the other folds, to show what more labels are worth."""

    def build(draft: Draft) -> dict[str, Any]:
        kept, labelled = labelled_in(workspace, data).cross_validated(seed)
        folds = labelled.folds(seed)
        numbers = np.unique(folds[folds >= 0])

        @PerProcess
        def matrices() -> tuple[Matrix, Matrix | None]:
            rows = workspace.state(features.ref).arrays["features"][kept]
            return rows, _unlabelled(workspace, data, features, head, seed)

        def of_fold(position: int) -> Array:
            rows, unlabelled = matrices()
            unseen = np.roll(numbers, -position)[: 1 + halved * ((len(numbers) - 1) // 2)]
            seen = np.flatnonzero(~np.isin(folds, unseen))
            examples = Examples(
                rows[seen], labelled.values[seen], labelled.n_classes, unlabelled, seed
            )
            held_out = rows[np.flatnonzero(folds == numbers[position])]
            return outputs_of(head, head.fit(examples), held_out, labelled.n_classes)

        precision = np.float32 if labelled.classes else np.float64
        outputs = np.zeros((len(folds), labelled.n_classes or 1), precision)
        for position, own in enumerate(
            offload_if_slow(workspace.backend, of_fold, range(len(numbers)), "Cross-validating")
        ):
            outputs[folds == numbers[position]] = own
        State(arrays={"outputs": outputs[folds >= 0]}).save(draft.folder)
        return {}

    recipe = _recipe(data, features, head, seed) | {"halved": halved}
    return OutOfFold(workspace.store.make("predictions", recipe, build))


def fit_head(
    workspace: Workspace, data: Data, features: Features, head: Head, seed: int
) -> FittedHead:
    def build(draft: Draft) -> dict[str, Any]:
        labelled, rows = (
            labelled_in(workspace, data),
            workspace.state(features.ref).arrays["features"],
        )
        unlabelled = _unlabelled(workspace, data, features, head, seed)
        head.fit(Examples(rows, labelled.values, labelled.n_classes, unlabelled, seed)).save(
            draft.folder
        )
        return {}

    return FittedHead(workspace.store.make("head", _recipe(data, features, head, seed), build))


def predict_unlabelled(
    workspace: Workspace, data: Data, features: Features, head: Head, fitted: FittedHead, seed: int
) -> Stored:
    """A method's probabilities for a sample of the rows without a label, if there are enough."""
    encoder, sample = features.encoder, sample_rows(data.train, SAMPLE_ROWS, seed, "base rates")

    def embed(draft: Draft) -> dict[str, Any]:
        rows = workspace.dataset(data, labels=False).take("train", sample)
        found = checked_features(workspace.restore(encoder), encoder.part, rows)
        State(arrays={"features": found}).save(draft.folder)
        return {}

    def build(draft: Draft) -> dict[str, Any]:
        n_classes = labelled_in(workspace, data).n_classes
        open_rows = np.flatnonzero(~np.isin(sample, workspace.dataset(data).labelled_rows("train")))
        outputs = np.zeros((0, n_classes or 1))
        if n_classes and len(open_rows) >= FEWEST_SAMPLE_ROWS:
            # Keyed without the labels, so that a fit with more of them encodes no row again.
            recipe = {"version": 1, "sample": [data.train_inputs, encoder.digest, seed]}
            rows = workspace.state(workspace.store.make("features", recipe, embed)).arrays[
                "features"
            ]
            outputs = outputs_of(head, workspace.state(fitted.ref), rows[open_rows], n_classes)
        State(arrays={"outputs": outputs.astype(np.float32)}).save(draft.folder)
        return {}

    recipe = _recipe(data, features, head, seed) | {"unlabelled": fitted.digest}
    return Stored(workspace.store.make("predictions", recipe, build))


def _recipe(data: Data, features: Features, head: Head, seed: int) -> dict[str, Any]:
    inputs = [data.digest, features.digest, features.encoder.digest]
    return {"version": 2, "inputs": inputs, "head": head.recipe(), "seed": seed}


def _unlabelled(
    workspace: Workspace, data: Data, features: Features, head: Head, seed: int
) -> Matrix | None:
    if not head.sees_unlabelled:
        return None
    sample = sample_rows(data.train, UNLABELLED_ROWS, seed, "unlabelled")
    rows, encoder = workspace.dataset(data, labels=False).take("train", sample), features.encoder
    return checked_features(workspace.restore(encoder), encoder.part, rows)
