"""Means and standard deviations of columns, a batch at a time."""

import numpy as np

from pretextlab.arrays import Array


class ColumnMoments:
    """Merges centred sums, so that a large offset such as a timestamp loses no precision."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self.count = np.zeros(width)
        self.mean = np.zeros(width)
        self._squares = np.zeros(width)

    def update(self, values: Array) -> None:
        """`values` is (n, width), with NaN where one is missing."""
        count = (~np.isnan(values)).sum(axis=0)
        mean = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(count, 1)
        share, shift = count / np.maximum(self.count + count, 1), mean - self.mean
        self._squares += np.nansum((values - mean) ** 2, axis=0) + shift**2 * self.count * share
        self.mean += shift * share
        self.count += count
        self.rows += len(values)

    @property
    def variance(self) -> Array:
        return self._squares / np.maximum(self.count, 1)

    @property
    def scale(self) -> Array:
        return scale_of(self.mean, self.variance)


def scale_of(mean: Array, variance: Array) -> Array:
    """The standard deviation, or 1 for a column that is constant but for rounding."""
    deviation = np.sqrt(variance)
    return np.where(deviation > 1e-13 * np.abs(mean), deviation, 1.0)
