"""Means and variances of the columns of a matrix."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix


class ColumnMoments:
    """The count, mean and variance of each column, updated a batch at a time.

    Centred sums are merged, so that a large offset such as a timestamp loses no precision.
    """

    def __init__(self, width: int) -> None:
        self.count = np.zeros(width)
        self.mean = np.zeros(width)
        self._squares = np.zeros(width)

    def update(self, values: Array) -> None:
        """Add a batch (n, width), which has NaN where a value is missing."""
        count = (~np.isnan(values)).sum(axis=0)
        mean = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(count, 1)
        share, shift = count / np.maximum(self.count + count, 1), mean - self.mean
        self._squares += np.nansum((values - mean) ** 2, axis=0) + shift**2 * self.count * share
        self.mean += shift * share
        self.count += count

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


def total_variance(rows: Matrix) -> float:
    """The sum of the columns' variances, of dense or sparse rows (n, d).

    It equals the rows' mean squared distance from their centre.
    """
    if not sparse.issparse(rows):
        return float(rows.var(axis=0, dtype=np.float64).sum())
    rows = rows.astype(np.float64)
    mean = np.asarray(rows.mean(axis=0)).ravel()
    return max(float(rows.power(2).sum()) / rows.shape[0] - float(mean @ mean), 0.0)
