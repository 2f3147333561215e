"""What the heads without a network share: classes that a draw lacks, weights, and batches."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import Examples, Head
from pretextlab.heads.matrices import batches, one_hot_rows
from pretextlab.parts.sizes import Sizes
from pretextlab.store.state import State


@dataclass(frozen=True)
class Targets:
    """The labels of one fit. Classes are numbered among those that have a row.

    Tags count as several numbers: a column for each tag that some rows have and some lack.
    """

    values: Array
    """(n,) class codes or numbers, or (n, tags)."""
    counts: Array | None
    """(classes,) rows of each class, none of them 0. None for numbers and tags."""
    weights: Array | None = None
    """(n,) with a mean of 1, or less if rows are guessed. None where all rows weigh the same."""

    def matrix(self) -> Matrix:
        """Sparse one-hot rows, (n, classes), the numbers as (n, 1), or the tags."""
        if self.counts is None:
            return self.values.reshape(len(self.values), -1)
        return one_hot_rows(self.values)

    @property
    def are_tags(self) -> bool:
        return self.values.ndim == 2

    @property
    def n_classes(self) -> int:
        """How many classes have a row, or 0 for numbers and tags."""
        return 0 if self.counts is None else len(self.counts)

    def row_weights(self) -> Array:
        """`weights` (n,), or ones where all rows weigh the same."""
        return np.ones(len(self.values)) if self.weights is None else self.weights


class ShallowHead(Head):
    """The base of the built-in heads that are no networks.

    It handles the awkward cases, so that a subclass's `_fit` sees either numbers of an ordinary
    size, at least two classes that all have a row, or tags that some rows have and some lack.
    """

    keeps_rows = True

    @abstractmethod
    def _fit(self, examples: Examples, targets: Targets) -> State:
        """Fit on `examples.features` and `targets`.

        The state's setting `width` may give the values for each row in `_predict`'s largest
        temporary array, such as a row of a kernel matrix. Rows are batched to keep that small.
        """

    @abstractmethod
    def _predict(self, state: State, features: Matrix) -> Array:
        """Scores (n, classes or tags that `_fit` saw), or numbers (n, 1)."""

    def _probabilities(self, state: State, scores: Array) -> Array:
        """From the scores of `_predict`, in the same shape. By default they are probabilities."""
        return scores

    def _weights(self, codes: Array, counts: Array) -> Array | None:
        """The weight of each labelled row, (n,), or None if all weigh the same."""
        return None

    def memory(self, sizes: Sizes) -> float:
        features, targets = sizes.inputs
        # The rows in float32 and again in float64, and a weight for each feature and output.
        return 3 * sizes.rows * features.row_bytes + 8 * features.columns * targets.columns

    def fit(self, examples: Examples) -> State:
        if examples.labels.ndim == 2:
            return self._fit_tags(examples)
        if examples.n_classes is None:
            self.require_task("numbers")
            values = examples.labels.astype(np.float64)
            offset, unit = _offset_and_unit(values)
            values = (values - offset) / unit
            state = self._fit(replace(examples, labels=values), Targets(values, None))
            return replace(state, settings=state.settings | {"offset": offset, "unit": unit})
        seen, codes, counts = np.unique(examples.labels, return_inverse=True, return_counts=True)
        state = State()
        if len(seen) > 1:
            weights = self._weights(codes, counts) if examples.weights is None else examples.weights
            state = self._fit(examples, Targets(codes, counts, weights))
        return replace(
            state,
            arrays=state.arrays | {"classes": seen},
            settings=state.settings | {"n_classes": examples.n_classes, "n_labels": len(codes)},
        )

    def _fit_tags(self, examples: Examples) -> State:
        self.require_task("tags")
        values = examples.labels.astype(bool)
        shares = values.mean(axis=0) if len(values) else np.zeros(values.shape[1])
        varied = np.flatnonzero((shares > 0) & (shares < 1))
        state = self._fit(examples, Targets(values[:, varied], None)) if len(varied) else State()
        return replace(
            state,
            arrays=state.arrays | {"tags": varied, "shares": shares},
            settings=state.settings | {"n_labels": len(values)},
        )

    def predict(self, state: State, features: Matrix) -> Array:
        if "tags" in state.arrays:
            scores = np.tile(state.arrays["shares"], (features.shape[0], 1))
            return self._filled(scores, state.arrays["tags"], state, features)
        seen = state.arrays.get("classes", np.zeros(1, int))
        scores = np.zeros((features.shape[0], state.settings.get("n_classes", 1)))
        if "classes" in state.arrays and len(seen) < 2:
            scores[:, seen] = 1
            return scores if len(seen) else scores + 1 / scores.shape[1]
        scores = self._filled(scores, seen, state, features)
        if "offset" in state.settings:
            scores = state.settings["offset"] + state.settings["unit"] * scores
        return scores

    def _filled(self, scores: Array, columns: Array, state: State, features: Matrix) -> Array:
        """`scores` (n, outputs), with the results of `_predict` in its `columns`."""
        width = max(len(columns), state.settings.get("width", 1))
        for rows in batches(len(scores), width) if len(columns) else ():
            scores[rows, columns] = self._predict(state, features[rows])
        return scores

    def probabilities(self, state: State, scores: Array) -> Array:
        """One imagined label is added to the n real ones, so that no probability is 0.

        It is of any class. It has as many tags as a row has on average, and they are any.
        """
        count = state.settings["n_labels"]
        if "tags" in state.arrays:
            varied, shares, own = state.arrays["tags"], state.arrays["shares"], scores.astype(float)
            if len(varied):
                own[:, varied] = self._probabilities(state, scores[:, varied])
            imagined = (count * shares.mean() + 0.5) / (count + 1)
            return np.asarray((count * own.clip(0, 1) + imagined) / (count + 1))
        seen = state.arrays["classes"]
        known = self._probabilities(state, scores[:, seen]) if len(seen) > 1 else 1.0
        result = np.full(scores.shape, 1 / scores.shape[1] / (count + 1))
        result[:, seen] += known * (count / (count + 1))
        return result


def tag_shares(state: State) -> Array | None:
    """The share (tags,) of the labelled rows that have each tag that `_fit` saw, if it saw tags."""
    return state.arrays["shares"][state.arrays["tags"]] if "tags" in state.arrays else None


def _offset_and_unit(values: Array) -> tuple[float, float]:
    """What to subtract from labels, and then divide them by, to bring them to an ordinary size.

    Squares of numbers such as 1.7e9 or 1e-9 lose the digits in which the labels differ. Ordinary
    labels are left as they are, so that a head gives exactly scikit-learn's result.
    """
    mean, deviation = float(values.mean()), float(values.std())
    offset = mean if abs(mean) > 1e3 * deviation else 0.0
    return offset, deviation if deviation and not 1e-3 < deviation < 1e9 else 1.0


class WeightedHead(ShallowHead):
    """A head that can weigh its rows, so that all classes count the same."""

    balanced: bool = False
    """Whether every class weighs the same, however few of the labels it has. Not for tags."""

    def _weights(self, codes: Array, counts: Array) -> Array | None:
        if not self.balanced or counts.min() == counts.max():
            return None
        return np.asarray(counts.mean() / counts[codes])
