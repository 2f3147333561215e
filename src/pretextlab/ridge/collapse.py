"""One weighted row for all the pairs that share a row of X1.

Its target is the mean of their X2, which changes the squared loss only by a constant. So no
learner needs a matrix with a row for each pair.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix


@dataclass(frozen=True)
class CollapsedPairs:
    rows: Array
    """(m,): the rows of X1 that have a partner, in order."""
    counts: Array
    """(m,): how many pairs each stands for, in float64."""
    means: Array
    """(m, d2): the mean X2 of each one's partners. In float32 if X2 is."""
    scatter: Array
    """(m,): the summed squared distance of the partners' X2 from that mean."""


def count_pairs(left: Array, right: Array, n_partners: int) -> Matrix:
    """Count how often each two rows are paired, as a sparse (rows of X1, n_partners) matrix."""
    shape = (int(left.max()) + 1, n_partners)
    return sparse.coo_array((np.ones(len(left), np.float32), (left, right)), shape=shape).tocsr()


def collapse(counts: Matrix, X2: Array | Iterable[Array]) -> CollapsedPairs:
    """Average the X2 of each row's partners.

    `counts` is sparse (rows of X1, rows of X2). X2 is whole, or in batches of rows in order.
    """
    totals = counts @ np.ones(counts.shape[1])
    rows = np.flatnonzero(totals)
    partners, totals = sparse.csr_array(counts)[rows], totals[rows]
    if isinstance(X2, np.ndarray):
        X2 = [X2]
    else:
        partners = partners.tocsc()
    start, squares = 0, np.zeros(len(rows))
    for batch in X2:
        if start == 0:
            # Summed about a mean, so that float32 keeps its digits on targets far from zero.
            dtype = np.result_type(batch.dtype, np.float32)
            centre = batch.mean(axis=0, dtype=np.float64).astype(dtype)
            means = np.zeros((len(rows), len(centre)), dtype)
        some = (
            partners if len(batch) == counts.shape[1] else partners[:, start : start + len(batch)]
        )
        centred = batch - centre
        means += some.astype(dtype, copy=False) @ centred
        squares += some @ _squared_norms(centred)
        start += len(batch)
    means /= totals[:, None].astype(dtype)
    scatter = np.maximum(squares - totals * _squared_norms(means), 0)
    means += centre
    return CollapsedPairs(rows, totals, means, scatter)


def _squared_norms(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
