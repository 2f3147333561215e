"""Direct solvers for dense rows: `primal` factors X'X (d, d), and `dual` factors XX' (n, n)."""

from functools import cached_property

import numpy as np

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.progress import advance
from pretextlab.ridge.problem import Problem, weighted_mean
from pretextlab.ridge.solvers import cross_validation
from pretextlab.ridge.solvers.algebra import (
    PIVOT_TO_FIT,
    PIVOT_TO_SCORE,
    DeviceArray,
    SciPyAlgebra,
    algebra_for,
    stable_cholesky,
)
from pretextlab.ridge.solvers.cross_validation import RidgeSolution


def centred(values: Matrix, weights: Array) -> tuple[Array, Array]:
    """Return sqrt(weights) * (values - mean) in float64, and the weighted mean of the rows."""
    result = dense(values).astype(np.float64)
    mean = np.zeros(result.shape[1])
    # A second pass removes what rounding left of a large mean.
    for _ in range(2):
        rest = weighted_mean(result, weights)
        result -= rest
        mean += rest
    result *= np.sqrt(weights)[:, None]
    return result, mean


def deflate_intercept(kernel: DeviceArray, roots: DeviceArray, eigenvalue: DeviceArray) -> None:
    """Centring gives XX' the null vector sqrt(weights). Lifting it changes no solution."""
    kernel += (roots * (eigenvalue / (roots @ roots)))[:, None] * roots


class _Direct:
    """The centred rows and their square matrix, X'X or XX', ready to be solved for any alpha."""

    def __init__(
        self, X: Matrix, Y: Array, weights: Array, dual: bool, algebra: SciPyAlgebra
    ) -> None:
        x, self.x_mean = centred(X, weights)
        y, self.y_mean = centred(Y, weights)
        self.x, self.y, self.dual, self.algebra = algebra.put(x), algebra.put(y), dual, algebra
        self.square = self.x @ self.x.T if dual else self.x.T @ self.x
        self.b = self.y if dual else self.x.T @ self.y
        if dual:
            deflate_intercept(
                self.square, algebra.put(np.sqrt(weights)), self.square.diagonal().mean()
            )

    def solve(self, alpha: float, min_pivot: float, directions: Array | None = None) -> Array:
        """Return the coefficients (d, k), or (d, m) for the targets Y @ directions (k, m)."""

        def mixed(targets: DeviceArray) -> DeviceArray:
            return targets if directions is None else targets @ self.algebra.put(directions)

        factor = stable_cholesky(self.algebra, self.square, alpha, min_pivot)
        if factor is None:
            along, values, right = self._singular
            return self.algebra.get(
                right.T @ (mixed(along) * (values / (values**2 + alpha))[:, None])
            )
        solution = self.algebra.cholesky_solve(factor, mixed(self.b))
        return self.algebra.get(self.x.T @ solution if self.dual else solution)

    @cached_property
    def _singular(self) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        """The slow, safe way: X itself is decomposed, so its condition number is not squared."""
        left, values, right = self.algebra.svd(self.x)
        real = values > values[0] * 1e-15 * max(self.x.shape) ** 0.5
        return left[:, real].T @ self.y, values[real], right[real]


class _Fold:
    """The rows that one fold holds out, and a solver of all the others."""

    def __init__(self, problem: Problem, held: Array, dual: bool, algebra: SciPyAlgebra) -> None:
        X, Y, weights = problem.X, problem.Y, problem.weights
        self.solver = _Direct(X[~held], Y[~held], weights[~held], dual, algebra)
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
    """Fit by one factorisation for each alpha. Each of the `masks` (n,) marks a held-out fold."""
    algebra, directions = (
        algebra_for(device),
        cross_validation.random_projection(problem.Y.shape[1], seed),
    )
    folds = [_Fold(problem, held, dual, algebra) for held in masks]
    held_weight = sum(fold.weights.sum() for fold in folds) or np.nan
    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1:
        for at, alpha in enumerate(alphas):
            losses[at] = sum(fold.squared_error(alpha, directions) for fold in folds) / held_weight
            advance("Choosing alpha", at + 1, len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)
    holdout_loss = sum(fold.squared_error(alpha) for fold in folds) / held_weight
    del folds

    solver = _Direct(problem.X, problem.Y, problem.weights, dual, algebra)
    coef = solver.solve(alpha, PIVOT_TO_FIT).T.astype(problem.X.dtype, order="C")
    return RidgeSolution(coef, solver.y_mean - coef @ solver.x_mean, alpha, losses, holdout_loss)
