"""Fits a head on any split of the labelled rows, and checks what it predicts."""

from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.splits import MANY_SCORES, Split
from pretextlab.heads.base import OF_TAGS, Examples, Head
from pretextlab.store.state import State


@dataclass(frozen=True)
class HeadFitter:
    """A head, and all the features that it may be fitted on or asked about."""

    head: Head
    train: Matrix
    """(n, d) the features of `labels.train_rows`."""
    test: Matrix
    """(m, d) the features of `labels.test_rows`."""
    unlabelled: Matrix | None
    """(u, d) the features of rows that have no label, if the head sees any."""
    labels: Labels
    seed: int

    def fit(self, split: Split | None = None) -> State:
        """Fit the head on the training rows of `split`, or else on all labels."""
        features, values = self.train, self.labels.train
        if split is not None:
            features, values = features[split.train], values[split.train]
        others = self._other_rows(split) if self.head.sees_unlabelled else None
        state = self.head.fit(Examples(features, values, self.labels.n_classes, others, self.seed))
        if self.labels.task == "tags":
            state = replace(state, settings=state.settings | {OF_TAGS: True})
        return state

    def predict(self, split: Split) -> tuple[Array, Array | None]:
        """Fit on `split`, and predict its held-out rows or the test rows.

        Returns:
            Scores (rows, outputs), and for classes or tags probabilities of the same shape.
        """
        state, n_classes = self.fit(split), self.labels.n_classes
        features = self.test if split.held_out is None else self.train[split.held_out]
        rows = features.shape[0]
        if n_classes is None or rows * n_classes <= MANY_SCORES:
            return self._checked_prediction(state, features)
        both, step = np.empty((2, rows, n_classes), np.float32), max(MANY_SCORES // n_classes, 1)
        for batch in (slice(start, start + step) for start in range(0, rows, step)):
            both[0, batch], both[1, batch] = self._checked_prediction(state, features[batch])
        return both[0], both[1]

    def _checked_prediction(self, state: State, features: Matrix) -> tuple[Array, Array | None]:
        head, n_classes = self.head, self.labels.n_classes
        scores = np.asarray(head.predict(state, features))
        if scores.shape != (shape := (features.shape[0], n_classes or 1)):
            raise InputError(
                f"The head {head.kind} predicted the shape {scores.shape}. It must be {shape}: a "
                "row for each input, and a column for each class or tag, or one for a number."
            )
        if not np.isfinite(scores).all():
            raise InputError(
                f"The head {head.kind} predicted NaN or infinity. Check its settings, and the "
                "scale of its features."
            )
        return scores, head.probabilities(state, scores) if n_classes else None

    def _other_rows(self, split: Split | None) -> Matrix:
        """Return the training rows whose labels this fit lacks, but never those it is scored on."""
        is_withheld = np.zeros(self.train.shape[0], bool)
        if split is not None:
            is_withheld[:] = True
            is_withheld[split.train] = False
            if split.held_out is not None:
                is_withheld[split.held_out] = False
        withheld = self.train[np.flatnonzero(is_withheld)]
        if self.unlabelled is None:
            return withheld
        return stacked([withheld, self.unlabelled]) if is_withheld.any() else self.unlabelled
