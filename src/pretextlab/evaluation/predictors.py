"""A head as a function from a draw of labels to predictions for the scored rows."""

from collections.abc import Callable

import numpy as np

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.errors import InputError
from pretextlab.evaluation.draws import Split
from pretextlab.evaluation.labels import Labels
from pretextlab.heads.base import Examples, Head
from pretextlab.store.state import State

# Scores (n, outputs) of the test rows or the held-out ones, and probabilities if they differ.
Predictor = Callable[[Split], tuple[Array, Array | None]]
# More scores than this are predicted in batches, and kept in single precision.
MANY_SCORES = 2**22


def head_predictor(
    head: Head, train: Matrix, test: Matrix, unlabelled: Matrix | None, labels: Labels, seed: int
) -> Predictor:
    """The features are those of `labels.train_rows`, `labels.test_rows` and rows with no label."""

    def predict(split: Split) -> tuple[Array, Array | None]:
        others = _others(train, split, unlabelled) if head.sees_unlabelled else None
        known = train[split.train], labels.train[split.train]
        state = head.fit(Examples(*known, labels.n_classes, others, seed))
        scored = test if split.held_out is None else train[split.held_out]
        rows, outputs = scored.shape[0], labels.n_classes or 1
        if rows * outputs <= MANY_SCORES or labels.n_classes is None:
            return _predicted(head, state, scored, labels.n_classes)
        both, step = np.empty((2, rows, outputs), np.float32), max(MANY_SCORES // outputs, 1)
        for batch in (slice(start, start + step) for start in range(0, rows, step)):
            both[0, batch], both[1, batch] = _predicted(head, state, scored[batch], outputs)
        return both[0], both[1]

    return predict


def _predicted(
    head: Head, state: State, features: Matrix, n_classes: int | None
) -> tuple[Array, Array | None]:
    scores, shape = np.asarray(head.predict(state, features)), (features.shape[0], n_classes or 1)
    if scores.shape != shape:
        raise InputError(
            f"The head {head.kind} predicted the shape {scores.shape}. It must be {shape}: a row "
            "for each input, and a column for each class or one for a number."
        )
    if not np.isfinite(scores).all():
        raise InputError(
            f"The head {head.kind} predicted NaN or infinity. Check its settings, and the scale "
            "of its features."
        )
    return scores, head.probabilities(state, scores) if n_classes else None


def _others(train: Matrix, split: Split, unlabelled: Matrix | None) -> Matrix:
    """The training rows outside the draw, but never those that it is scored on."""
    outside = np.ones(train.shape[0], bool)
    outside[split.train] = False
    if split.held_out is not None:
        outside[split.held_out] = False
    blocks = [train[np.flatnonzero(outside)], *([] if unlabelled is None else [unlabelled])]
    return stacked(blocks)
