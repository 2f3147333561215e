"""Sparse matrices of votes and of classes, and batches of rows that bound a head's memory."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix

BATCH_VALUES = 2**22


def sparse_rows(positions: Array, weights: Array, width: int) -> Matrix:
    """A CSR matrix (n, width) whose row i has `weights[i]` at `positions[i]`. Both are (n, k)."""
    starts = np.arange(0, positions.size + 1, positions.shape[1])
    return sparse.csr_array((weights.ravel(), positions.ravel(), starts), (len(positions), width))


def one_hot_rows(codes: Array) -> Matrix:
    """Class codes (n,) as a CSR matrix (n, the largest code + 1)."""
    return sparse_rows(codes[:, None], np.ones(len(codes)), codes.max() + 1)


def batches(count: int, width: int) -> list[slice]:
    """Slices of range(count) that bound the size of a temporary with `width` values a row."""
    step = max(BATCH_VALUES // width, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def class_sums(rows: Matrix, codes: Array, classes: int) -> Matrix:
    """The sum of each class's `rows` (n, d), as (classes, d). That of a class with no row is 0."""
    entries = np.ones(len(codes), np.float32), (codes, np.arange(len(codes)))
    return sparse.csr_array(entries, (classes, len(codes))) @ rows
