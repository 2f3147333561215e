"""Means of five nearby rows, to stand in a model for the rows themselves."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.encoders.pooling import POOL, distinct_rows
from pretextlab.neighbours.search import MISSING, Metric, nearest

_CANDIDATES = 4 * POOL


def pooling_matrix(X: Matrix, metric: Metric = "euclidean") -> Matrix:
    """Sparse (means, n). Each mean is of five distinct rows of X (n, d), and no row is in two.

    All have the same size, so that no row is the difference between two means, even of two
    poolings. With too few rows, there is one mean of none.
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
