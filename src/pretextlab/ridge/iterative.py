"""The solver for sparse rows in memory. X'X is never formed, and blocks of targets run apart."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.progress import advance
from pretextlab.ridge import conjugate, selection
from pretextlab.ridge.blocks import aligned_zeros, target_slices
from pretextlab.ridge.lanes import WIDTH
from pretextlab.ridge.problem import Problem, row_chunks, weighted_mean
from pretextlab.ridge.rows import SparseRows
from pretextlab.ridge.selection import Fit

MOST_STEPS = 10_000
MOST_STEPS_PAST_THE_BEST = 1_000

# Calls function(shared, item) for each item, on threads or on a cluster, and keeps their order.
Spread: TypeAlias = Callable[[Callable[[Any, Any], Any], Any, list[Any]], Iterable[Any]]


class _Training:
    """Some rows of a problem, ready to be solved for any block of targets."""

    def __init__(self, X: Matrix, Y: Array, weights: Array, mask: Array) -> None:
        self.rows = SparseRows(X, weights, np.flatnonzero(mask))
        self.y_mean = weighted_mean(Y, weights * mask)
        self.n_sources = int(mask.sum())

    @property
    def system(self) -> conjugate.System:
        return conjugate.System(self.rows.gram_times, self.rows.scatter, self.n_sources)

    def cross(self, Y: Array, targets: slice, y_mean: Array) -> Array:
        b = aligned_zeros((1, len(self.rows.mean), WIDTH), np.float64)
        self.rows.add_cross(Y, targets, y_mean, b[0])
        return b


class _Fold:
    def __init__(self, X: Matrix, Y: Array, weights: Array, held: Array) -> None:
        self.training = _Training(X, Y, weights, ~held)
        self.held = np.flatnonzero(held)
        self.X, self.weights = X[self.held], weights[self.held]

    def squared_error(self, centred_targets: Array, block: Array) -> float:
        errors = (self.X @ block - self.training.rows.mean @ block)[:, : centred_targets.shape[1]]
        errors -= centred_targets
        return float(np.einsum("i,ij,ij->", self.weights, errors, errors))


@dataclass(frozen=True)
class _Job:
    Y: Array
    everything: _Training
    folds: list[_Fold]
    directions: Array
    alphas: Array

    def __sizeof__(self) -> int:
        return self.Y.nbytes + self.everything.rows.__sizeof__() * (1 + len(self.folds))


def fit_iterative(
    problem: Problem, alphas: Array, masks: list[Array], seed: int, spread: Spread
) -> Fit:
    X, columns = _used_columns(sparse.csr_array(problem.X))
    Y, weights = problem.Y, problem.weights
    everything = _Training(X, Y, weights, np.ones(len(Y), bool))
    folds = [_Fold(X, Y, weights, held) for held in masks]
    job = _Job(Y, everything, folds, selection.sketch(Y.shape[1], seed), alphas)
    held_weight = sum(fold.weights.sum() for fold in folds) or np.nan
    unexplained = sum(problem.spread[held].sum() for held in masks)

    losses: Array = np.full(len(alphas), np.nan)
    if folds and len(alphas) > 1:
        advance("Choosing alpha", 0, 1)
        losses = (
            sum(spread(_score_alphas, job, list(range(len(folds))))) + unexplained
        ) / held_weight
        advance("Choosing alpha", 1, 1)
    alpha = selection.best_alpha(alphas, losses)

    coef = np.zeros((Y.shape[1], problem.X.shape[1]), problem.X.dtype)
    intercept, slices = everything.y_mean.copy(), target_slices(Y.shape[1])
    error, converged = unexplained, True
    results = spread(_solve_block, job, [(alpha, targets) for targets in slices])
    for targets, (block, block_error, block_converged) in zip(slices, results, strict=True):
        rounded = block.T.astype(coef.dtype)
        coef[targets, columns] = rounded
        intercept[targets] -= np.einsum("ij,j->i", rounded, everything.rows.mean)
        error, converged = error + block_error, converged and block_converged
        advance("Fitting ridge", targets.stop, Y.shape[1])
    doubt = selection.doubt_about(alphas, losses, converged)
    return Fit(coef, intercept, alpha, losses, error / held_weight, doubt)


def _used_columns(X: Matrix) -> tuple[Matrix, Array]:
    """Drops empty columns, and puts the busiest side by side, where they stay in the cache."""
    counts = np.bincount(X.indices, minlength=X.shape[1])
    columns = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]
    position = np.zeros(X.shape[1], X.indices.dtype)
    position[columns] = np.arange(len(columns))
    shape = (X.shape[0], len(columns))
    return sparse.csr_array((X.data, position[X.indices], X.indptr), shape=shape), columns


def _score_alphas(job: _Job, number: int) -> Array:
    fold, training = job.folds[number], job.folds[number].training
    chunks = row_chunks(job.Y.shape)
    targets = np.concatenate([(job.Y[rows] - training.y_mean) @ job.directions for rows in chunks])
    width = targets.shape[1]
    b = training.cross(targets, slice(0, width), np.zeros(width))
    path, held_targets = conjugate.Path(training.system, b), targets[fold.held]

    def score(alpha: float, rising: bool) -> float:
        coef = path.at(alpha, MOST_STEPS_PAST_THE_BEST if rising else MOST_STEPS)
        return np.nan if coef is None else fold.squared_error(held_targets, coef[0])

    return selection.walk_down(job.alphas, score)


def _solve_block(job: _Job, task: tuple[float, slice]) -> tuple[Array, float, bool]:
    """The coefficients (d, targets) on all rows, their held-out error, and convergence."""
    alpha, targets = task
    error = 0.0
    for fold in job.folds:
        y_mean = fold.training.y_mean[targets]
        b = fold.training.cross(job.Y, targets, y_mean)
        coef = conjugate.Path(fold.training.system, b).at(alpha, MOST_STEPS)
        held_targets = job.Y[fold.held, targets] - y_mean
        error += np.nan if coef is None else fold.squared_error(held_targets, coef[0])
    b = job.everything.cross(job.Y, targets, job.everything.y_mean[targets])
    solved = conjugate.solve(job.everything.system, b, alpha, proven=True, limit=MOST_STEPS)
    return solved.coef[0, :, : targets.stop - targets.start], error, solved.converged
