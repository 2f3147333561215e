"""A linear psi, by ridge regression from X1 to X2."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.pooling import distinct_rows, most_directions
from pretextlab.encoders.pretext.learners.base import Learned, Learner, PretextTask
from pretextlab.encoders.pretext.learners.pretext_sample import read_problem, views_of
from pretextlab.encoders.pretext.pairing.base import AveragedPairs
from pretextlab.encoders.pretext.pairing.within_class import ClassPairs
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.encoders.projection import Projection
from pretextlab.encoders.svd import leading_axes
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS, AlphaAtEdgeWarning, alpha_at_edge
from pretextlab.sources.dataset import GROUP, Dataset
from pretextlab.store.state import State


@dataclass(frozen=True)
class LinearPsi:
    weights: Array  # (d1, d2)
    intercept: Array  # (d2,)

    def embed(self, view: FittedView, rows: pa.Table) -> Array:
        return np.asarray(self._projection(view.visible(rows)) + self.intercept, np.float32)

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.weights)

    def state(self) -> State:
        return State(arrays={"weights": self.weights, "intercept": self.intercept})

    @classmethod
    def from_state(cls, state: State) -> "LinearPsi":
        return cls(**state.arrays)


class Ridge(Learner):
    """Linear ridge regression from X1 to X2, on Dask."""

    kind: Literal["ridge"] = "ridge"
    alphas: list[Annotated[float, Field(gt=0)]] | None = Field(default=None, min_length=1)
    """The penalties to choose from, on the summed squared error. By default `PretextRidge`'s."""
    selection: Literal["holdout", "loo"] = "holdout"
    """Choose alpha on held-out source rows, or by exact leave-one-out."""
    out_of_core: bool | None = None
    """Leave the rows on the Dask workers. By default, past 200,000 rows or 4 GB of pixels."""
    pooled: bool = False
    """Whether the weights are cut to one direction for five distinct rows. At full rank, those of
    a small set span its rows."""

    def fit(self, task: PretextTask) -> State:
        if (
            task.in_blocks
            and task.pairs
            and self.out_of_core is not False
            and self.selection != "loo"
        ):
            return learn_ridge_on_blocks(self, task).state()
        on_workers = task.dataset.is_large() if self.out_of_core is None else self.out_of_core
        # The workers can pair a row with itself or within its class, and in no other way.
        on_workers &= task.pairs is None or isinstance(task.pairs, ClassPairs)
        return (learn_ridge_on_workers if on_workers else learn_ridge)(self, task).state()

    def restore(self, state: State, view: FittedView) -> Transform:
        return partial(LinearPsi.from_state(state).embed, view)


def learn_ridge(spec: Ridge, pretext: PretextTask) -> Learned:
    with importing:
        from pretextlab.ridge.estimator import PretextRidge

    x1, x2 = views_of(pretext, np.arange(pretext.dataset.count("train")))
    groups = _group_codes(pretext.dataset)
    ridge = PretextRidge(
        selection=spec.selection,
        client=pretext.backend.driver_client(),
        random_state=pretext.seed,
    )
    if spec.alphas:
        ridge.set_params(alphas=spec.alphas)
    if pretext.pairs is None:
        fit = partial(ridge.fit, x1, x2)
    elif isinstance(pretext.pairs, AveragedPairs):
        fit = partial(ridge.fit, x1, pretext.pairs.targets(x2))
    else:
        fit = partial(ridge.fit_pairs, x1, x2, *pretext.pairs.indices())
    learned = _learned(partial(fit, groups=groups))
    assert isinstance(learned.psi, LinearPsi)
    return replace(learned, psi=_of_low_rank(learned.psi, x1)) if spec.pooled else learned


def _of_low_rank(psi: LinearPsi, x1: Matrix) -> LinearPsi:
    """The directions in which the distinct rows' psi varies most, about the same mean."""
    x1 = x1[distinct_rows(x1)]
    if (rank := most_directions(x1.shape[0])) >= min(psi.weights.shape):
        return psi
    predicted = Projection(psi.weights)(x1)
    mean = predicted.mean(axis=0, dtype=np.float64)
    axes = leading_axes(predicted, mean, rank, seed=0)[0]
    weights = np.ascontiguousarray(psi.weights @ axes @ axes.T)
    return LinearPsi(weights, (psi.intercept + mean - mean @ axes @ axes.T).astype(weights.dtype))


def learn_ridge_on_workers(spec: Ridge, pretext: PretextTask) -> Learned:
    """The rows stay on the workers, which draw the pairs too."""
    with importing:
        from pretextlab.ridge.distributed.corpus.fit import fit_corpus

    if spec.selection == "loo":
        raise InputError(
            "Leave-one-out needs all rows in memory. Set learner.selection to holdout, "
            "or learner.out_of_core to false."
        )
    fit = partial(fit_corpus, alphas=spec.alphas or DEFAULT_ALPHAS, seed=pretext.seed)
    if isinstance(pretext.pairs, ClassPairs):
        fit = partial(fit, given=pretext.pairs.given, pairs=pretext.pairs.count)
    with pretext.backend.dask_client() as client:
        return _learned(lambda: fit(client, pretext.dataset, pretext.view))


def learn_ridge_on_blocks(spec: Ridge, pretext: PretextTask) -> Learned:
    """For pairs within blocks. Each block's rows stay on the worker that paired them."""
    with importing:
        from pretextlab.ridge.distributed.blocks import fit_blocks

    alphas, count = spec.alphas or DEFAULT_ALPHAS, pretext.dataset.count("train")
    example, problems = views_of(pretext, np.arange(256)), pretext.blocks.through(read_problem)
    with pretext.backend.dask_client() as client:
        return _learned(lambda: fit_blocks(client, problems, example, count, alphas, pretext.seed))


def _group_codes(dataset: Dataset) -> Array | None:
    """A row without a group is a group of its own."""
    if GROUP not in dataset.schema.names:
        return None
    rows = dataset.read("train", [GROUP])
    codes = rows[GROUP].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _learned(fit: Callable[[], Any]) -> Learned:
    # The warning is stored with the result, so that a cached run shows it too.
    warnings.filterwarnings("ignore", category=AlphaAtEdgeWarning, module="pretextlab")
    ridge = fit()
    notes = []
    if not ridge.converged_:
        notes.append(
            "A ridge solve did not converge, so psi may be off. Use larger learner.alphas."
        )
    elif at_edge := alpha_at_edge(ridge.alpha_, ridge.alphas, "learner.alphas"):
        notes.append(at_edge)
    facts: dict[str, float | str] = {"alpha": float(ridge.alpha_), "solver": str(ridge.solver_)}
    loss = ridge.holdout_loss_
    if loss is not None and np.isfinite(loss):
        facts["pretext_loss"] = float(loss)
    weights = np.ascontiguousarray(np.atleast_2d(ridge.coef_).T)
    return Learned(LinearPsi(weights, np.atleast_1d(ridge.intercept_)), facts, notes)
