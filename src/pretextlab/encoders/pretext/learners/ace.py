"""ACE: alternate psi <- E[eta | X1] and eta <- E[psi | X2], whitening each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.diagnostics.whitening import fit_whitening
from pretextlab.encoders.base import Transform
from pretextlab.encoders.pretext.learners.base import (
    FEWER_ROWS,
    Learner,
    PretextTask,
    bytes_per_example,
)
from pretextlab.encoders.pretext.learners.task import read_sample
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.errors import InputError
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.ridge.kernel_ridge import KernelModel
from pretextlab.ridge.nystroem import RbfKernel, fit_kernel
from pretextlab.seeds import generator
from pretextlab.store.state import State

MOST_ROUNDS = 500
TOLERANCE = 1e-7


@dataclass(frozen=True)
class AcePsi:
    """An affine map of some columns of X1, or of all the columns of a kernel."""

    kernel: RbfKernel | None
    columns: Array  # (c,)
    coefficients: Array  # (c, d)
    intercept: Array  # (d,)

    def transform(self, X1: Matrix) -> Array:
        """Return psi (n, d) in float32 for X1 (n, d1)."""
        if self.kernel is not None:
            return KernelModel(self.kernel, self.coefficients, self.intercept).predict(X1)
        return np.asarray(X1[:, self.columns] @ self.coefficients + self.intercept, np.float32)

    def arrays(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in ("columns", "coefficients", "intercept")}
        return arrays | (self.kernel.arrays() if self.kernel else {})

    @classmethod
    def from_state(cls, state: State) -> "AcePsi":
        arrays = state.arrays
        kernel = RbfKernel.from_arrays(arrays) if "gamma" in arrays else None
        return cls(kernel, arrays["columns"], arrays["coefficients"], arrays["intercept"])


@dataclass(frozen=True)
class AceFit:
    psi: AcePsi
    """E[eta | X1]: each canonical function of X1 times its correlation."""
    correlations: Array  # (d,), falling
    converged: bool


def fit_ace(
    X1: Matrix,
    X2: Array,
    counts: Matrix | None = None,
    *,
    features: Literal["linear", "rbf"] = "rbf",
    rank: int = 32,
    directions: int = 1000,
    bandwidth: float = 1.0,
    shrinkage: float = 0.001,
    seed: int = 0,
) -> AceFit:
    """Run ACE on X1 (n, d1) and X2 (m, d2), paired row by row or `counts` (n, m) times."""
    rng = generator(seed, "ace")
    counts = sparse.eye_array(len(X2), format="csr") if counts is None else counts
    (basis, F1), (_, F2) = (
        _whitened_features(name, X, features, directions, bandwidth, shrinkage, rng)
        for name, X in (("X1", X1), ("X2", X2))
    )
    F2 -= counts.sum(axis=0) @ F2 / counts.sum()
    # Between whitened features, this matrix is the conditional expectation in either direction.
    functions, correlations, converged = _alternate(F1.T @ (counts @ F2) / counts.sum(), rank, rng)
    functions *= correlations
    coefficients, intercept = basis.coefficients @ functions, basis.intercept @ functions
    psi = AcePsi(basis.kernel, basis.columns, coefficients, intercept)
    return AceFit(psi, correlations, converged)


class Ace(Learner):
    """Alternating conditional expectations: nonlinear CCA, or CCA with linear features."""

    kind: Literal["ace"] = "ace"
    features: Literal["linear", "rbf"] = "rbf"
    """The functions of each view to search among. With `rbf`, the model holds training rows."""
    rank: int = Field(32, ge=1)
    """The most dimensions that psi may have."""
    directions: int = Field(1000, ge=1)
    """The most features of each view: kernel landmarks, or leading linear directions."""
    bandwidth: PositiveFloat = 1.0
    """The kernel's width, in median distances between rows."""
    shrinkage: float = Field(0.001, ge=0)
    """Added to the variance of every direction, as a share of the view's total variance."""
    max_rows: int = Field(20_000, ge=10)
    """A larger training set is sampled down to this many rows."""

    @property
    def keeps_rows(self) -> bool:
        return self.features == "rbf"

    def output_width(self, sizes: Sizes) -> int:
        return self.rank

    def memory(self, sizes: Sizes) -> MemoryNeed:
        rows = min(sizes.rows, self.max_rows)
        features = 48 * min(self.directions, rows)
        return MemoryNeed(rows * (bytes_per_example(sizes) + features), FEWER_ROWS)

    def fit(self, task: PretextTask) -> State:
        sample = read_sample(task, self.max_rows)
        settings = self.model_dump(exclude={"kind", "max_rows"})
        fit = fit_ace(sample.X1, sample.X2, sample.counts, seed=task.seed, **settings)
        warnings = list(sample.warnings)
        if not fit.converged:
            warnings.append(f"ACE had not converged after {MOST_ROUNDS} rounds.")
        facts: dict[str, float | str] = {
            "rank": len(fit.correlations),
            "first_correlation": float(fit.correlations[0]),
            "last_correlation": float(fit.correlations[-1]),
        }
        return State(arrays=fit.psi.arrays(), facts=facts, warnings=warnings)

    def restore(self, state: State, view: FittedView) -> Transform:
        psi = AcePsi.from_state(state)
        return lambda rows: psi.transform(view.visible(rows))


def _whitened_features(
    name: str,
    X: Matrix,
    features: str,
    directions: int,
    bandwidth: float,
    shrinkage: float,
    rng: np.random.Generator,
) -> tuple[AcePsi, Array]:
    """Return the map to a view's centred, nearly white features, and its values (n, p)."""
    kernel = fit_kernel(X, directions, rng, bandwidth) if features == "rbf" else None
    if kernel:
        nystroem = kernel.nystroem_basis()
        X = kernel(X) @ nystroem
    X = X.astype(np.float64, copy=False)
    whitening = fit_whitening(X, directions, rng, standardise=kernel is None)
    variances = whitening.variances
    if not len(variances):
        raise InputError(f"{name} is constant, so ACE has nothing to learn. Choose other views.")
    scale = np.sqrt(variances / (variances + shrinkage * variances.sum()))
    matrix = whitening.matrix * scale
    columns, intercept = whitening.columns, -whitening.mean @ matrix
    if kernel:
        columns, matrix = np.arange(len(nystroem)), nystroem[:, columns] @ matrix
    return AcePsi(kernel, columns, matrix, intercept), whitening(X) * scale


def _alternate(operator: Array, rank: int, rng: np.random.Generator) -> tuple[Array, Array, bool]:
    """Find the leading singular vectors (p1, rank) of `operator` (p1, p2) by subspace iteration.

    Also returns their singular values, which are the correlations, and whether they converged.
    """
    # Spare functions make convergence depend on a far wider gap than the one after `rank`.
    carried = min(2 * rank + 8, *operator.shape)
    eta = np.linalg.qr(rng.standard_normal((operator.shape[1], carried)))[0]
    expected = operator @ eta
    for _ in range(MOST_ROUNDS):
        psi = np.linalg.qr(expected)[0]
        eta, correlations, rotation = np.linalg.svd(operator.T @ psi, full_matrices=False)
        psi, expected = psi @ rotation.T, operator @ eta
        change = np.linalg.norm((expected - psi * correlations)[:, :rank], axis=0).max()
        if change < TOLERANCE:
            break
    return psi[:, :rank], correlations[:rank], bool(change < TOLERANCE)
