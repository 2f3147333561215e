"""Fits a problem that one process can hold, on this machine's threads or on a cluster's."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import psutil
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.ridge import choice, selection
from pretextlab.ridge.direct import fit_direct
from pretextlab.ridge.iterative import fit_iterative
from pretextlab.ridge.leave_one_out import leave_one_out_losses
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.selection import Fit
from pretextlab.ridge.sums import fit_sums

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    alphas: Array
    selection: str
    solver: str
    device: str | None
    seed: int


class Workers(Protocol):
    @property
    def memory(self) -> choice.Memory: ...

    def spread(
        self, function: Callable[[Any, Any], Any], shared: Any, items: list[Any]
    ) -> Iterator[Any]:
        """function(shared, item) for each item, in order."""


class Threads:
    @property
    def memory(self) -> choice.Memory:
        total = psutil.virtual_memory().total
        return choice.Memory(total, total)

    def spread(
        self, function: Callable[[Any, Any], Any], shared: Any, items: list[Any]
    ) -> Iterator[Any]:
        if len(items) == 1:
            yield function(shared, items[0])
            return
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with ThreadPoolExecutor(cores, thread_name_prefix="ridge") as pool:
            yield from pool.map(partial(function, shared), items)


def fit_in_memory(problem: Problem, settings: Settings, workers: Workers) -> tuple[Fit, str]:
    """The fit, and the name of the solver that made it."""
    X, memory = problem.X, workers.memory
    n_rows, n_features = X.shape
    stored = X.nnz if sparse.issparse(X) else int(np.count_nonzero(X))
    shape = choice.Shape(n_rows, n_features, problem.Y.shape[1], stored)
    solver = choice.choose_in_memory(settings.solver, shape, memory)
    alphas, loo = settings.alphas, settings.selection == "loo"
    masks = [] if loo else selection.hold_outs(problem.groups, settings.seed)
    if len(alphas) > 1 and not (problem.repeats.sum() > 1 if loo else masks):
        raise InputError(
            "Alpha cannot be chosen from 1 sample or 1 group, as nothing is left to hold out. "
            "Add rows or groups, or give a single alpha."
        )
    if loo:
        if not choice.fits("loo", shape, memory):
            raise choice.too_large("loo", shape, memory)
        [losses] = workers.spread(_leave_one_out, problem, [settings])
        settings = replace(settings, alphas=np.array([selection.best_alpha(alphas, losses)]))

    fit = _run(solver, problem, settings, masks, workers)
    exact = choice.direct_solver(shape)
    if fit.doubt and settings.solver == "auto" and choice.fits(exact, shape, memory):
        logger.info("With solver %r %s; trying %r.", solver, fit.doubt, exact)
        fit, solver = _run(exact, problem, settings, masks, workers), exact
    if loo:
        fit = replace(fit, losses=losses, holdout_loss=float(losses[alphas == fit.alpha][0]))
    return fit, solver


def _run(
    solver: str, problem: Problem, settings: Settings, masks: list[Array], workers: Workers
) -> Fit:
    if solver == "iterative":
        return fit_iterative(problem, settings.alphas, masks, settings.seed, workers.spread)
    fits: list[Fit] = list(workers.spread(_factorise, problem, [(solver, settings, masks)]))
    return fits[0]


def _factorise(problem: Problem, task: tuple[str, Settings, list[Array]]) -> Fit:
    solver, settings, masks = task
    if solver == "sums":
        return fit_sums(problem, settings.alphas, masks, settings.seed, settings.device)
    dual = solver == "dual"
    return fit_direct(problem, settings.alphas, masks, settings.seed, dual, settings.device)


def _leave_one_out(problem: Problem, settings: Settings) -> Array:
    return leave_one_out_losses(problem, settings.alphas, settings.device)
