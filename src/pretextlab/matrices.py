"""Making a matrix dense, and stacking its pieces, whether it is sparse or not."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def stacked(pieces: Sequence[Matrix]) -> Matrix:
    """Their rows, in order. A single piece is not copied."""
    if len(pieces) == 1:
        return pieces[0]
    return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)
