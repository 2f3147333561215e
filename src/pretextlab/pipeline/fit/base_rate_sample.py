"""A method's predictions for a sample of unlabelled rows, from which base rates are estimated."""

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.execution.threads import one_blas_thread
from pretextlab.heads.base import Head, outputs_of
from pretextlab.pipeline.steps.features import encode_training_rows
from pretextlab.pipeline.steps.results import Data, Features, LabelledRows, Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.sources.dataset import LABEL
from pretextlab.store.state import State
from pretextlab.store.store import Draft

# The sample has this many training rows, and is used if this many of them have no label.
SAMPLE_ROWS, FEWEST_UNLABELLED = 2000, 100


def unlabelled_in_sample(workspace: Workspace, data: Data, seed: int) -> list[int]:
    """Return the positions within the sample of its rows without a label, if there are enough."""
    positions = np.arange(len(sample := _sample(data, seed)))
    if data.has_labels:
        labels = workspace.dataset(data).take("train", sample, [LABEL])[LABEL]
        positions = np.flatnonzero(labels.is_null())
    return positions.tolist() if len(positions) >= FEWEST_UNLABELLED else []


def predict_unlabelled(
    workspace: Workspace,
    data: Data,
    labels: LabelledRows,
    features: Features,
    head: Head,
    fitted: Stored,
    positions: list[int],
    seed: int,
) -> Stored:
    """Store the array `outputs`: the `fitted` head's probabilities at `positions` in the sample."""
    encoder = features.encoder

    def embed(draft: Draft) -> dict[str, JsonValue]:
        found = encode_training_rows(workspace, data, encoder, _sample(data, seed))
        State(arrays={"features": found}).save(draft.folder)
        return {}

    @one_blas_thread()
    def build(draft: Draft) -> dict[str, JsonValue]:
        # Keyed without the labels, so that a fit with more of them encodes no row again.
        recipe = {"version": 1, "sample": [data.train_inputs, encoder.digest, seed]}
        rows = workspace.state(workspace.store.make("features", recipe, embed)).arrays["features"]
        outputs = outputs_of(head, workspace.state(fitted.ref), rows[positions], labels.classes)
        State(arrays={"outputs": outputs.astype(np.float32)}).save(draft.folder)
        return {}

    inputs = [data.digest, encoder.digest, fitted.digest]
    recipe = {"version": 3, "unlabelled": inputs, "head": head.recipe(), "seed": seed}
    return Stored(workspace.store.make("predictions", recipe, build))


def _sample(data: Data, seed: int) -> Array:
    return sample_rows(data.train, SAMPLE_ROWS, seed, "base rates")
