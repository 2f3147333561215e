"""Ridge on the Nystroem features of any number of rows, from one pass of sums."""

from collections.abc import Sequence

import numpy as np

from pretextlab.ridge.kernel_ridge import KERNEL_BATCH_ROWS, KernelFit, KernelModel
from pretextlab.ridge.nystroem import RbfKernel
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers.cross_validation import first_fold
from pretextlab.ridge.solvers.moments import Moments
from pretextlab.ridge.solvers.normal_equations import fit_from_sums

# The kernel's columns are summed, and whitened afterwards, which takes a third of the time.
# Whitening would magnify the sums' rounding along directions weaker than this.
SMALLEST_EIGENVALUE = 1e-7


def kernel_sums(kernel: RbfKernel, seed: int, problem: Problem) -> list[Moments]:
    """Sum the kernel's columns over the rows that train, and over the fifth that is held out."""
    sums = [Moments(kernel.landmarks.shape[0], problem.Y.shape[1], gram=True) for _ in range(2)]
    for start in range(0, len(problem.Y), KERNEL_BATCH_ROWS):
        X, *rest = (column[start : start + KERNEL_BATCH_ROWS] for column in vars(problem).values())
        batch = Problem(kernel(X), *rest)
        held = first_fold(batch.groups, seed)
        sums[0].add(batch, ~held)
        sums[1].add(batch, held)
    return sums


def fit_from_kernel_sums(
    kernel: RbfKernel, sums: Sequence[Moments], alphas: Sequence[float], seed: int
) -> KernelFit:
    """Fit from the sums of the kernel's columns, which are overwritten.

    `sums[0]` covers the rows that always train. Each further one covers a fold that scores alpha.
    """
    basis = kernel.nystroem_basis(SMALLEST_EIGENVALUE)
    folds = [fold for fold in sums if fold.n_rows]
    for fold in folds:
        fold.x_mean = fold.x_mean @ basis
        fold.xy = basis.T @ fold.xy
        fold.xx = basis.T @ fold.xx @ basis
    fit = fit_from_sums(folds, np.array(alphas), seed, None, np.dtype(np.float64))
    model = KernelModel(kernel, basis @ fit.coef.T, fit.intercept)
    return KernelFit(model, fit.alpha, fit.holdout_loss)
