"""A short random walk from each row to its partner."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.neighbours.graph import Graph


@dataclass(frozen=True)
class Walk:
    """At most `steps` steps on the graph; before each, the walk ends with the chance `stop`.

    The partner is any row of the last node. With no steps, it is the row itself.
    """

    graph: Graph
    steps: int
    stop: float = 0.0

    def expected(self, values: Array) -> Array:
        """Average `values` (rows, d) exactly over each row's partners: (rows, d) in float32."""
        if self.steps == 0:
            return np.asarray(values, np.float32)
        with importing:
            from pretextlab.ridge.kernels.linear_map import iterated

        onward = self.graph.transitions() * np.float32(1 - self.stop)
        return iterated(onward, self._members() @ values, self.stop, self.steps)[self.graph.nodes]

    def draw(self, rows: Array, random: np.random.Generator) -> Array:
        """Draw a partner for each of `rows` (pairs,), which may repeat."""
        if self.steps == 0:
            return rows.copy()
        step = _Sampler(self.graph.transitions())
        at, walking = self.graph.nodes[rows], np.arange(len(rows))
        for _ in range(self.steps):
            walking = walking[random.random(len(walking)) >= self.stop]
            at[walking] = step.draw(at[walking], random)
        return _Sampler(self._members()).draw(at, random)

    def _members(self) -> Matrix:
        """Return the chance of each row given its node, as CSR (nodes, rows). All are equal."""
        nodes = self.graph.nodes
        chances = (1 / np.bincount(nodes)[nodes]).astype(np.float32)
        return sparse.csr_array((chances, (nodes, np.arange(len(nodes), dtype=nodes.dtype))))


class _Sampler:
    """Draws a column for given rows of a CSR matrix of chances."""

    def __init__(self, chances: Matrix) -> None:
        self._starts, self._columns = chances.indptr, chances.indices
        self._edges = np.concatenate([[0], np.cumsum(chances.data, dtype=np.float64)])

    def draw(self, rows: Array, random: np.random.Generator) -> Array:
        first, end = self._starts[rows], self._starts[rows + 1]
        points = random.uniform(self._edges[first], self._edges[end])
        entries = np.searchsorted(self._edges, points, "right") - 1
        return np.asarray(self._columns[np.minimum(entries, end - 1)])
