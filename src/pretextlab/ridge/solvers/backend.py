"""Where dense algebra runs: LAPACK through SciPy, or torch on a device. Always in float64."""

from typing import Any

import numpy as np
from scipy import linalg

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing


class SciPyBackend:
    def put(self, array: Array) -> Any:
        return np.asarray(array, np.float64)

    def get(self, array: Any) -> Array:
        return np.asarray(array)

    def cholesky(self, matrix: Any, alpha: float) -> Any | None:
        """The lower factor of matrix + alpha I, or None if rounding has made that indefinite."""
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += alpha
        factor, failed = linalg.lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
        return None if failed else factor

    def cholesky_solve(self, factor: Any, b: Any) -> Any:
        return linalg.cho_solve((factor, True), b, check_finite=False)

    def eigh(self, matrix: Any) -> Any:
        return linalg.eigh(matrix, driver="evd", check_finite=False)

    def svd(self, matrix: Any) -> Any:
        return linalg.svd(matrix, full_matrices=False, check_finite=False)


class TorchBackend(SciPyBackend):
    def __init__(self, device: str) -> None:
        with importing:
            import torch

        self.torch, self.device = torch, device
        try:
            torch.zeros(1, dtype=torch.float64, device=device)
        except (AssertionError, RuntimeError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"device {device!r} cannot do float64 algebra here ({cause}). "
                "Name a CUDA device that torch can see, or leave device unset."
            ) from error

    def put(self, array: Array) -> Any:
        return self.torch.as_tensor(np.require(array, np.float64, ["C", "W"]), device=self.device)

    def get(self, array: Any) -> Array:
        return np.asarray(array.cpu().numpy())

    def cholesky(self, matrix: Any, alpha: float) -> Any | None:
        shifted = matrix.clone()
        shifted.diagonal().add_(alpha)
        factor, failed = self.torch.linalg.cholesky_ex(shifted)
        return None if failed else factor

    def cholesky_solve(self, factor: Any, b: Any) -> Any:
        return self.torch.cholesky_solve(b, factor)

    def eigh(self, matrix: Any) -> Any:
        return self.torch.linalg.eigh(matrix)

    def svd(self, matrix: Any) -> Any:
        return self.torch.linalg.svd(matrix, full_matrices=False)


def backend_for(device: str | None) -> SciPyBackend:
    return SciPyBackend() if device is None else TorchBackend(device)


def stable_cholesky(
    backend: SciPyBackend, matrix: Any, alpha: float, min_pivot: float
) -> Any | None:
    """The Cholesky factor, unless a pivot lost too many digits to cancellation.

    Pivots are compared with their own diagonal entry, so columns' scales do not matter.
    """
    factor = backend.cholesky(matrix, alpha)
    if factor is None or (factor.diagonal() ** 2 / (matrix.diagonal() + alpha)).min() < min_pivot:
        return None
    return factor


# The error of a solve is about 1e-16 over the smallest pivot, times a factor for the size.
PIVOT_TO_FIT = 1e-8
PIVOT_TO_SCORE = 1e-11
