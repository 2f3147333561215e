"""The solver for sparse rows in memory. X'X is never formed, and blocks of targets run apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.progress import advance
from pretextlab.ridge.kernels import sparse_products
from pretextlab.ridge.kernels.layout import aligned_zeros, target_slices, to_blocks
from pretextlab.ridge.kernels.simd import WIDTH
from pretextlab.ridge.kernels.sparse_rows import SparseRows
from pretextlab.ridge.problem import Problem, weighted_mean
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers import conjugate_gradients, cross_validation
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.workers import SolverWorkers

MAX_STEPS = 10_000
MAX_STEPS_PAST_THE_BEST = 300


class _Training:
    """Some rows of a problem, ready to be solved for any block of targets."""

    def __init__(self, X: Matrix, Y: Array, weights: Array, mask: Array) -> None:
        self.rows = SparseRows(X, weights, np.flatnonzero(mask))
        self.y_mean = weighted_mean(Y, weights * mask)

    @property
    def system(self) -> conjugate_gradients.System:
        return conjugate_gradients.System(
            self.rows.gram_times, self.rows.scatter, len(self.rows.order)
        )


@dataclass(frozen=True)
class _Job:
    """What all tasks of one fit share."""

    Y: Array
    everything: _Training
    folds: list[tuple[_Training, SparseRows]]
    """The training rows and the held-out rows of each fold."""
    directions: Array
    alphas: Array
    dtype: np.dtype[np.floating]
    proven: bool

    def __sizeof__(self) -> int:
        return self.Y.nbytes + self.everything.rows.__sizeof__() * (1 + len(self.folds))


class _SolvedTargets(NamedTuple):
    """The fit of up to 16 targets."""

    coef: Array
    """(d, targets)"""
    intercept: Array
    held_out_error: float
    converged: bool


def fit_iterative(
    problem: Problem, settings: RidgeSettings, masks: list[Array], workers: SolverWorkers
) -> RidgeSolution:
    """Fit by conjugate gradients. Each of the `masks` (n,) marks the rows of a held-out fold."""
    X, columns = _used_columns(sparse.csr_array(problem.X))
    Y, weights, n_targets = problem.Y, problem.weights, problem.Y.shape[1]
    everything = _Training(X, Y, weights, np.ones(len(Y), bool))
    folds = [
        (_Training(X, Y, weights, ~held), SparseRows(X, weights, np.flatnonzero(held)))
        for held in masks
    ]
    alphas, proven = settings.alphas, settings.proven
    directions = cross_validation.random_projection(n_targets, settings.seed)
    job = _Job(Y, everything, folds, directions, alphas, X.dtype, proven)
    held_weight = sum(held.weight for _, held in folds) or np.nan
    unexplained = sum(problem.scatter[held].sum() for held in masks)

    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1 or (folds and not proven):
        errors = np.sum(list(workers.map(_score_alphas, job, range(len(folds)))), axis=0)
        losses = (errors + unexplained) / held_weight
        advance("Choosing alpha", len(alphas), len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)

    # Stored as (d, k), which is how transform multiplies by it.
    coef, intercept = np.zeros((problem.X.shape[1], n_targets), X.dtype), np.empty(n_targets)
    error, converged, slices = unexplained, True, target_slices(n_targets)
    blocks = workers.map(_solve_block, job, [(alpha, targets) for targets in slices])
    for targets, block in zip(slices, blocks, strict=True):
        coef[columns, targets], intercept[targets] = block.coef, block.intercept
        error, converged = error + block.held_out_error, converged and block.converged
        advance("Fitting ridge", targets.stop, n_targets)
    not_converged = cross_validation.convergence_problem(alphas, losses, converged)
    loss = error / held_weight if proven else losses[alphas == alpha][0]
    return RidgeSolution(coef.T, intercept, alpha, losses, loss, not_converged)


def _used_columns(X: Matrix) -> tuple[Matrix, Array]:
    """Drops empty columns, and puts the busiest side by side, where they stay in the cache."""
    counts = np.bincount(X.indices, minlength=X.shape[1])
    columns = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]
    position = np.zeros(X.shape[1], X.indices.dtype)
    position[columns] = np.arange(len(columns))
    shape = (X.shape[0], len(columns))
    return sparse.csr_array((X.data, position[X.indices], X.indptr), shape=shape), columns


def _score_alphas(job: _Job, fold: int) -> Array:
    """Return each alpha's summed squared error on one fold, for the projected targets."""
    training, held = job.folds[fold]
    projected = aligned_zeros((len(job.Y), WIDTH), np.float64)
    sparse_products.project(job.Y, training.y_mean, to_blocks(job.directions)[0], projected)
    path = conjugate_gradients.Path(
        training.system, training.rows.cross(projected[training.rows.order])
    )
    y = projected[held.order]

    def score(alpha: float, rising: bool) -> float:
        coef = path.at(alpha, MAX_STEPS_PAST_THE_BEST if rising else MAX_STEPS)
        return np.nan if coef is None else held.squared_error(y, training.rows.mean, coef[0])

    return cross_validation.score_alpha_path(job.alphas, score)


def _solve_block(job: _Job, task: tuple[float, slice]) -> _SolvedTargets:
    (alpha, targets), whole = task, job.everything
    scratch, error = aligned_zeros((len(job.Y), WIDTH), np.float64), 0.0
    for training, held in job.folds if job.proven else ():
        b = training.rows.cross(training.rows.block(job.Y, targets, training.y_mean, scratch))
        rough = conjugate_gradients.estimate(training.system, b, alpha, MAX_STEPS)
        y = held.block(job.Y, targets, training.y_mean, scratch)
        error += np.nan if rough is None else held.squared_error(y, training.rows.mean, rough[0])
    b = whole.rows.cross(whole.rows.block(job.Y, targets, whole.y_mean, scratch))
    solved = conjugate_gradients.solve(whole.system, b, alpha, proven=job.proven, limit=MAX_STEPS)
    coef = solved.coef[0, :, : targets.stop - targets.start].astype(job.dtype)
    intercept = whole.y_mean[targets] - np.einsum("i,ij->j", whole.rows.mean, coef)
    return _SolvedTargets(coef, intercept, error, solved.converged)
