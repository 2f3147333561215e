"""Direct solvers for dense rows: `primal` factors X'X (d, d), and `dual` factors XX' (n, n)."""

from functools import cached_property
from typing import Any

import numpy as np

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.progress import advance
from pretextlab.ridge.problem import Problem, weighted_mean
from pretextlab.ridge.solvers import cross_validation
from pretextlab.ridge.solvers.backend import (
    PIVOT_TO_FIT,
    PIVOT_TO_SCORE,
    SciPyBackend,
    backend_for,
    stable_cholesky,
)
from pretextlab.ridge.solvers.cross_validation import RidgeSolution


def centred(values: Matrix, weights: Array) -> tuple[Array, Array]:
    """sqrt(W) (values - mean) in float64, and the mean."""
    result = dense(values).astype(np.float64)
    mean = np.zeros(result.shape[1])
    # A second pass removes what rounding left of a large mean.
    for _ in range(2):
        rest = weighted_mean(result, weights)
        result -= rest
        mean += rest
    result *= np.sqrt(weights)[:, None]
    return result, mean


def deflate_intercept(kernel: Any, roots: Any, eigenvalue: Any) -> None:
    """Centring gives XX' the null vector sqrt(weights). Lifting it changes no solution."""
    kernel += (roots * (eigenvalue / (roots @ roots)))[:, None] * roots


class _Direct:
    def __init__(
        self, X: Matrix, Y: Array, weights: Array, dual: bool, backend: SciPyBackend
    ) -> None:
        x, self.x_mean = centred(X, weights)
        y, self.y_mean = centred(Y, weights)
        self.x, self.y, self.dual, self.backend = backend.put(x), backend.put(y), dual, backend
        self.square = self.x @ self.x.T if dual else self.x.T @ self.x
        self.b = self.y if dual else self.x.T @ self.y
        if dual:
            deflate_intercept(
                self.square, backend.put(np.sqrt(weights)), self.square.diagonal().mean()
            )

    def solve(self, alpha: float, min_pivot: float, directions: Array | None = None) -> Array:
        """(d, k), or (d, directions) for those combinations of the targets."""

        def mixed(targets: Any) -> Any:
            return targets if directions is None else targets @ self.backend.put(directions)

        factor = stable_cholesky(self.backend, self.square, alpha, min_pivot)
        if factor is None:
            along, values, right = self._singular
            return self.backend.get(
                right.T @ (mixed(along) * (values / (values**2 + alpha))[:, None])
            )
        solution = self.backend.cholesky_solve(factor, mixed(self.b))
        return self.backend.get(self.x.T @ solution if self.dual else solution)

    @cached_property
    def _singular(self) -> tuple[Any, Any, Any]:
        """The slow, safe way: X itself is decomposed, so its condition number is not squared."""
        left, values, right = self.backend.svd(self.x)
        real = values > values[0] * 1e-15 * max(self.x.shape) ** 0.5
        return left[:, real].T @ self.y, values[real], right[real]


class _Fold:
    def __init__(self, problem: Problem, held: Array, dual: bool, backend: SciPyBackend) -> None:
        X, Y, weights = problem.X, problem.Y, problem.weights
        self.solver = _Direct(X[~held], Y[~held], weights[~held], dual, backend)
        self.x = dense(X[held]) - self.solver.x_mean
        self.y, self.weights = Y[held] - self.solver.y_mean, weights[held]
        self.unexplained = problem.scatter[held].sum()

    def squared_error(self, alpha: float, directions: Array | None = None) -> float:
        wanted = self.y if directions is None else self.y @ directions
        errors = self.x @ self.solver.solve(alpha, PIVOT_TO_SCORE, directions) - wanted
        return float(np.einsum("i,ij,ij->", self.weights, errors, errors) + self.unexplained)


def fit_direct(
    problem: Problem, alphas: Array, masks: list[Array], seed: int, dual: bool, device: str | None
) -> RidgeSolution:
    backend, directions = (
        backend_for(device),
        cross_validation.random_projection(problem.Y.shape[1], seed),
    )
    folds = [_Fold(problem, held, dual, backend) for held in masks]
    held_weight = sum(fold.weights.sum() for fold in folds) or np.nan
    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1:
        for at, alpha in enumerate(alphas):
            losses[at] = sum(fold.squared_error(alpha, directions) for fold in folds) / held_weight
            advance("Choosing alpha", at + 1, len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)
    holdout_loss = sum(fold.squared_error(alpha) for fold in folds) / held_weight
    del folds

    solver = _Direct(problem.X, problem.Y, problem.weights, dual, backend)
    coef = solver.solve(alpha, PIVOT_TO_FIT).T.astype(problem.X.dtype, order="C")
    return RidgeSolution(coef, solver.y_mean - coef @ solver.x_mean, alpha, losses, holdout_loss)
