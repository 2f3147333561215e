"""A text as the mean of fixed Gaussian vectors of its words."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.seeds import generator

# Columns beyond this share vectors, so that 2^24 hashed features need no 20 GB table.
MOST_VECTORS = 2**16


def mean_word_vectors(counts: Matrix, dimensions: int, seed: int) -> Array:
    """(n, words) counts to (n, dimensions). A text with no known word gives zeros."""
    n_vectors = min(counts.shape[1], MOST_VECTORS)
    lengths = np.maximum(counts.sum(axis=1), 1)
    shares = counts.data / np.repeat(lengths, np.diff(counts.indptr))
    mixing = sparse.csr_array(
        (shares, counts.indices % n_vectors, counts.indptr), shape=(counts.shape[0], n_vectors)
    )
    return np.asarray(mixing @ _vectors(n_vectors, dimensions, seed))


@lru_cache(maxsize=2)
def _vectors(count: int, dimensions: int, seed: int) -> Array:
    return generator(seed, "word vectors").standard_normal((count, dimensions), np.float32)
