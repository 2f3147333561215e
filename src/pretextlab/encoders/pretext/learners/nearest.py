"""psi by nearest-neighbour regression: the mean target of the nearest training rows."""

import operator
from abc import abstractmethod
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.base import Transform
from pretextlab.encoders.pretext.learners.base import (
    FEWER_ROWS,
    Learner,
    PretextTask,
    bytes_per_example,
)
from pretextlab.encoders.pretext.learners.task import read_problem, sample_x1
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.neighbours.search import MISSING, Metric, nearest
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.store.state import State

# Rows this little beyond the k-th fade out, so that ties count alike and rounding decides nothing.
_FADE = 0.01
_SEARCHED_FOR_TIES = 4


class NearestLearner(Learner):
    """psi is a weighted mean of the targets of the stored points that are nearest to X1."""

    points_name: ClassVar[str]
    """The name under which the state holds the points."""

    def restore(self, state: State, view: FittedView) -> Transform:
        arrays = state.arrays

        def transform(rows: pa.Table) -> Array:
            # A row with no neighbour, such as an empty text, gets the mean of all.
            shares = self._shares(arrays[self.points_name], view.visible(rows))
            return np.asarray(shares @ arrays["offsets"] + arrays["centre"], np.float32)

        return transform

    @abstractmethod
    def _shares(self, points: Matrix, queries: Matrix) -> Matrix:
        """Return the weight of each point for each query, as a sparse (queries, points) matrix."""

    def _state(self, points: Matrix, targets: Array) -> State:
        centre = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
        offsets = np.asarray(targets - centre, np.float32)
        return State(arrays={self.points_name: points, "offsets": offsets, "centre": centre})

    def _memory(self, sizes: Sizes, max_rows: int) -> MemoryNeed:
        held = sizes.rows if sizes.rows <= max_rows else max_rows + sizes.rows_at_once
        return MemoryNeed(held * bytes_per_example(sizes), FEWER_ROWS)


class Nearest(NearestLearner):
    """The mean X2 of the partners of the nearest training rows. The model holds those rows' X1."""

    points_name = "rows"

    kind: Literal["nearest"] = "nearest"
    k: int = Field(default=10, ge=1, le=1000)
    """How many training rows to average over. Rows that tie with the last one count too."""
    metric: Metric = "cosine"
    """How near two rows' X1 are."""
    max_rows: int = Field(default=50_000, ge=10)
    """The most rows that are kept. Each of the others adds its target to the nearest kept row's."""

    @property
    def keeps_rows(self) -> bool:
        return True

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return self._memory(sizes, self.max_rows)

    def fit(self, task: PretextTask) -> State:
        if task.dataset.count("train") <= self.max_rows:
            rows, means, _ = task.examples()
        else:
            rows = sample_x1(task, self.max_rows)
            sums = task.blocks.merged(partial(self._sums, rows), operator.iadd, "Pooling targets")
            filled = np.flatnonzero(sums[:, -1])
            rows, means = rows[filled], sums[filled, :-1] / sums[filled, -1:]
        return self._state(rows, means)

    def _sums(self, kept: Matrix, block: PretextTask) -> Array:
        """Sum the targets of the rows nearest to each kept row, and count them: (kept, d2 + 1)."""
        problem = read_problem(block)
        found = nearest(kept, 1, self.metric, problem.X, exact=False).rows[:, 0]
        present = np.flatnonzero(found != MISSING)
        entries = problem.weights[present].astype(np.float32), (found[present], present)
        cells = sparse.csr_array(entries, shape=(kept.shape[0], len(found)))
        return np.column_stack([cells @ problem.Y, cells.sum(axis=1)])

    def _shares(self, points: Matrix, queries: Matrix) -> Matrix:
        found = nearest(points, _SEARCHED_FOR_TIES * self.k, self.metric, queries)
        present = found.rows != MISSING
        distances = np.where(present, found.distances, 0)
        last = distances[:, : self.k].max(axis=1, keepdims=True)
        weights = present * (1 - (distances - last) / (_FADE * last + 1e-6)).clip(0, 1)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        query, place = np.nonzero(weights)
        entries = weights[query, place].astype(np.float32), (query, found.rows[query, place])
        return sparse.csr_array(entries, shape=(queries.shape[0], points.shape[0]))
