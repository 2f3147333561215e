"""Variances, links and batches of rows, for dense and sparse matrices alike."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix

BATCH_VALUES = 2**22


def total_variance(rows: Matrix) -> float:
    """The rows' mean squared distance from their centre."""
    if not sparse.issparse(rows):
        return float(rows.var(axis=0, dtype=np.float64).sum())
    rows = rows.astype(np.float64)
    mean = np.asarray(rows.mean(axis=0)).ravel()
    return max(float(rows.power(2).sum()) / rows.shape[0] - float(mean @ mean), 0.0)


def links(positions: Array, weights: Array, width: int) -> Matrix:
    """Sparse (n, width), with `weights` at `positions`, both (n, count)."""
    starts = np.arange(0, positions.size + 1, positions.shape[1])
    return sparse.csr_array((weights.ravel(), positions.ravel(), starts), (len(positions), width))


def batches(count: int, width: int) -> list[slice]:
    """Slices of range(count) that bound the size of a temporary with `width` values a row."""
    step = max(BATCH_VALUES // width, 1)
    return [slice(start, start + step) for start in range(0, count, step)]
