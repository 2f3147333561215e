"""The Gaussian kernel against a set of landmark rows, and the Nystroem features built on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix

# The kernel's width is estimated from the distances among this many rows.
BANDWIDTH_ROWS = 500


@dataclass(frozen=True)
class RbfKernel:
    """The function exp(-gamma |x - landmark|^2), for each of m landmarks."""

    landmarks: Matrix
    """(m, d) in float64, dense or sparse."""
    gamma: float

    def __call__(self, X: Matrix) -> Array:
        """Return the kernel (n, m) in float64 between the rows of X (n, d) and the landmarks."""
        values = squared_distances(X, self.landmarks)
        values *= -self.gamma
        return np.exp(values, out=values)

    def nystroem_basis(self, smallest: float = 1e-10) -> Array:
        """Return B (m, r), such that the features `self(X) @ B` have the kernel as inner product.

        Directions whose eigenvalue is below `smallest` times the largest are dropped.
        """
        values, vectors = np.linalg.eigh(self(self.landmarks))
        kept = values > smallest * values[-1]
        return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))

    def arrays(self) -> dict[str, Array]:
        """Return the kernel as named dense arrays, which `from_arrays` reads back."""
        arrays = {"gamma": np.array([self.gamma])}
        if not sparse.issparse(self.landmarks):
            return {**arrays, "landmarks": self.landmarks}
        parts = {name: getattr(self.landmarks, name) for name in ("data", "indices", "indptr")}
        return {**arrays, **parts, "shape": np.array(self.landmarks.shape)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "RbfKernel":
        gamma = float(arrays["gamma"][0])
        if "landmarks" in arrays:
            return cls(arrays["landmarks"], gamma)
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        return cls(sparse.csr_array(parts, shape=tuple(arrays["shape"])), gamma)


def fit_kernel(
    X: Matrix, landmarks: int, rng: np.random.Generator, bandwidth: float = 1.0
) -> RbfKernel:
    """Return a kernel on at most `landmarks` random rows of X (n, d), with `median_gamma`."""
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    order = rng.permutation(X.shape[0])
    gamma = median_gamma(X[order[:BANDWIDTH_ROWS]], bandwidth)
    return RbfKernel(X[np.sort(order[:landmarks])].astype(np.float64), gamma)


def median_gamma(sample: Matrix, bandwidth: float) -> float:
    """Return 1 / (bandwidth^2 * the median of |x - x'|^2) over the rows of `sample` (n, d)."""
    distances = squared_distances(sample, sample)
    # Copies of a row say nothing about the scale, and may be most of the pairs.
    distinct = distances[distances > 1e-12 * distances.max()]
    median = float(np.median(distinct)) if len(distinct) else 1.0
    return 1 / (bandwidth**2 * median)


def squared_distances(X: Matrix, landmarks: Matrix) -> Array:
    """Return |x - landmark|^2 as (n, m) in float64. Each matrix may be dense or sparse."""
    if sparse.issparse(X) or sparse.issparse(landmarks):
        X, landmarks = (sparse.csr_array(part, dtype=np.float64) for part in (X, landmarks))
        products = (X @ landmarks.T).toarray()
    else:
        # A large common offset would cancel away the digits that matter.
        centre = landmarks.mean(axis=0, dtype=np.float64)
        X, landmarks = X - centre, landmarks - centre
        products = X @ landmarks.T
    products *= -2
    products += (X * X).sum(axis=1)[:, None]
    products += (landmarks * landmarks).sum(axis=1)
    return np.asarray(np.maximum(products, 0, out=products))
