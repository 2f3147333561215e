"""Ridge over partitions on a Dask cluster. The driver holds sums and coefficients, never rows.

One pass turns each partition into sums, and X2 is then forgotten. Where X'X fits, that is all.
Otherwise the rows of X1 stay on the workers, and each step of conjugate gradients visits them.
Dense, wide rows are the exception: one worker gathers them, for the dual solver.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
from dask.delayed import Delayed, delayed
from distributed import Future

from pretextlab.arrays import Array, dense
from pretextlab.errors import InputError
from pretextlab.ridge.distributed.cluster import Cluster, tree_reduce
from pretextlab.ridge.distributed.remote_products import HELD, TRAINING, KeptRows, fit_remote_rows
from pretextlab.ridge.distributed.rows_on_disk import RowsOnDisk
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers import auto, cross_validation
from pretextlab.ridge.solvers.blocked_dual import fit_blocked_dual
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.moments import Moments, merge_folds
from pretextlab.ridge.solvers.normal_equations import fit_from_sums

# Of the workers' memory. Rows that need more are kept on their disks.
MOST_SHARE_IN_MEMORY = 0.25
# Reads one partition on a worker. An empty one gives nothing.
Partition: TypeAlias = Callable[[], Iterable[Problem]]


class _Pass(NamedTuple):
    """What one task keeps of its partitions. Both are by fold: TRAINING, then HELD."""

    sums: list[Moments]
    rows: KeptRows


def fit_partitions(
    cluster: Cluster,
    partitions: Sequence[Partition | Delayed],
    n_tasks: int,
    shape: auto.Shape,
    dtype: np.dtype[np.floating],
    settings: RidgeSettings,
) -> RidgeSolution:
    """Fit the rows of all `partitions`, reading them in at most `n_tasks` tasks.

    A `Delayed` among them must compute to a `Partition`. `dtype` is that of the coefficients.
    """
    if settings.selection == "loo":
        raise InputError(
            "selection='loo' needs all rows in one process. "
            "Use selection='holdout', or compute the arrays first."
        )
    solver = auto.choose_for_partitions(settings.solver, shape, cluster.memory)
    if solver == "blocked_dual":
        fit = _fit_on_one_worker(cluster, partitions, dtype, settings)
    else:
        settings = replace(settings, solver=solver)
        fit = _fit_from_one_pass(cluster, partitions, n_tasks, shape, dtype, settings)
    return replace(fit, solver=solver)


def _fit_on_one_worker(
    cluster: Cluster,
    partitions: Sequence[Partition | Delayed],
    dtype: np.dtype[np.floating],
    settings: RidgeSettings,
) -> RidgeSolution:
    task = delayed(partial(_gather_and_solve, settings, dtype))(list(partitions))
    fit: Future[RidgeSolution] = cluster.compute(task, [task], "Solving on one worker")[0]
    with cluster.explaining_failures():
        return fit.result()


def _fit_from_one_pass(
    cluster: Cluster,
    partitions: Sequence[Partition | Delayed],
    n_tasks: int,
    shape: auto.Shape,
    dtype: np.dtype[np.floating],
    settings: RidgeSettings,
) -> RidgeSolution:
    client, memory, gram = cluster.client, cluster.memory, settings.solver == "sums"
    affordable = auto.tasks_at_once(settings.solver, shape, memory)
    if affordable < memory.threads_per_worker:
        n_tasks = affordable * int(memory.all_workers / memory.one_worker)
    n_tasks = min(n_tasks, len(partitions))
    weight = None
    if not gram and auto.rows_kept(shape) > MOST_SHARE_IN_MEMORY * memory.all_workers:
        weight = int(MOST_SHARE_IN_MEMORY * memory.all_workers / (4 * n_tasks))
    read = delayed(partial(_sum_partitions, shape, gram, settings.seed, weight))
    passes = [read(list(partitions[start::n_tasks])) for start in range(n_tasks)]
    total = tree_reduce(merge_folds, [delayed(_sums_of)(one) for one in passes])
    rows = [delayed(_rows_of)(one) for one in passes]
    sums: Future[list[Moments]]
    kept: list[Future[KeptRows]]
    sums, kept = cluster.compute(total, rows, "Reading partitions")
    with cluster.explaining_failures():
        _require_both_folds(client.submit(_row_counts, sums).result(), settings.alphas)
        if gram:
            solve = partial(_solve_sums, settings, dtype)
            fit: RidgeSolution = client.submit(solve, sums, pure=False).result()
            return fit
        training, held = sums.result()
        del sums
        return fit_remote_rows(cluster, kept, training, held, settings, dtype)


def _gather_and_solve(
    settings: RidgeSettings, dtype: np.dtype[np.floating], partitions: list[Partition]
) -> RidgeSolution:
    pieces = [piece for partition in partitions for piece in partition()]
    held = [cross_validation.first_fold(piece.groups, settings.seed) for piece in pieces]
    n_held = sum(int(mask.sum()) for mask in held)
    counts = [sum(map(len, held)) - n_held, n_held]
    _require_both_folds(counts, settings.alphas)
    names = [field.name for field in fields(Problem)]
    problem = Problem(
        *(np.concatenate([dense(getattr(piece, name)) for piece in pieces]) for name in names)
    )
    del pieces
    masks = [np.concatenate(held)] if all(counts) else []
    fit = fit_blocked_dual(problem, settings.alphas, masks, settings.seed)
    return replace(fit, coef=fit.coef.astype(dtype, copy=False))


def _sum_partitions(
    shape: auto.Shape, gram: bool, seed: int, weight: int | None, partitions: list[Partition]
) -> _Pass:
    """With a `weight`, the rows are kept as `RowsOnDisk`."""
    sums = [Moments(shape.n_features, shape.n_targets, gram) for _ in (TRAINING, HELD)]
    kept: KeptRows = [[] if weight is None else RowsOnDisk(weight) for _ in sums]
    for problem in chain.from_iterable(partition() for partition in partitions):
        held = cross_validation.first_fold(problem.groups, seed)
        for fold, mask in ((TRAINING, ~held), (HELD, held)):
            if (rows := sums[fold].add(problem, mask)) is not None:
                kept[fold].append(rows)
        del problem  # Before the next one is read.
    return _Pass(sums, kept)


def _sums_of(one: _Pass) -> list[Moments]:
    return one.sums


def _rows_of(one: _Pass) -> KeptRows:
    return one.rows


def _row_counts(sums: list[Moments]) -> list[int]:
    return [fold.n_rows for fold in sums]


def _require_both_folds(counts: list[int], alphas: Array) -> None:
    if not any(counts):
        raise InputError("The partitions hold no row with a positive weight. Give some rows.")
    if len(alphas) > 1 and not all(counts):
        raise InputError(
            f"Of {sum(counts):,} rows, {counts[HELD]:,} fell in the hold-out, so alpha cannot be "
            "chosen: there are too few groups or distinct rows. Use more, or give a single alpha."
        )


def _solve_sums(
    settings: RidgeSettings, dtype: np.dtype[np.floating], sums: list[Moments]
) -> RidgeSolution:
    present = [fold for fold in sums if fold.n_rows]
    return fit_from_sums(present, settings.alphas, settings.seed, settings.device, dtype)
