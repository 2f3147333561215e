"""Lloyd's k-means on rows in memory, with the same result on any number of threads."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array

_ROUNDS = 10
_ROWS_AT_ONCE = 2048


def k_means(X: Array, count: int, rng: np.random.Generator) -> Array:
    """Return `count` centres (count, d) of X (n, d) in float32, with n >= count."""
    centres = X[rng.choice(len(X), count, replace=False)]
    for _ in range(_ROUNDS):
        entries = np.ones(len(X), np.float32), (nearest_centres(X, centres), np.arange(len(X)))
        members = sparse.csr_array(entries, shape=(count, len(X)))
        sizes = members.sum(axis=1)
        centres = members @ X / np.maximum(sizes, 1)[:, None]
        # Equal rows, such as blank patches, give equal centres, and all but one stay empty.
        centres[sizes == 0] = X[rng.integers(len(X), size=(sizes == 0).sum())]
    return np.asarray(centres)


def nearest_centres(X: Array, centres: Array) -> Array:
    """Return the number of the centre that is nearest to each row of X, (n,)."""
    halves = np.square(centres).sum(axis=1) / 2
    batches = (X[start : start + _ROWS_AT_ONCE] for start in range(0, len(X), _ROWS_AT_ONCE))
    return np.concatenate([(rows @ centres.T - halves).argmax(axis=1) for rows in batches])
