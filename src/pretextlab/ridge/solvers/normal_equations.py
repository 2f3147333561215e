"""The solver for tall data: one pass sums X'X and X'Y for each fold, and the rest needs no rows."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.progress import advance
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers import cross_validation
from pretextlab.ridge.solvers.algebra import (
    PIVOT_TO_FIT,
    PIVOT_TO_SCORE,
    SciPyAlgebra,
    algebra_for,
    stable_cholesky,
)
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.moments import Moments


class _Gram:
    """Solves (X'X + alpha I) W = X'Y from the sums of some rows."""

    def __init__(self, moments: Moments, algebra: SciPyAlgebra) -> None:
        self.moments, self.algebra = moments, algebra
        self.square = algebra.put(moments.xx)
        self._lifted = False

    def solve(
        self, alpha: float, min_pivot: float, directions: Array | None = None
    ) -> Array | None:
        """Return W (d, k), or W @ directions. None if float64 sums cannot decide the answer."""
        factor = stable_cholesky(self.algebra, self.square, alpha, min_pivot)
        if factor is None and not self._lifted:
            self._lift_null_space()
            factor = stable_cholesky(self.algebra, self.square, alpha, min_pivot)
        if factor is None:
            return None
        b = self.moments.xy if directions is None else self.moments.xy @ directions
        return self.algebra.get(self.algebra.cholesky_solve(factor, self.algebra.put(b)))

    def _lift_null_space(self) -> None:
        """The solution has no part along X's null space, so a large penalty there is free."""
        xx, self._lifted = self.moments.xx, True
        scales = np.sqrt(np.where(xx.diagonal() > 0, xx.diagonal(), 1))[:, None]
        values, vectors = map(
            self.algebra.get, self.algebra.eigh(self.algebra.put(xx / scales / scales.T))
        )
        null = vectors[:, values < 1e-14 * max(values[-1], 1)]
        # Rounding leaves specks on uninvolved columns, which a small scale would magnify.
        null[np.abs(null) < 1e-12] = 0
        lifted, _ = np.linalg.qr(null / scales**2)
        lifted *= scales
        self.square = self.algebra.put(xx + lifted @ lifted.T)

    def solve_by_eigenvalues(self, alpha: float) -> Array:
        values, vectors = map(self.algebra.get, self.algebra.eigh(self.square))
        inverse = 1 / (np.maximum(values, 1e-15 * values[-1]) + alpha)
        return np.asarray(vectors @ (vectors.T @ self.moments.xy * inverse[:, None]))


def fit_sums(
    problem: Problem, alphas: Array, masks: list[Array], seed: int, device: str | None
) -> RidgeSolution:
    """Sum the rows of each of the held-out `masks` (n,) and the remaining rows, and fit."""
    never_held = ~np.any([np.zeros(len(problem.Y), bool), *masks], axis=0)
    sums = [
        Moments(problem.X.shape[1], problem.Y.shape[1], gram=True) for _ in range(len(masks) + 1)
    ]
    for moments, mask in zip(sums, [never_held, *masks], strict=True):
        moments.add(problem, mask)
    return fit_from_sums(sums, alphas, seed, device, problem.X.dtype)


def fit_from_sums(
    sums: list[Moments], alphas: Array, seed: int, device: str | None, dtype: np.dtype[np.floating]
) -> RidgeSolution:
    """Fit from sums: first those of the rows that are never held out, then those of each fold."""
    algebra, directions = (
        algebra_for(device),
        cross_validation.random_projection(len(sums[0].y_mean), seed),
    )
    folds = [
        (_Gram(Moments.merged(part for part in sums if part is not held), algebra), held)
        for held in sums[1:]
    ]
    held_weight = sum(held.weight for held in sums[1:]) or np.nan

    def loss(alpha: float, directions: Array) -> float:
        total = 0.0
        for training, held in folds:
            coef = training.solve(alpha, PIVOT_TO_SCORE, directions)
            if coef is None:
                return np.nan
            curvature = float(np.vdot(coef, held.xx @ coef))
            total += held.constant_error(training.moments) + held.unexplained
            total -= held.gain(training.moments, coef, curvature, directions)
        return total / held_weight

    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1:
        for at, alpha in enumerate(alphas):
            losses[at] = loss(alpha, directions)
            advance("Choosing alpha", at + 1, len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)
    holdout_loss = float(np.maximum(loss(alpha, np.eye(len(directions))), 0)) if folds else np.nan
    folds.clear()

    everything = _Gram(Moments.merged(sums), algebra)
    solution = everything.solve(alpha, PIVOT_TO_FIT)
    not_converged = cross_validation.convergence_problem(alphas, losses, solution is not None)
    coef = (everything.solve_by_eigenvalues(alpha) if solution is None else solution).T.astype(
        dtype, order="C"
    )
    intercept = everything.moments.y_mean - coef @ everything.moments.x_mean
    return RidgeSolution(coef, intercept, alpha, losses, holdout_loss, not_converged)
