"""Means of five nearby rows, to stand in a model for the rows themselves."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.encoders.pooling import distinct_rows
from pretextlab.neighbours.search import MISSING, Metric, nearest
from pretextlab.sources.repeats import POOL

_CANDIDATES = 4 * POOL


def pooling_matrix(X: Matrix, metric: Metric = "euclidean") -> Matrix:
    """Return a sparse P (means, n) for X (n, d), such that P @ X are means of five nearby rows.

    The five are distinct, and no row is in two means. All means have the same size, so that no row
    is the difference between two of them, even of two poolings. With too few rows, P is one row of
    zeros.
    """
    distinct = distinct_rows(X)
    found = nearest(X[distinct], _CANDIDATES, metric, exact=False)
    free, pools = np.ones(len(distinct), bool), []
    # From the densest places outwards, which leaves the unusual rows in no mean at all.
    for row in np.argsort(found.distances[:, POOL - 2], kind="stable"):
        if free[row]:
            near = found.rows[row]
            members = [row, *near[free[near] & (near != MISSING)][: POOL - 1]]
            if len(members) == POOL:
                free[members] = False
                pools.append(members)
    # The mean of all rows gives the sum of those that are left over.
    if 0 < free.sum() < POOL:
        pools = pools[:-1]
    columns = distinct[np.array(pools, int).ravel()]
    entries = (
        np.full(len(columns), 1 / POOL, np.float32),
        (np.arange(len(columns)) // POOL, columns),
    )
    return sparse.csr_array(entries, shape=(max(len(pools), 1), X.shape[0]))
