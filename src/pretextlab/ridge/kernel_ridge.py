"""Ridge with a Gaussian kernel on rows in memory: exact, or on Nystroem features.

Both minimise  sum_i w_i |t_i - f(x_i) - b|^2 + alpha |f|^2,  with the kernel's norm on f and no
penalty on b. One eigendecomposition gives the leave-one-out loss of every alpha, and the largest
alpha within `slack` standard errors of the best loss is taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.leave_one_out import leave_one_out, ridge_filters
from pretextlab.ridge.nystroem import RbfKernel

KERNEL_ALPHAS = (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
# The kernel is evaluated on this many rows at a time.
KERNEL_BATCH_ROWS = 4096


@dataclass(frozen=True)
class KernelModel:
    """The function kernel(x) @ coefficients + intercept."""

    kernel: RbfKernel
    coefficients: Array
    """(landmarks, k)"""
    intercept: Array
    """(k,)"""

    def predict(self, X: Matrix) -> Array:
        """Return the predictions (n, k) in float32 for the rows of X (n, d)."""
        predicted = np.empty((X.shape[0], len(self.intercept)), dtype=np.float32)
        for start in range(0, len(predicted), KERNEL_BATCH_ROWS):
            batch = slice(start, start + KERNEL_BATCH_ROWS)
            predicted[batch] = self.kernel(X[batch]) @ self.coefficients + self.intercept
        return predicted

    def arrays(self) -> dict[str, Array]:
        """Return the model as named dense arrays, which `from_arrays` reads back."""
        own = {"coefficients": self.coefficients, "intercept": self.intercept}
        return own | self.kernel.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "KernelModel":
        return cls(RbfKernel.from_arrays(arrays), arrays["coefficients"], arrays["intercept"])


@dataclass(frozen=True)
class KernelFit:
    model: KernelModel
    alpha: float
    loss: float
    """The weighted mean of |t - prediction|^2, over rows that the prediction has not seen."""


def fit_nystroem_ridge(
    kernel: RbfKernel,
    X: Matrix,
    targets: Array,
    weights: Array | None = None,
    *,
    alphas: Sequence[float] = KERNEL_ALPHAS,
    slack: float = 0.0,
) -> KernelFit:
    """Fit ridge from the Nystroem features of X (n, d) to targets (n, k), with weights (n,)."""
    weights = np.ones(len(targets)) if weights is None else weights
    basis, columns = kernel.nystroem_basis(), kernel(X)
    mean = weights @ columns / weights.sum()
    columns -= mean
    columns *= np.sqrt(weights)[:, None]
    features = columns @ basis
    values, rotation = _positive_eigenpairs(features.T @ features)
    rotation /= np.sqrt(values)
    alpha, loss, dual = _choose_alpha(features @ rotation, values, targets, weights, alphas, slack)
    coefficients = basis @ (rotation @ (values[:, None] * dual))
    intercept = weights @ targets / weights.sum() - mean @ coefficients
    return KernelFit(KernelModel(kernel, coefficients, intercept), alpha, loss)


def fit_exact_ridge(
    kernel: RbfKernel,
    targets: Array,
    weights: Array | None = None,
    *,
    alphas: Sequence[float] = KERNEL_ALPHAS,
    slack: float = 0.0,
) -> KernelFit:
    """Fit kernel ridge from the kernel's n landmarks to targets (n, k), with weights (n,)."""
    weights = np.ones(len(targets)) if weights is None else weights
    gram = kernel(kernel.landmarks)
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    mean = shares @ gram
    gram += mean @ shares - mean - mean[:, None]
    values, vectors = _positive_eigenpairs(roots * gram * roots.T)
    alpha, loss, dual = _choose_alpha(vectors, values, targets, weights, alphas, slack)
    coefficients = roots * (vectors @ dual)
    coefficients -= np.outer(shares, coefficients.sum(axis=0))
    intercept = shares @ targets - mean @ coefficients
    return KernelFit(KernelModel(kernel, coefficients, intercept), alpha, loss)


def _positive_eigenpairs(gram: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-12 * max(values[-1], 1)
    return values[kept], vectors[:, kept]


def _choose_alpha(
    vectors: Array,
    values: Array,
    targets: Array,
    weights: Array,
    alphas: Sequence[float],
    slack: float,
) -> tuple[float, float, Array]:
    """Return the chosen alpha, its loss, and the dual solution (r, d2) in the eigenbasis (n, r)."""
    shares = weights / weights.sum()
    centred = np.sqrt(weights)[:, None] * (targets - shares @ targets)
    projected, filters = vectors.T @ centred, ridge_filters(values, alphas)
    row_losses = [
        np.square(residuals.left_out).sum(axis=1) / weights
        for residuals in leave_one_out(
            vectors, centred, filters, shares=shares, projections=projected
        )
    ]
    losses = np.array(row_losses) @ shares
    stderr = np.linalg.norm(shares * (row_losses[losses.argmin()] - losses.min()))
    best = int(np.argmax(np.where(losses <= losses.min() + slack * stderr, alphas, 0)))
    return alphas[best], float(losses[best]), projected / (values + alphas[best])[:, None]
