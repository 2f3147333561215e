"""The dual solver for dense rows that are too many and too wide for a float64 copy.

It holds XX' and one factor of it, both (n, n), and converts the rows a block at a time.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError
from pretextlab.progress import advance
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers import cross_validation
from pretextlab.ridge.solvers.algebra import PIVOT_TO_FIT, PIVOT_TO_SCORE
from pretextlab.ridge.solvers.auto import BLOCK
from pretextlab.ridge.solvers.cross_validation import RidgeSolution


def fit_blocked_dual(
    problem: Problem, alphas: Array, masks: list[Array], seed: int
) -> RidgeSolution:
    """Fit by factoring XX' for each alpha. Each of the `masks` (n,) marks a held-out fold."""
    X, Y, weights = problem.X, problem.Y, problem.weights
    x_mean, y_mean = _mean(X, weights), _mean(Y, weights)
    kernel = _kernel(X, x_mean)
    held_weight = sum(weights[held].sum() for held in masks) or np.nan

    def loss(targets: Array, alpha: float) -> float:
        errors = (_squared_error(kernel, problem, targets, held, alpha) for held in masks)
        return float(sum(errors) / held_weight)

    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1:
        directions = cross_validation.random_projection(Y.shape[1], seed)
        sketch = np.vstack([(Y[rows] - y_mean) @ directions for rows in _blocks(len(Y))])
        for at, alpha in enumerate(alphas):
            losses[at] = loss(sketch, alpha)
            advance("Choosing alpha", at + 1, len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)
    holdout_loss = loss(Y, alpha)

    dual = _dual_weights(kernel, Y, weights, np.arange(len(Y)), alpha, PIVOT_TO_FIT)
    kernel = np.empty(0)  # Makes room for the coefficients.
    if dual is None:
        raise InputError(
            f"Ridge at alpha {alpha:g} is singular on these rows, to within rounding. "
            "Use larger alphas, or bring the columns of X1 to one scale."
        )
    coef, intercept = np.empty((Y.shape[1], X.shape[1]), X.dtype), y_mean
    for columns in _blocks(X.shape[1]):
        coef[:, columns] = dual.T @ (dense(X[:, columns]) - x_mean[columns])
        intercept = intercept - coef[:, columns] @ x_mean[columns]
    return RidgeSolution(coef, intercept, alpha, losses, holdout_loss)


def _kernel(X: Matrix, mean: Array) -> Array:
    count = X.shape[0]
    kernel = np.empty((count, count))
    for rows in _blocks(count):
        block = dense(X[rows]) - mean
        for others in _blocks(rows.stop):
            kernel[rows, others] = block @ (dense(X[others]) - mean).T
            kernel[others, rows] = kernel[rows, others].T
        advance("Multiplying rows", rows.stop**2, count**2)
    return kernel


def _dual_weights(
    kernel: Array, Y: Array, weights: Array, rows: Array, alpha: float, min_pivot: float
) -> Array | None:
    """Return A (rows, k), for which centred X[rows]' A is the coefficients. None if singular."""
    shares, roots = _shares(weights, rows), np.sqrt(weights[rows])
    with_mean = kernel @ shares
    # Centring gives the matrix the null vector `roots`. Lifting it changes no solution.
    constant = shares @ with_mean + kernel.diagonal().mean() / len(rows)
    square = np.empty((len(rows), len(rows)))
    for some in _blocks(len(rows)):
        block = kernel[rows[some]][:, rows]
        block -= with_mean[rows[some], None] - constant
        block -= with_mean[rows]
        block *= roots[some, None]
        np.multiply(block, roots, out=square[some])
    square.flat[:: len(rows) + 1] += alpha
    diagonal = square.diagonal().copy()
    factor, failed = linalg.lapack.dpotrf(square.T, lower=True, clean=False, overwrite_a=True)
    if failed or (factor.diagonal() ** 2 / diagonal).min() < min_pivot:
        return None
    dual, y_mean = np.empty((len(rows), Y.shape[1])), _mean(Y, shares)
    for targets in _blocks(Y.shape[1]):
        centred = (Y[rows, targets] - y_mean[targets]) * roots[:, None]
        dual[:, targets] = linalg.cho_solve((factor, True), centred, check_finite=False)
    dual *= roots[:, None]
    return dual


def _squared_error(kernel: Array, problem: Problem, Y: Array, held: Array, alpha: float) -> float:
    weights, rows, scored = problem.weights, np.flatnonzero(~held), np.flatnonzero(held)
    dual = _dual_weights(kernel, Y, weights, rows, alpha, PIVOT_TO_SCORE)
    if dual is None:
        return np.nan
    shares = _shares(weights, rows)
    # Each column of `dual` sums to 0, so only the scored side of the kernel needs centring.
    with_mean, y_mean = (kernel @ shares)[rows], _mean(Y, shares)
    total = problem.scatter[held].sum()
    for some in (scored[block] for block in _blocks(len(scored))):
        errors = (kernel[some][:, rows] - with_mean) @ dual + y_mean - Y[some]
        total += np.einsum("i,ij,ij->", weights[some], errors, errors)
    return float(total)


def _shares(weights: Array, rows: Array) -> Array:
    shares = np.zeros(len(weights))
    shares[rows] = weights[rows] / weights[rows].sum()
    return shares


def _mean(values: Matrix, weights: Array) -> Array:
    sums = (weights[rows] @ dense(values[rows]) for rows in _blocks(len(weights)))
    return np.asarray(sum(sums) / weights.sum())


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK))
