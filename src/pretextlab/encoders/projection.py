"""Features times a fitted matrix."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing


class Projection:
    """X (n, d) -> X @ `matrix` (d, k). Only sparse rows pay for loading the compiled kernel."""

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    def __call__(self, X: Matrix) -> Array:
        if sparse.issparse(X) and X.dtype == self._matrix.dtype == np.float32:
            return np.asarray(self._of_sparse(X))
        return np.asarray(X @ self._matrix)

    @cached_property
    def _of_sparse(self) -> Any:
        with importing:
            from pretextlab.ridge.kernels.linear_map import LinearMap

        return LinearMap(self._matrix)
