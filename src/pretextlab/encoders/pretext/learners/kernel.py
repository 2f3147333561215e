"""psi by ridge with a Gaussian kernel: exact, or on Nystroem features.

Both minimise  sum_i w_i |t_i - f(x_i) - b|^2 + alpha |f|^2,  with the kernel's norm on f and no
penalty on b. One eigendecomposition gives the leave-one-out loss of every alpha, and the largest
alpha within `slack` standard errors of the best loss is taken.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PositiveFloat

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.pretext.learners.base import Learned, Learner, PretextTask
from pretextlab.encoders.pretext.learners.pretext_sample import read_for_least_squares
from pretextlab.encoders.pretext.learners.rbf_features import RbfKernel, fit_kernel
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.execution.imports import importing
from pretextlab.ridge.alpha_grid import alpha_at_edge
from pretextlab.ridge.collapse import collapse
from pretextlab.ridge.leave_one_out import leave_one_out, ridge_filters
from pretextlab.seeds import generator
from pretextlab.store.state import State

Alphas = Annotated[list[PositiveFloat], Field(min_length=1)]
ALPHAS = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
BATCH_ROWS = 4096
# Leave-one-out holds the features of all rows. More rows are summed, a batch at a time.
MOST_LEFT_OUT_ROWS = 20_000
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

    def embed(self, view: FittedView, rows: pa.Table) -> Array:
        return self.transform(view.visible(rows))

    def state(self) -> State:
        arrays = {"coefficients": self.coefficients, "intercept": self.intercept}
        return State(arrays={**arrays, **self.kernel.arrays()})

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
    pooled: bool = False,
    bandwidth: float = 1.0,
    alphas: Sequence[float] = ALPHAS,
    slack: float = 0.0,
    seed: int = 0,
) -> KernelFit:
    """Ridge from Nystroem features of X1 (n, d1) to targets (n, d2), with row weights (n,)."""
    weights = np.ones(len(targets)) if weights is None else weights
    kernel = fit_kernel(X1, landmarks, generator(seed, "landmarks"), bandwidth, pooled=pooled)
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


class _KernelLearner(Learner):
    bandwidth: PositiveFloat = 0.7
    """The kernel's width, in median distances between rows."""
    alphas: Alphas = ALPHAS
    """Penalties on the summed squared error. The largest near the best held-out loss is taken."""

    def restore(self, state: State, view: FittedView) -> Transform:
        return partial(KernelPsi.from_state(state).embed, view)


class Rbf(_KernelLearner):
    """Ridge on Nystroem features of a Gaussian kernel."""

    kind: Literal["rbf"] = "rbf"
    landmarks: int = Field(1000, ge=1)
    """How many points the features are built on."""
    pooled: bool = False
    """Whether each is the mean of five distinct rows. If not, the model holds training rows."""
    max_rows: int | None = Field(None, ge=10)
    """A larger training set is sampled down to this many rows. By default all rows are used."""

    @property
    def keeps_rows(self) -> bool:
        return not self.pooled

    def fit(self, task: PretextTask) -> State:
        return learn_rbf(self, task).state()


class KernelRidge(_KernelLearner):
    """Exact ridge with a Gaussian kernel. The model holds the rows. Time grows as their cube."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    max_rows: int = Field(4000, ge=10)
    """A larger training set is sampled down to this many rows."""

    @property
    def keeps_rows(self) -> bool:
        return True

    def fit(self, task: PretextTask) -> State:
        return learn_kernel_ridge(self, task).state()


def learn_rbf(spec: Rbf, pretext: PretextTask) -> Learned:
    count = pretext.dataset.count("train")
    if min(count, spec.max_rows or count) <= MOST_LEFT_OUT_ROWS:
        return _learn(fit_rbf, spec, pretext)
    with importing:
        from pretextlab.encoders.pretext.learners.kernel_sums import fit_rbf_from_sums

    settings = spec.model_dump(exclude={"kind"})
    kernel, fit, warnings = fit_rbf_from_sums(pretext, **settings)
    psi = KernelPsi(kernel, fit.coef.T, fit.intercept)
    return _learned(KernelFit(psi, fit.alpha, fit.holdout_loss), spec.alphas, warnings)


def learn_kernel_ridge(spec: KernelRidge, pretext: PretextTask) -> Learned:
    return _learn(fit_kernel_ridge, spec, pretext)


def _learn(
    solve: Callable[..., KernelFit], spec: Rbf | KernelRidge, pretext: PretextTask
) -> Learned:
    sample = read_for_least_squares(pretext, spec.max_rows or pretext.dataset.count("train"))
    # Pairs that share a source row are one weighted row, and so are left out together.
    pairs = collapse(sample.counts, sample.X2.astype(np.float64))
    settings = spec.model_dump(exclude={"kind", "max_rows"})
    fit = solve(
        sample.X1, pairs.means, pairs.counts, slack=LEARNER_SLACK, seed=pretext.seed, **settings
    )
    scatter = float(pairs.scatter.sum() / pairs.counts.sum())
    return _learned(replace(fit, loss=fit.loss + scatter), spec.alphas, sample.warnings)


def _learned(fit: KernelFit, alphas: Sequence[float], warnings: list[str]) -> Learned:
    at_edge = alpha_at_edge(fit.alpha, alphas, "learner.alphas")
    facts: dict[str, float | str] = {"alpha": fit.alpha, "gamma": fit.psi.kernel.gamma}
    if np.isfinite(fit.loss):
        facts["pretext_loss"] = fit.loss
    return Learned(fit.psi, facts, [*warnings, *filter(None, [at_edge])])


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
