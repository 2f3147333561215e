"""Ridge over partitions on a Dask cluster. The driver holds sums and coefficients, never rows.

One pass turns each partition into sums, and X2 is then forgotten. Where X'X fits, that is all.
Otherwise the rows of X1 stay on the workers, and each step of conjugate gradients visits them.
Dense, wide rows are the exception: one worker gathers them, for the dual solver.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from dask.delayed import delayed

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError
from pretextlab.ridge.distributed.cluster import Cluster, Opaque, tree_reduce
from pretextlab.ridge.distributed.remote_products import HELD, TRAINING, fit_remote_rows
from pretextlab.ridge.kernels.sparse_rows import SparseRows
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers import auto, cross_validation
from pretextlab.ridge.solvers.blocked_dual import fit_blocked_dual
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.in_memory import RidgeSettings
from pretextlab.ridge.solvers.moments import Moments
from pretextlab.ridge.solvers.normal_equations import fit_from_sums

_BUNDLES_FOR_A_THREAD = 8

# Reads one partition on a worker, a batch of rows at a time.
Source: TypeAlias = Callable[[], Iterable[Problem]]


class _Pass(NamedTuple):
    sums: tuple[Moments, ...]
    rows: tuple[list[SparseRows], ...]


def split_into_tasks(sources: list[Any], shape: auto.Shape, cluster: Cluster) -> list[list[Any]]:
    """Enough bundles to balance the threads, but not so many that their sums crowd the memory."""
    memory = cluster.memory
    one_sum = 16 * shape.n_features * shape.n_targets
    affordable = int(memory.one_worker / memory.threads_per_worker / (8 * one_sum))
    count = min(len(sources), cluster.n_threads * max(min(affordable, _BUNDLES_FOR_A_THREAD), 1))
    return [sources[start::count] for start in range(count)]


def fit_partitions(
    cluster: Cluster,
    bundles: Sequence[Sequence[Any]],
    shape: auto.Shape,
    dtype: np.dtype[Any],
    settings: RidgeSettings,
) -> tuple[RidgeSolution, str]:
    """Each bundle is one task. It holds `Source`s, or Dask delayed objects that yield one."""
    if settings.selection == "loo":
        raise InputError(
            "selection='loo' needs all rows in one process. "
            "Use selection='holdout', or compute the arrays first."
        )
    solver = auto.choose_for_partitions(settings.solver, shape, cluster.memory)
    sources = list(chain.from_iterable(bundles))
    if solver == "blocked_dual":
        gathered = delayed(_solve_gathered)(sources, Opaque((settings, dtype)))
        fit, _ = cluster.compute(gathered, [gathered], "Solving on one worker")
        with cluster.explaining_failures():
            return fit.result(), solver
    memory = cluster.memory
    if (affordable := auto.tasks_at_once(solver, shape, memory)) < memory.threads_per_worker:
        count = min(affordable * int(memory.all_workers / memory.one_worker), len(sources))
        bundles = [sources[start::count] for start in range(count)]
    client, gram = cluster.client, solver == "sums"
    passes = [
        delayed(_sum_partitions)(list(bundle), Opaque((shape, gram, settings.seed)))
        for bundle in bundles
    ]
    total = tree_reduce(_merge_sums, [delayed(_sums_of)(one) for one in passes])
    rows = [delayed(_kept_rows)(one) for one in passes]
    sums, kept = cluster.compute(total, rows, "Reading partitions")
    with cluster.explaining_failures():
        _require_both_folds(client.submit(_row_counts, sums).result(), settings.alphas)
        if gram:
            return client.submit(_solve_sums, sums, Opaque((settings, dtype))).result(), solver
        training, held = sums.result()
        del sums
        return fit_remote_rows(cluster, kept, training, held, settings, dtype), solver


def _solve_gathered(sources: list[Source], job: Opaque) -> RidgeSolution:
    settings, dtype = job.value
    pieces = [piece for source in sources for piece in source()]
    held = [cross_validation.first_fold(piece.groups, settings.seed) for piece in pieces]
    counts = [sum(int((mask == (fold == HELD)).sum()) for mask in held) for fold in (0, 1)]
    _require_both_folds(counts, settings.alphas)
    problem = Problem(
        *(_stacked([getattr(piece, one.name) for piece in pieces]) for one in fields(Problem))
    )
    del pieces
    masks = [np.concatenate(held)] * all(counts)
    fit = fit_blocked_dual(problem, settings.alphas, masks, settings.seed)
    return replace(fit, coef=fit.coef.astype(dtype, copy=False))


def _stacked(pieces: list[Matrix]) -> Array:
    return np.concatenate([dense(one) for one in pieces])


def _sum_partitions(sources: list[Source], job: Opaque) -> _Pass:
    shape, gram, seed = job.value
    sums = tuple(Moments(shape.n_features, shape.n_targets, gram) for _ in (TRAINING, HELD))
    kept: tuple[list[SparseRows], ...] = ([], [])
    for problem in chain.from_iterable(source() for source in sources):
        held = cross_validation.first_fold(problem.groups, seed)
        for fold, mask in ((TRAINING, ~held), (HELD, held)):
            if (rows := sums[fold].add(problem, mask)) is not None:
                kept[fold].append(rows)
        del problem
    return _Pass(sums, kept)


def _sums_of(one: _Pass) -> tuple[Moments, ...]:
    return one.sums


def _kept_rows(one: _Pass) -> tuple[list[SparseRows], ...]:
    return one.rows


def _merge_sums(*parts: tuple[Moments, ...]) -> tuple[Moments, ...]:
    return tuple(Moments.merged(fold) for fold in zip(*parts, strict=True))


def _row_counts(sums: tuple[Moments, ...]) -> list[int]:
    return [fold.n_rows for fold in sums]


def _require_both_folds(counts: list[int], alphas: Array) -> None:
    if not any(counts):
        raise InputError("The partitions hold no row with a positive weight. Give some rows.")
    if len(alphas) > 1 and not all(counts):
        raise InputError(
            f"Of {sum(counts):,} rows, {counts[HELD]:,} fell in the hold-out, so alpha cannot be "
            "chosen: there are too few groups or distinct rows. Use more, or give a single alpha."
        )


def _solve_sums(sums: tuple[Moments, ...], job: Opaque) -> RidgeSolution:
    settings, dtype = job.value
    present = [fold for fold in sums if fold.n_rows]
    return fit_from_sums(present, settings.alphas, settings.seed, settings.device, dtype)
