"""Predictions beside the truth, and the weighted counts that metrics are made of."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array


@dataclass(frozen=True)
class Ranks:
    """For each of `positives`, the weight of the rows that score at least as high for its class.

    Each array is (weightings, positives).
    """

    positives: "Predictions"
    all_rows: Array
    same_class: Array
    tied_of_other_classes: Array


@dataclass(frozen=True)
class Predictions:
    """Predictions for n rows, their true labels, and any number of weightings of the rows."""

    truth: Array
    """(n,) class codes or numbers, or (n, tags) truth values. A tag then counts as a class."""
    scores: Array
    """(n, classes) estimates of the one-hot label or of the tags; (n, 1) for numbers."""
    probabilities: Array | None = None
    """(n, classes), where they are not the scores themselves."""
    weights: Array | None = None
    """(weightings, n) weights of the rows. Without them there is one weighting, of ones."""

    @property
    def of_tags(self) -> bool:
        return self.truth.ndim == 2

    @cached_property
    def chosen(self) -> Array:
        """(n,) the class with the highest score, or (n, tags) whether a score reaches a half."""
        return np.asarray(self.scores >= 0.5 if self.of_tags else self.scores.argmax(axis=1))

    @cached_property
    def class_sizes(self) -> Array:
        """(weightings, classes) the weight of each class's rows."""
        return self._sizes(self.truth)

    @cached_property
    def chosen_sizes(self) -> Array:
        """(weightings, classes) the weight of the rows for which each class is chosen."""
        return self._sizes(self.chosen)

    @cached_property
    def hits(self) -> Array:
        """(weightings, classes) the weight of the rows for which each class is rightly chosen."""
        if self.of_tags:
            return self._sizes(np.logical_and(self.chosen, self.truth))
        return self.sum_by_class(self.chosen == self.truth)

    @cached_property
    def other_sizes(self) -> Array:
        """(weightings, classes) the weight of the rows that are not of each class."""
        if self.of_tags:
            return self._sizes(np.logical_not(self.truth))
        return np.asarray(self.class_sizes.sum(axis=1, keepdims=True) - self.class_sizes)

    def _sizes(self, labels: Array) -> Array:
        if labels.ndim == 1:
            return self.sum_by_class(np.ones(len(labels)), labels)
        weights = np.ones((1, len(labels))) if self.weights is None else self.weights
        return np.asarray(weights @ labels.astype(np.float64))

    def mean(self, values: Array) -> Array:
        """Return the mean of `values` (n,) under each weighting, (weightings,)."""
        if self.weights is None:
            return np.asarray(values.mean(keepdims=True, dtype=np.float64))
        return np.asarray(self.weights @ values / self.weights.sum(axis=1))

    def sum_by_class(self, values: Array, codes: Array | None = None) -> Array:
        """Return weighted sums (weightings, classes) of `values`, (n,) or (weightings, n).

        The rows are grouped by `codes` (n,), or else by their true class.
        """
        codes, classes = self.truth if codes is None else codes, self.scores.shape[1]
        if self.weights is None:
            return np.bincount(codes, values.ravel(), classes)[None]
        rows = len(codes)
        members = sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)), (rows, classes))
        return np.asarray((self.weights * values) @ members)

    @cached_property
    def ranks(self) -> Ranks:
        """The ranks of each class's rows among all rows. Of two classes, only the rarer has any."""
        # A copy, since a reference cycle would keep the scores of past draws in memory.
        positives = replace(self)
        if self.of_tags:
            positives = self._as_classes(*np.nonzero(self.truth))
        elif self.scores.shape[1] == 2:
            rows = self.truth == int(self.truth.mean() <= 0.5)
            positives = self._as_classes(rows, self.truth[rows])
        own = positives.scores[np.arange(len(positives.truth)), positives.truth]
        # Sorted thresholds are searched several times as fast.
        order = np.argsort(own)
        order = order[np.argsort(positives.truth[order], kind="stable")]
        ends = np.cumsum(np.bincount(positives.truth)).tolist()
        counts = np.empty((4, len(self.class_sizes), len(own)))
        for code, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if start < end:
                members, place = order[start:end], counts[:, :, start:end]
                thresholds = own[members]
                place[0], place[1] = self._weight_above(thresholds, self.scores[:, code])
                place[2], place[3] = positives._weight_above(thresholds, thresholds, members)
        counts[:, :, order] = counts.copy()
        at_least, above, same_at_least, same_above = counts
        tied = at_least - above - (same_at_least - same_above)
        return Ranks(positives, at_least, same_at_least, tied)

    def _as_classes(self, rows: Array, codes: Array) -> "Predictions":
        """Return those for `rows`, of the classes `codes`. A row stands once for each tag."""
        weights = None if self.weights is None else self.weights[:, rows]
        return Predictions(codes, self.scores[rows], weights=weights)

    def _weight_above(
        self, thresholds: Array, values: Array, rows: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the weight of the `values` that reach each threshold, and that exceed it."""
        ordered = np.sort(values)
        reach = len(values) - ordered.searchsorted(thresholds, "left")
        exceed = len(values) - ordered.searchsorted(thresholds, "right")
        if self.weights is None:
            return reach[None], exceed[None]
        from_top = np.zeros((len(self.weights), len(values) + 1))
        falling = np.argsort(-values) if rows is None else rows[np.argsort(-values)]
        np.cumsum(self.weights.take(falling, axis=1), axis=1, out=from_top[:, 1:])
        return from_top[:, reach], from_top[:, exceed]
