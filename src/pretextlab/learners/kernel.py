"""psi by ridge with a Gaussian kernel: exact, or on Nystroem features.

Both minimise  sum_i w_i |t_i - f(x_i) - b|^2 + alpha |f|^2,  with the kernel's norm on f and no
penalty on b. One eigendecomposition gives the leave-one-out loss of every alpha, and the largest
alpha within `slack` standard errors of the best loss is taken.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array, Matrix
from pretextlab.learners.base import Learned, Pretext
from pretextlab.learners.pretext_sample import read_sample
from pretextlab.learners.rbf_features import RbfKernel, fit_kernel
from pretextlab.seeds import generator
from pretextlab.spec.kernels import ALPHAS, KernelRidge, Rbf
from pretextlab.state import State
from pretextlab.views.base import View

BATCH_ROWS = 4096
# Of fits that predict about equally well, the smoothest leaves a probe the least noise to fit.
LEARNER_SLACK = 1.0


@dataclass(frozen=True)
class KernelPsi:
    kernel: RbfKernel
    coefficients: Array  # (landmarks, d)
    intercept: Array  # (d,)

    def transform(self, X1: Matrix) -> Array:
        """(n, d1) -> (n, d) in float32."""
        psi = np.empty((X1.shape[0], len(self.intercept)), dtype=np.float32)
        for start in range(0, len(psi), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            psi[batch] = self.kernel(X1[batch]) @ self.coefficients + self.intercept
        return psi

    def embed(self, view: View, rows: pa.Table) -> Array:
        return self.transform(view.visible(rows))

    def state(self) -> State:
        arrays = {"coefficients": self.coefficients, "intercept": self.intercept}
        return State("kernel", arrays={**arrays, **self.kernel.arrays()})

    @classmethod
    def from_state(cls, state: State) -> "KernelPsi":
        arrays = state.arrays
        return cls(RbfKernel.from_arrays(arrays), arrays["coefficients"], arrays["intercept"])


@dataclass(frozen=True)
class KernelFit:
    psi: KernelPsi
    alpha: float
    loss: float
    """The weighted mean of |t - prediction|^2, each row predicted without itself."""


def fit_rbf(
    X1: Matrix,
    targets: Array,
    weights: Array | None = None,
    *,
    landmarks: int = 1000,
    bandwidth: float = 1.0,
    alphas: Sequence[float] = ALPHAS,
    slack: float = 0.0,
    seed: int = 0,
) -> KernelFit:
    """Ridge from Nystroem features of X1 (n, d1) to targets (n, d2), with row weights (n,)."""
    weights = np.ones(len(targets)) if weights is None else weights
    kernel = fit_kernel(X1, landmarks, generator(seed, "landmarks"), bandwidth)
    basis, columns = kernel.nystroem_basis(), kernel(X1)
    mean = weights @ columns / weights.sum()
    columns -= mean
    columns *= np.sqrt(weights)[:, None]
    features = columns @ basis
    values, rotation = _positive_eigenpairs(features.T @ features)
    rotation /= np.sqrt(values)
    alpha, loss, dual = _choose_alpha(features @ rotation, values, targets, weights, alphas, slack)
    coefficients = basis @ (rotation @ (values[:, None] * dual))
    intercept = weights @ targets / weights.sum() - mean @ coefficients
    return KernelFit(KernelPsi(kernel, coefficients, intercept), alpha, loss)


def fit_kernel_ridge(
    X1: Matrix,
    targets: Array,
    weights: Array | None = None,
    *,
    bandwidth: float = 1.0,
    alphas: Sequence[float] = ALPHAS,
    slack: float = 0.0,
    seed: int = 0,
) -> KernelFit:
    """Exact kernel ridge from X1 (n, d1) to targets (n, d2), with row weights (n,)."""
    weights = np.ones(len(targets)) if weights is None else weights
    kernel = fit_kernel(X1, len(targets), generator(seed, "landmarks"), bandwidth)
    gram, shares, roots = kernel(X1), weights / weights.sum(), np.sqrt(weights)[:, None]
    mean = shares @ gram
    gram += mean @ shares - mean - mean[:, None]
    values, vectors = _positive_eigenpairs(roots * gram * roots.T)
    alpha, loss, dual = _choose_alpha(vectors, values, targets, weights, alphas, slack)
    coefficients = roots * (vectors @ dual)
    coefficients -= np.outer(shares, coefficients.sum(axis=0))
    intercept = shares @ targets - mean @ coefficients
    return KernelFit(KernelPsi(kernel, coefficients, intercept), alpha, loss)


def learn_rbf(spec: Rbf, pretext: Pretext) -> Learned:
    return _learn(fit_rbf, spec, pretext)


def learn_kernel_ridge(spec: KernelRidge, pretext: Pretext) -> Learned:
    return _learn(fit_kernel_ridge, spec, pretext)


def _learn(solve: Callable[..., KernelFit], spec: Rbf | KernelRidge, pretext: Pretext) -> Learned:
    sample = read_sample(pretext, spec.max_rows)
    # Pairs that share a source row are one weighted row, and so are left out together.
    weights = sample.counts.sum(axis=1)
    centre = sample.X2.mean(axis=0, dtype=np.float64)
    X2 = sample.X2 - centre
    means = sample.counts @ X2 / weights[:, None]
    scatter = sample.counts.sum(axis=0) @ (X2**2).sum(axis=1) - weights @ (means**2).sum(axis=1)
    settings = spec.model_dump(exclude={"kind", "max_rows"})
    fit = solve(
        sample.X1, means + centre, weights, slack=LEARNER_SLACK, seed=pretext.seed, **settings
    )
    warnings = list(sample.warnings)
    if len(set(spec.alphas)) > 1 and fit.alpha in (min(spec.alphas), max(spec.alphas)):
        warnings.append(f"The chosen alpha, {fit.alpha:g}, is at the edge of learner.alphas.")
    facts: dict[str, float | str] = {
        "alpha": fit.alpha,
        "gamma": fit.psi.kernel.gamma,
        "pretext_loss": fit.loss + float(scatter / weights.sum()),
    }
    return Learned(fit.psi, facts, warnings)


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
    """The chosen alpha, its loss, and the dual solution (r, d2) in the eigenbasis (n, r)."""
    shares = weights / weights.sum()
    centred = np.sqrt(weights)[:, None] * (targets - shares @ targets)
    projected, squares = vectors.T @ centred, vectors**2
    row_losses = []
    for alpha in alphas:
        kept = values / (values + alpha)
        residuals = centred - vectors @ (kept[:, None] * projected)
        remaining = np.maximum(1 - shares - squares @ kept, 1e-12)
        row_losses.append((residuals**2).sum(axis=1) / (weights * remaining**2))
    losses = np.array(row_losses) @ shares
    stderr = np.linalg.norm(shares * (row_losses[losses.argmin()] - losses.min()))
    best = int(np.argmax(np.where(losses <= losses.min() + slack * stderr, alphas, 0)))
    return alphas[best], float(losses[best]), projected / (values + alphas[best])[:, None]
