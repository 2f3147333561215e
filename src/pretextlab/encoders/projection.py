"""Multiplies dense or sparse features by a fitted matrix."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing

# With fewer rows, SciPy is done before the kernel has loaded and laid the matrix out.
_FEWEST_FOR_KERNEL = 1000


class Projection:
    """Maps X (n, d) to X @ matrix (n, k).

    Many sparse float32 rows go through a compiled kernel, which is loaded when they first come.
    """

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    def __call__(self, X: Matrix) -> Array:
        are_many = sparse.issparse(X) and X.shape[0] >= _FEWEST_FOR_KERNEL
        if are_many and X.dtype == self._matrix.dtype == np.float32:
            return np.asarray(self._of_sparse(X))
        return np.asarray(X @ self._matrix)

    @cached_property
    def _of_sparse(self) -> Callable[[Matrix], Array]:
        with importing:
            from pretextlab.ridge.kernels.linear_map import LinearMap

        return LinearMap(self._matrix)
