"""Multiplies dense or sparse features by a fitted matrix."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing

# With fewer multiplications, SciPy is done before the kernel has laid the matrix out.
_FEWEST_FOR_KERNEL = 2**22


class Projection:
    """Maps X (n, d) to X @ matrix (n, k).

    Many sparse float32 rows go through a compiled kernel, which is loaded when they first come.
    """

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    def __call__(self, X: Matrix) -> Array:
        is_much = sparse.issparse(X) and X.nnz * self._matrix.shape[1] >= _FEWEST_FOR_KERNEL
        if is_much and X.dtype == self._matrix.dtype == np.float32:
            return np.asarray(self._of_sparse(X))
        return np.asarray(X @ self._matrix)

    @cached_property
    def _of_sparse(self) -> Callable[[Matrix], Array]:
        with importing:
            from pretextlab.ridge.kernels.linear_map import LinearMap

        return LinearMap(self._matrix)
