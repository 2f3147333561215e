"""The compiled loop that averages word vectors."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel


@kernel
def average(indptr: Array, words: Array, counts: Array, vectors: Array, out: Array) -> None:
    """Adds each row's mean vector to `out`. Words beyond the table wrap around it."""
    for row in range(len(out)):
        mean, length = out[row], counts[indptr[row] : indptr[row + 1]].sum()
        for at in range(indptr[row], indptr[row + 1]):
            vector, share = vectors[words[at] % len(vectors)], np.float32(counts[at] / length)
            for dimension in range(len(mean)):
                mean[dimension] += share * vector[dimension]
