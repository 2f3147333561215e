"""The array types that modules exchange, and operations that suit dense and sparse ones alike."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR array, of shape (rows, columns). SciPy ships no types.
Matrix: TypeAlias = Any


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def stacked(pieces: Sequence[Matrix]) -> Matrix:
    """Their rows, in order. A single piece is not copied."""
    if len(pieces) == 1:
        return pieces[0]
    return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)
