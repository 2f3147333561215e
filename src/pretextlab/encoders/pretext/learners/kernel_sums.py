"""Ridge on Nystroem features of any number of rows, from one pass of sums."""

from dataclasses import replace
from functools import partial

import numpy as np

from pretextlab.arrays import Array
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.pretext_sample import (
    read_problem,
    sample_x1,
    sampling_warnings,
)
from pretextlab.encoders.pretext.learners.rbf_features import (
    BANDWIDTH_ROWS,
    ROWS_A_POOLED_LANDMARK,
    RbfKernel,
    fit_kernel,
)
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers.cross_validation import RidgeSolution, first_fold
from pretextlab.ridge.solvers.moments import Moments
from pretextlab.ridge.solvers.normal_equations import fit_from_sums
from pretextlab.seeds import generator

BATCH_ROWS = 4096
# The kernel's columns are summed, and whitened afterwards, which takes a third of the time.
# Whitening would magnify the sums' rounding along directions weaker than this.
SMALLEST_EIGENVALUE = 1e-7


def fit_rbf_from_sums(
    pretext: PretextTask,
    *,
    landmarks: int,
    pooled: bool,
    bandwidth: float,
    alphas: list[float],
    max_rows: int | None,
) -> tuple[RbfKernel, RidgeSolution, list[str]]:
    """The kernel, a fit on its columns with alpha chosen on a held-out fifth, and any warning."""
    count, seed = pretext.dataset.count("train"), pretext.seed
    sample = sample_x1(
        pretext, (ROWS_A_POOLED_LANDMARK if pooled else 2) * max(landmarks, BANDWIDTH_ROWS)
    )
    kernel = fit_kernel(sample, landmarks, generator(seed, "landmarks"), bandwidth, pooled=pooled)
    problems, used = pretext.blocks.through(read_problem), min(max_rows or count, count)
    if used < count:
        problems = Blocks.whole(read_problem(pretext, used))
    sums = problems.merged(partial(_sums, kernel, seed), _merged, "Summing kernel features")
    basis = kernel.nystroem_basis(SMALLEST_EIGENVALUE)
    whitened = [_whitened(fold, basis) for fold in sums if fold.n_rows]
    fit = fit_from_sums(whitened, np.array(alphas), seed, None, np.dtype(np.float64))
    return kernel, replace(fit, coef=fit.coef @ basis.T), sampling_warnings(used, count)


def _sums(kernel: RbfKernel, seed: int, problem: Problem) -> list[Moments]:
    """Of the rows that train, and of those that are held out."""
    sums = [Moments(kernel.landmarks.shape[0], problem.Y.shape[1], gram=True) for _ in range(2)]
    for start in range(0, len(problem.Y), BATCH_ROWS):
        X, *rest = (column[start : start + BATCH_ROWS] for column in vars(problem).values())
        batch = Problem(kernel(X), *rest)
        held = first_fold(batch.groups, seed)
        sums[0].add(batch, ~held)
        sums[1].add(batch, held)
    return sums


def _merged(total: list[Moments], more: list[Moments]) -> list[Moments]:
    return list(map(Moments.merged, zip(total, more, strict=True)))


def _whitened(sums: Moments, basis: Array) -> Moments:
    sums.x_mean, sums.xy, sums.xx = (
        sums.x_mean @ basis,
        basis.T @ sums.xy,
        basis.T @ sums.xx @ basis,
    )
    return sums
