"""psi by nearest-neighbour regression among means of rows, so that the model holds no row."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.microaggregation import pooling_matrix
from pretextlab.encoders.pretext.learners.nearest import NearestLearner
from pretextlab.encoders.pretext.learners.task import read_problem
from pretextlab.neighbours.search import MISSING, Metric, nearest
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.store.state import State

# From the nearest mean to the first that is left out, a weight falls by e to this power.
_DECAY = 3.0


class NearestMeans(NearestLearner):
    """As `nearest`, among means of five distinct rows. The model holds those means and no row."""

    points_name = "means"

    kind: Literal["nearest_means"] = "nearest_means"
    k: int = Field(default=12, ge=1, le=1000)
    """How many means to average over. The nearer ones count for more."""
    metric: Metric = "cosine"
    """How near two rows' X1 are."""
    max_rows: int = Field(default=50_000, ge=10)
    """The means are of at most this many training rows."""

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return self._memory(sizes, self.max_rows)

    def fit(self, task: PretextTask) -> State:
        blocks, count = task.blocks, task.dataset.count("train")
        used = replace(blocks, count=min(blocks.count, -(-self.max_rows * blocks.count // count)))

        def examples(block: PretextTask) -> tuple[Matrix, Array]:
            problem = read_problem(block, self.max_rows // used.count)
            return problem.X, problem.Y

        X1, X2 = map(stacked, zip(*used.map(examples, "Sampling rows"), strict=True))
        pooling = pooling_matrix(X1, self.metric)
        return self._state(pooling @ X1, pooling @ X2)

    def _shares(self, points: Matrix, queries: Matrix) -> Matrix:
        # The weights fall to 0 at the first mean that is left out, so rounding decides nothing.
        found = nearest(points, self.k + 1, self.metric, queries)
        present = found.rows != MISSING
        squared = np.where(present, found.distances, 0) ** (1 if self.metric == "cosine" else 2)
        first, last = squared[:, :1], squared.max(axis=1, keepdims=True)
        # With the margin, a lone mean and means that tie keep a weight.
        places = (squared - first).clip(0) / (last - first + 1e-4 * last + 1e-12)
        weights = present * (np.exp(_DECAY * (1 - places)) - 1)
        query, place = np.nonzero(weights)
        shares = weights[query, place] / weights.sum(axis=1)[query]
        entries = shares.astype(np.float32), (query, found.rows[query, place])
        return sparse.csr_array(entries, shape=(queries.shape[0], points.shape[0]))
