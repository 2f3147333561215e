"""Where dense algebra runs: LAPACK through SciPy, or torch on a device. Always in float64."""

from typing import Any, TypeAlias

import numpy as np
from scipy import linalg

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing

# A NumPy array for `SciPyAlgebra`, and a torch tensor for `TorchAlgebra`. Torch is loaded late.
DeviceArray: TypeAlias = Any


class SciPyAlgebra:
    """Factorisations of dense matrices. `put` brings an array to the device, and `get` back."""

    def put(self, array: Array) -> DeviceArray:
        return np.asarray(array, np.float64)

    def get(self, array: DeviceArray) -> Array:
        return np.asarray(array)

    def cholesky(self, matrix: DeviceArray, alpha: float) -> DeviceArray | None:
        """Return the lower factor of matrix + alpha I, or None if rounding made it indefinite."""
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += alpha
        factor, failed = linalg.lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
        return None if failed else factor

    def cholesky_solve(self, factor: DeviceArray, b: DeviceArray) -> DeviceArray:
        return linalg.cho_solve((factor, True), b, check_finite=False)

    def eigh(self, matrix: DeviceArray) -> DeviceArray:
        return linalg.eigh(matrix, driver="evd", check_finite=False)

    def svd(self, matrix: DeviceArray) -> DeviceArray:
        return linalg.svd(matrix, full_matrices=False, check_finite=False)


class TorchAlgebra(SciPyAlgebra):
    """The same on a torch device."""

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

    def put(self, array: Array) -> DeviceArray:
        return self.torch.as_tensor(np.require(array, np.float64, ["C", "W"]), device=self.device)

    def get(self, array: DeviceArray) -> Array:
        return np.asarray(array.cpu().numpy())

    def cholesky(self, matrix: DeviceArray, alpha: float) -> DeviceArray | None:
        shifted = matrix.clone()
        shifted.diagonal().add_(alpha)
        factor, failed = self.torch.linalg.cholesky_ex(shifted)
        return None if failed else factor

    def cholesky_solve(self, factor: DeviceArray, b: DeviceArray) -> DeviceArray:
        return self.torch.cholesky_solve(b, factor)

    def eigh(self, matrix: DeviceArray) -> DeviceArray:
        return self.torch.linalg.eigh(matrix)

    def svd(self, matrix: DeviceArray) -> DeviceArray:
        return self.torch.linalg.svd(matrix, full_matrices=False)


def algebra_for(device: str | None) -> SciPyAlgebra:
    return SciPyAlgebra() if device is None else TorchAlgebra(device)


def stable_cholesky(
    algebra: SciPyAlgebra, matrix: DeviceArray, alpha: float, min_pivot: float
) -> DeviceArray | None:
    """Return the Cholesky factor, or None if a pivot lost too many digits to cancellation.

    Pivots are compared with their own diagonal entry, so columns' scales do not matter.
    """
    factor = algebra.cholesky(matrix, alpha)
    if factor is None or (factor.diagonal() ** 2 / (matrix.diagonal() + alpha)).min() < min_pivot:
        return None
    return factor


# The error of a solve is about 1e-16 over the smallest pivot, times a factor for the size.
PIVOT_TO_FIT = 1e-8
PIVOT_TO_SCORE = 1e-11
