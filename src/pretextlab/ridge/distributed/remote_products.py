"""Conjugate gradients whose products with X'X run on the workers that hold the rows."""

import math
from collections import defaultdict
from functools import partial, reduce
from typing import TypeAlias

import numpy as np
from distributed import Future

from pretextlab.arrays import Array
from pretextlab.progress import advance
from pretextlab.ridge.distributed.cluster import Cluster
from pretextlab.ridge.distributed.rows_on_disk import RowsOnDisk
from pretextlab.ridge.kernels.layout import (
    aligned,
    aligned_zeros,
    from_blocks,
    target_slices,
    to_blocks,
)
from pretextlab.ridge.kernels.simd import WIDTH
from pretextlab.ridge.kernels.sparse_rows import SparseRows
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers import conjugate_gradients, cross_validation
from pretextlab.ridge.solvers.conjugate_gradients import solve_until_flat
from pretextlab.ridge.solvers.cross_validation import RidgeSolution
from pretextlab.ridge.solvers.moments import Moments

TRAINING, HELD = 0, 1
MAX_STEPS = 3_000
MAX_STEPS_PAST_THE_BEST = 150
# Targets are solved in batches, so that one step sends at most this many coefficients.
VALUES_IN_A_STEP = 2**23

# The rows of X1 that one task has left on its worker, by fold.
KeptRows: TypeAlias = list[list[SparseRows] | RowsOnDisk]


class _RemoteGram:
    """Multiplies by X'X of the rows in some `folds`, centred on their mean."""

    def __init__(
        self,
        cluster: Cluster,
        kept: "list[Future[KeptRows]]",
        folds: tuple[int, ...],
        moments: Moments,
    ) -> None:
        self.cluster, self.kept, self.folds, self.moments = cluster, kept, folds, moments

    @property
    def system(self) -> conjugate_gradients.System:
        return conjugate_gradients.System(self.times, self.moments.xx, self.moments.n_rows)

    def times(self, blocks: Array, out: Array) -> None:
        # Partitions' float32 products add up in float64, so their grouping leaves no trace.
        *others, last = self.cluster.retrying(partial(self._products, blocks))
        np.add(reduce(np.add, others) if others else 0, last, out=out)

    def _products(self, blocks: Array) -> list[Array]:
        client = self.cluster.client
        sent = self.cluster.send(blocks)
        multiply = partial(_multiply, self.folds, self.moments.x_mean)
        futures = [
            client.submit(
                multiply, sent, *held, workers=home, allow_other_workers=bool(home), pure=False
            )
            for home, held in self._by_thread()
        ]
        while len(futures) > 4:
            starts = range(0, len(futures), 4)
            futures = [client.submit(np.sum, futures[at : at + 4], axis=0) for at in starts]
        return list(client.gather(futures))

    def _by_thread(self) -> "list[tuple[list[str] | None, list[Future[KeptRows]]]]":
        """Group the kept rows into one task for each thread, with the worker that holds them.

        More tasks would cost more, as each sends back a whole matrix.
        """
        holders, by_worker = self.cluster.client.who_has(self.kept), defaultdict(list)
        for future in self.kept:
            by_worker[min(holders.get(future.key) or [""])].append(future)
        threads = self.cluster.memory.threads_per_worker
        return [
            ([worker] if worker else None, held[thread::threads])
            for worker, held in by_worker.items()
            for thread in range(min(threads, len(held)))
        ]


def _multiply(folds: tuple[int, ...], mean: Array, blocks: Array, *bundles: KeptRows) -> Array:
    blocks = aligned(blocks)
    total = aligned_zeros(blocks.shape, np.float64)
    for bundle in bundles:
        for fold in folds:
            for rows in bundle[fold]:
                rows.add_gram_times(blocks, mean, total)
    return total


def fit_remote_rows(
    cluster: Cluster,
    kept: "list[Future[KeptRows]]",
    training: Moments,
    held: Moments,
    settings: RidgeSettings,
    dtype: np.dtype[np.floating],
) -> RidgeSolution:
    """Fit from the sums of the rows that train and of those held out, and the `kept` rows."""
    everything = Moments.merged([training, held])
    training_gram = _RemoteGram(cluster, kept, (TRAINING,), training)
    held_gram = _RemoteGram(cluster, kept, (HELD,), held)
    whole_gram = _RemoteGram(cluster, kept, (TRAINING, HELD), everything)
    (n_features, n_targets), alphas = everything.xy.shape, settings.alphas
    constant_error = held.constant_error(training)

    def gain(blocks: Array | None, mixing: Array) -> float:
        """How much these coefficients lower the held-out error of the targets Y @ mixing."""
        if blocks is None:
            return np.nan
        product = np.empty_like(blocks)
        held_gram.times(blocks, product)
        curvature = float(np.vdot(blocks, product))
        return held.gain(training, from_blocks(blocks, mixing.shape[1]), curvature, mixing)

    losses = np.full(len(alphas), np.nan)
    if len(alphas) > 1:
        directions = cross_validation.random_projection(n_targets, settings.seed)
        path = conjugate_gradients.Path(training_gram.system, to_blocks(training.xy @ directions))

        def score(alpha: float, rising: bool) -> float:
            blocks = path.at(alpha, MAX_STEPS_PAST_THE_BEST if rising else MAX_STEPS)
            return constant_error - gain(blocks, directions)

        losses = (cross_validation.score_alpha_path(alphas, score) + held.unexplained) / held.weight
        advance("Choosing alpha", len(alphas), len(alphas))
    alpha = cross_validation.best_alpha(alphas, losses)

    coef = np.empty((n_targets, n_features), dtype)
    error, converged = constant_error + held.unexplained, True
    width = WIDTH * max(VALUES_IN_A_STEP // (WIDTH * n_features), 1)
    scored = bool(training.n_rows and held.n_rows)
    for targets in target_slices(n_targets, width):

        def report(share: float, targets: slice = targets) -> None:
            done = targets.start + share * (targets.stop - targets.start)
            advance("Fitting ridge", math.floor(done), n_targets)

        report(0)
        rough = None
        if scored:
            system, b = training_gram.system, to_blocks(training.xy[:, targets])
            if settings.proven:
                rough = conjugate_gradients.estimate(system, b, alpha, MAX_STEPS)
            else:
                rough = solve_until_flat(system, b, alpha, MAX_STEPS, None, report).coef
            error -= gain(rough, np.eye(n_targets)[:, targets])
            del b
        system, b = whole_gram.system, to_blocks(everything.xy[:, targets])
        if settings.proven:
            solved = conjugate_gradients.solve(
                system, b, alpha, proven=True, limit=MAX_STEPS, report=report
            )
        else:
            solved = solve_until_flat(system, b, alpha, MAX_STEPS, rough, lambda _: report(0.95))
        coef[targets] = from_blocks(solved.coef, targets.stop - targets.start).T
        converged = converged and solved.converged
        del solved, b  # Room for the next batch.
        report(1)
    intercept = everything.y_mean - np.einsum("ij,j->i", coef, everything.x_mean)
    loss = float(np.maximum(error, 0)) / held.weight if scored else np.nan
    return RidgeSolution(
        coef,
        intercept,
        alpha,
        losses,
        loss,
        cross_validation.convergence_problem(alphas, losses, converged),
    )
