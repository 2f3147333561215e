"""psi by ridge with a Gaussian kernel: exact, or on Nystroem features."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from pretextlab.arrays import Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.pretext.learners.base import (
    FEWER_ROWS,
    Learner,
    PretextTask,
    bytes_per_example,
)
from pretextlab.encoders.pretext.learners.microaggregation import pooling_matrix
from pretextlab.encoders.pretext.learners.task import (
    read_for_least_squares,
    read_problem,
    sample_x1,
    sampling_warnings,
)
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.ridge.alpha_grid import alpha_at_edge
from pretextlab.ridge.collapse import CollapsedPairs, collapse
from pretextlab.ridge.kernel_ridge import (
    KERNEL_ALPHAS,
    KERNEL_BATCH_ROWS,
    KernelFit,
    KernelModel,
    fit_exact_ridge,
    fit_nystroem_ridge,
)
from pretextlab.ridge.nystroem import BANDWIDTH_ROWS, RbfKernel, fit_kernel, median_gamma
from pretextlab.seeds import generator
from pretextlab.sources.repeats import POOL
from pretextlab.store.state import State

# Leave-one-out holds the features of all rows. More rows are summed, a batch at a time.
MOST_LEFT_OUT_ROWS = 20_000
# Of fits that predict about equally well, the smoothest leaves a head the least noise to fit.
SLACK = 1.0
# One more than a pool, since some rows end in no mean.
ROWS_PER_POOLED_LANDMARK = POOL + 1


class _KernelLearner(Learner):
    bandwidth: PositiveFloat = 0.7
    """The kernel's width, in median distances between rows."""
    alphas: list[PositiveFloat] = Field(list(KERNEL_ALPHAS), min_length=1)
    """Penalties on the summed squared error. The largest near the best held-out loss is taken."""

    def restore(self, state: State, view: FittedView) -> Transform:
        model = KernelModel.from_arrays(state.arrays)
        return lambda rows: model.predict(view.visible(rows))

    def _fit_in_memory(self, task: PretextTask, max_rows: int) -> State:
        sample = read_for_least_squares(task, max_rows)
        # Pairs that share a source row are one weighted row, and so are left out together.
        pairs = collapse(sample.counts, sample.X2.astype(np.float64))
        fit = self._solve(sample.X1, pairs, task.seed)
        scatter = float(pairs.scatter.sum() / pairs.counts.sum())
        return self._state(replace(fit, loss=fit.loss + scatter), sample.warnings)

    @abstractmethod
    def _solve(self, X1: Matrix, pairs: CollapsedPairs, seed: int) -> KernelFit:
        """Fit X1 (n, d1) to the mean X2 of each row's partners, choosing alpha by leave-one-out."""

    def _state(self, fit: KernelFit, warnings: list[str]) -> State:
        facts: dict[str, float | str] = {"alpha": fit.alpha, "gamma": fit.model.kernel.gamma}
        if np.isfinite(fit.loss):
            facts["pretext_loss"] = fit.loss
        if at_edge := alpha_at_edge(fit.alpha, self.alphas, "learner.alphas"):
            warnings = [*warnings, at_edge]
        return State(arrays=fit.model.arrays(), facts=facts, warnings=warnings)


class Rbf(_KernelLearner):
    """Ridge on Nystroem features of a Gaussian kernel."""

    kind: Literal["rbf"] = "rbf"
    landmarks: int = Field(default=1000, ge=1)
    """How many points the features are built on."""
    pooled: bool = False
    """Whether each landmark is the mean of five distinct rows. If not, the model holds rows."""
    max_rows: int | None = Field(default=None, ge=10)
    """A larger training set is sampled down to this many rows. By default all rows are used."""

    @property
    def keeps_rows(self) -> bool:
        return not self.pooled

    def memory(self, sizes: Sizes) -> MemoryNeed:
        rows = min(sizes.rows, self.max_rows or sizes.rows)
        landmarks = min(self.landmarks, rows)
        at_once = rows if rows <= MOST_LEFT_OUT_ROWS else KERNEL_BATCH_ROWS
        kernel = 8 * landmarks * (3 * at_once + 4 * landmarks + 3 * sizes.inputs[1].columns)
        examples = min(sizes.rows_at_once, rows) * bytes_per_example(sizes)
        return MemoryNeed(examples + kernel, "lower learner.landmarks")

    def fit(self, task: PretextTask) -> State:
        count = task.dataset.count("train")
        used = min(self.max_rows or count, count)
        if used <= MOST_LEFT_OUT_ROWS:
            return self._fit_in_memory(task, self.max_rows or count)
        return self._state(self._fit_from_sums(task, used), sampling_warnings(used, count))

    def _solve(self, X1: Matrix, pairs: CollapsedPairs, seed: int) -> KernelFit:
        return fit_nystroem_ridge(
            self._kernel(X1, seed), X1, pairs.means, pairs.counts, alphas=self.alphas, slack=SLACK
        )

    def _fit_from_sums(self, task: PretextTask, n_rows: int) -> KernelFit:
        """Fit `n_rows` of the rows block by block, choosing alpha on a held-out fifth."""
        with importing:
            from pretextlab.ridge.kernel_sums import fit_from_kernel_sums, kernel_sums
            from pretextlab.ridge.solvers.moments import merge_folds

        per_landmark = ROWS_PER_POOLED_LANDMARK if self.pooled else 2
        sample = sample_x1(task, per_landmark * max(self.landmarks, BANDWIDTH_ROWS))
        kernel, problems = self._kernel(sample, task.seed), task.blocks.through(read_problem)
        if n_rows < task.dataset.count("train"):
            problems = Blocks.whole(read_problem(task, n_rows))
        of_block = partial(kernel_sums, kernel, task.seed)
        sums = problems.merged(of_block, merge_folds, "Summing kernel features")
        return fit_from_kernel_sums(kernel, sums, self.alphas, task.seed)

    def _kernel(self, X1: Matrix, seed: int) -> RbfKernel:
        rng = generator(seed, "landmarks")
        if not self.pooled:
            return fit_kernel(X1, self.landmarks, rng, self.bandwidth)
        order = rng.permutation(X1.shape[0])
        rows = X1[order[: ROWS_PER_POOLED_LANDMARK * self.landmarks]]
        means = pooling_matrix(rows) @ rows
        chosen = np.sort(rng.permutation(means.shape[0])[: self.landmarks])
        gamma = median_gamma(X1[order[:BANDWIDTH_ROWS]], self.bandwidth)
        return RbfKernel(means[chosen].astype(np.float64), gamma)


class KernelRidge(_KernelLearner):
    """Exact ridge with a Gaussian kernel. The model holds the rows. Time grows as their cube."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    max_rows: int = Field(default=4000, ge=10)
    """A larger training set is sampled down to this many rows."""

    @property
    def keeps_rows(self) -> bool:
        return True

    def memory(self, sizes: Sizes) -> MemoryNeed:
        rows = min(sizes.rows, self.max_rows)
        kernel = 8 * rows * (4 * rows + 3 * sizes.inputs[1].columns)
        return MemoryNeed(rows * bytes_per_example(sizes) + kernel, FEWER_ROWS)

    def fit(self, task: PretextTask) -> State:
        return self._fit_in_memory(task, self.max_rows)

    def _solve(self, X1: Matrix, pairs: CollapsedPairs, seed: int) -> KernelFit:
        kernel = fit_kernel(X1, X1.shape[0], generator(seed, "landmarks"), self.bandwidth)
        return fit_exact_ridge(kernel, pairs.means, pairs.counts, alphas=self.alphas, slack=SLACK)
