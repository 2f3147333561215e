"""Fits a problem that one process can hold, on this machine's threads or on a cluster's."""

import logging
from dataclasses import replace

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers import auto, cross_validation
from pretextlab.ridge.solvers.blocked_dual import fit_blocked_dual
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.direct import fit_direct
from pretextlab.ridge.solvers.iterative import fit_iterative
from pretextlab.ridge.solvers.normal_equations import fit_sums
from pretextlab.ridge.solvers.spectral import leave_one_out_losses
from pretextlab.ridge.solvers.workers import SolverWorkers

logger = logging.getLogger(__name__)


def fit_in_memory(
    problem: Problem, settings: RidgeSettings, workers: SolverWorkers
) -> RidgeSolution:
    """Choose a solver and alpha, and fit all rows with them."""
    X, memory = problem.X, workers.memory
    n_rows, n_features = X.shape
    stored = X.nnz if sparse.issparse(X) else int(np.count_nonzero(X))
    shape = auto.Shape(n_rows, n_features, problem.Y.shape[1], stored)
    solver = auto.choose_in_memory(settings.solver, shape, memory)
    alphas, loo = settings.alphas, settings.selection == "loo"
    masks = [] if loo else cross_validation.validation_folds(problem.groups, settings.seed)
    if len(alphas) > 1 and not (problem.repeats.sum() > 1 if loo else masks):
        raise InputError(
            "Alpha cannot be chosen from 1 sample or 1 group, as nothing is left to hold out. "
            "Add rows or groups, or give a single alpha."
        )
    if loo:
        if not auto.fits("loo", shape, memory):
            raise auto.too_large("loo", shape, memory)
        [losses] = workers.map(_leave_one_out, problem, [settings])
        settings = replace(settings, alphas=np.array([cross_validation.best_alpha(alphas, losses)]))

    fit = _run(solver, problem, settings, masks, workers)
    exact = auto.direct_solver(shape)
    if fit.not_converged and settings.solver == "auto" and auto.fits(exact, shape, memory):
        logger.info("With solver %r %s; trying %r.", solver, fit.not_converged, exact)
        fit, solver = _run(exact, problem, settings, masks, workers), exact
    if loo:
        fit = replace(fit, losses=losses, holdout_loss=float(losses[alphas == fit.alpha][0]))
    return replace(fit, solver=solver)


def _run(
    solver: str,
    problem: Problem,
    settings: RidgeSettings,
    masks: list[Array],
    workers: SolverWorkers,
) -> RidgeSolution:
    if solver == "iterative":
        return fit_iterative(problem, settings, masks, workers)
    [fit] = workers.map(_factorise, problem, [(solver, settings, masks)])
    return fit


def _factorise(problem: Problem, task: tuple[str, RidgeSettings, list[Array]]) -> RidgeSolution:
    solver, settings, masks = task
    if solver == "sums":
        return fit_sums(problem, settings.alphas, masks, settings.seed, settings.device)
    if solver == "blocked_dual":
        return fit_blocked_dual(problem, settings.alphas, masks, settings.seed)
    dual = solver == "dual"
    return fit_direct(problem, settings.alphas, masks, settings.seed, dual, settings.device)


def _leave_one_out(problem: Problem, settings: RidgeSettings) -> Array:
    return leave_one_out_losses(problem, settings.alphas, settings.device)
