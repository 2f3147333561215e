"""A linear psi, by ridge regression from X1 to X2."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.pooling import distinct_rows, most_directions
from pretextlab.encoders.pretext.learners.base import Learner, PretextTask
from pretextlab.encoders.pretext.learners.task import views_of
from pretextlab.encoders.pretext.pairing.base import AveragedPairs
from pretextlab.encoders.pretext.pairing.within_class import ClassPairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.encoders.projection import Projection
from pretextlab.encoders.svd import leading_axes
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS, alpha_at_edge
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers import auto
from pretextlab.sources.blocks import block_rows_for_width
from pretextlab.sources.dataset import GROUP, MAX_BYTES_IN_MEMORY, MAX_ROWS_IN_MEMORY, Dataset
from pretextlab.store.state import State

if TYPE_CHECKING:
    from pretextlab.ridge.solvers.cross_validation import RidgeSolution


class Ridge(Learner):
    """Linear ridge regression from X1 to X2, on Dask."""

    version = 3

    kind: Literal["ridge"] = "ridge"
    alphas: list[Annotated[float, Field(gt=0)]] | None = Field(default=None, min_length=1)
    """The penalties to choose from, on the summed squared error. By default `PretextRidge`'s."""
    selection: Literal["holdout", "loo"] = "holdout"
    """Choose alpha on held-out source rows, or by exact leave-one-out."""
    out_of_core: bool | None = None
    """Whether the Dask workers read the rows block by block, so that no process holds them all.
    By default past 200,000 rows or 4 GB of pixels, and for neighbour pairs past 50,000 rows."""
    pooled: bool = False
    """Whether the weights are cut to one direction for five distinct rows. At full rank, those of
    a small set span its rows."""

    def memory(self, sizes: Sizes) -> MemoryNeed:
        x1, x2 = sizes.inputs
        rows, row = sizes.rows, x1.row_bytes + x2.row_bytes
        shape = auto.Shape(rows, max(x1.columns, 1), x2.columns, round(rows * x1.entries))
        if self.selection == "loo":
            remedy = "set learner.selection to holdout"
            return MemoryNeed(rows * row + auto.bytes_needed("loo", shape), remedy)
        large = rows > MAX_ROWS_IN_MEMORY or rows * sizes.row_bytes > MAX_BYTES_IN_MEMORY
        paired_in_blocks = sizes.paired and sizes.rows_at_once < rows
        if not (large or paired_in_blocks if self.out_of_core is None else self.out_of_core):
            solving = auto.bytes_to_solve(shape, sizes.memory_limit)
            return MemoryNeed(rows * row + max(solving, rows * row))
        at_once = min(rows, block_rows_for_width(x1.entries + x2.columns))
        reading = 3 * (sizes.rows_at_once if paired_in_blocks else at_once) * row
        if x1.is_sparse:
            solving = auto.bytes_needed("partitions", shape)
            return MemoryNeed(reading + solving, shared=auto.rows_kept(shape))
        solving = min(auto.bytes_needed(solver, shape) for solver in ("sums", "blocked_dual"))
        return MemoryNeed(reading + solving)

    def fit(self, task: PretextTask) -> State:
        alphas = np.array(self.alphas or DEFAULT_ALPHAS, np.float64)
        # Mean partners are themselves estimates, so the coefficients' last digits buy nothing.
        proven = not isinstance(task.pairs, AveragedPairs)
        settings = RidgeSettings(alphas, task.seed, self.selection, proven=proven)
        if self._reads_blocks(task):
            return _state(_fit_blocks(task, settings), alphas)
        x1, x2 = views_of(task, np.arange(task.dataset.count("train")))
        state = _state(_fit_matrices(task, x1, x2, settings), alphas)
        return replace(state, arrays=_of_low_rank(x1, **state.arrays)) if self.pooled else state

    def restore(self, state: State, view: FittedView) -> Transform:
        project, intercept = Projection(state.arrays["weights"]), state.arrays["intercept"]
        return lambda rows: np.asarray(project(view.visible(rows)) + intercept, np.float32)

    def _reads_blocks(self, task: PretextTask) -> bool:
        if task.pairs is None or isinstance(task.pairs, ClassPairs):
            return task.dataset.is_large() if self.out_of_core is None else self.out_of_core
        # Any other pairs can be read in blocks only if they were found within blocks.
        return bool(task.in_blocks) and self.out_of_core is not False and self.selection != "loo"


def _fit_matrices(
    task: PretextTask, x1: Matrix, x2: Array, settings: RidgeSettings
) -> "RidgeSolution":
    with importing:
        from pretextlab.ridge.fitting import fit_pairs, fit_rows

    groups, client = _group_codes(task.dataset), task.backend.driver_client()
    if task.pairs is None:
        return fit_rows(x1, x2, settings, groups=groups, client=client)
    if isinstance(task.pairs, AveragedPairs):
        return fit_rows(x1, task.pairs.targets(x2), settings, groups=groups, client=client)
    return fit_pairs(x1, x2, *task.pairs.indices(), settings, groups=groups, client=client)


def _fit_blocks(task: PretextTask, settings: RidgeSettings) -> "RidgeSolution":
    with importing:
        from pretextlab.encoders.pretext.learners.ridge_blocks import ridge_blocks
        from pretextlab.ridge.distributed.blocks import fit_blocks

    if settings.selection == "loo":
        raise InputError(
            "Leave-one-out needs all rows in memory. Set learner.selection to holdout, "
            "or learner.out_of_core to false."
        )
    blocks, shape = ridge_blocks(task)
    with task.backend.dask_client() as client:
        return fit_blocks(client, blocks, shape, settings)


def _state(fit: "RidgeSolution", alphas: Array) -> State:
    """The warnings are stored with the result, so that a run from the cache shows them too."""
    warnings = []
    if fit.not_converged:
        warnings.append(
            "A ridge solve did not converge, so psi may be off. Use larger learner.alphas."
        )
    elif at_edge := alpha_at_edge(fit.alpha, alphas, "learner.alphas"):
        warnings.append(at_edge)
    facts: dict[str, float | str] = {"alpha": fit.alpha, "solver": fit.solver}
    if np.isfinite(fit.holdout_loss):
        facts["pretext_loss"] = float(fit.holdout_loss)
    arrays = {"weights": np.ascontiguousarray(fit.coef.T), "intercept": fit.intercept}
    return State(arrays=arrays, facts=facts, warnings=warnings)


def _of_low_rank(x1: Matrix, weights: Array, intercept: Array) -> dict[str, Array]:
    """Keep the directions in which psi of the distinct rows varies most, and the same mean."""
    x1 = x1[distinct_rows(x1)]
    if (rank := most_directions(x1.shape[0])) < min(weights.shape):
        predicted = Projection(weights)(x1)
        mean = predicted.mean(axis=0, dtype=np.float64)
        axes = leading_axes(predicted, mean, rank, seed=0)[0]
        weights = np.ascontiguousarray(weights @ axes @ axes.T)
        intercept = (intercept + mean - mean @ axes @ axes.T).astype(weights.dtype)
    return {"weights": weights, "intercept": intercept}


def _group_codes(dataset: Dataset) -> Array | None:
    """Number each training row's group, (n,). A row without a group is a group of its own."""
    if GROUP not in dataset.schema.names:
        return None
    rows = dataset.read("train", [GROUP])
    codes = rows[GROUP].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
