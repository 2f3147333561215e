"""Label spreading (Zhou et al. 2004) over a graph of labelled and unlabelled rows."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense, stacked
from pretextlab.heads.base import Examples
from pretextlab.heads.distances import Metric, nearest_rows, scaled_for
from pretextlab.heads.matrices import batches, sparse_rows
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.seeds import generator
from pretextlab.store.state import State

# With more classes, estimates below an even share are dropped: they would fill the memory.
MANY_CLASSES = 100


class LabelSpreadingHead(WeightedHead):
    """Labels spread to the unlabelled rows, and a new row takes the mean of its neighbours.

    The model holds the labelled rows and the sampled ones.
    """

    sees_unlabelled: ClassVar[bool] = True

    kind: Literal["label_spreading"] = "label_spreading"
    k: int = Field(default=7, ge=1)
    """Each row is joined to this many nearest rows, and they to it."""
    metric: Metric = "euclidean"
    """How distance is measured."""
    alpha: float = Field(default=0.9, gt=0, lt=1)
    """The share that a row takes from its neighbours in a step. scikit-learn's default is 0.2."""
    steps: int = Field(default=30, ge=1)
    """How many times the labels spread."""
    max_rows: int = Field(default=5000, ge=0)
    """At most this many unlabelled rows are sampled. Time grows with its square."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        rows = scaled_for(self._rows(examples), self.metric)
        count, labelled = rows.shape[0], len(targets.values)
        # With few rows for each class, fewer neighbours keep the classes from all being joined.
        classes = targets.n_classes or 1
        k = max(1, min(self.k, count // classes - 1))
        graph = self.alpha * _normalised_graph(rows, k)
        weights = targets.row_weights()
        placed = sparse.diags_array(weights, shape=(count, labelled))
        sources = sparse.csc_array(placed @ targets.matrix())
        mass = self._spread(graph, placed @ np.ones((labelled, 1)))
        # No label reaches a piece of the graph that holds none. Its rows are left out.
        reached = np.flatnonzero(mass)
        blocks = []
        for columns in batches(sources.shape[1], count):
            block = self._spread(graph, dense(sources[:, columns]))[reached] / mass[reached]
            if classes > MANY_CLASSES:
                block[block < 0.9 / classes] = 0
            blocks.append(sparse.csr_array(block))
        arrays = {"rows": rows[reached], "estimates": sparse.hstack(blocks, format="csr")}
        return State(arrays=arrays, settings={"k": min(k, len(reached))})

    def _rows(self, examples: Examples) -> Matrix:
        """The rows of the graph: the labelled ones, and then a sample of the others."""
        others = examples.unlabelled
        if others is None:
            return examples.features
        order = generator(examples.seed, "label spreading").permutation(others.shape[0])
        both = [examples.features, others[np.sort(order[: self.max_rows])]]
        return stacked(both)

    def _spread(self, graph: Matrix, sources: Array) -> Array:
        """Spread the labels `sources` (rows, outputs) over the graph, keeping their shape."""
        spread, kept = sources, (1 - self.alpha) * sources
        for _ in range(self.steps):
            spread = graph @ spread + kept
        return spread

    def _predict(self, state: State, features: Matrix) -> Array:
        kept, k = state.arrays["rows"], state.settings["k"]
        _, positions = nearest_rows(kept, scaled_for(features, self.metric), k)
        means = sparse_rows(positions, np.full(positions.shape, 1 / k), kept.shape[0])
        scores = dense(means @ state.arrays["estimates"])
        return scores / scores.sum(axis=1, keepdims=True) if "classes" in state.arrays else scores


def _normalised_graph(rows: Matrix, k: int) -> Matrix:
    """D^(-1/2) W D^(-1/2), where W joins rows of which one is among the other's k nearest."""
    if rows.shape[0] == 1:
        return sparse.csr_array((1, 1))
    _, positions = nearest_rows(rows, None, k)
    joined = sparse_rows(positions, np.ones(positions.shape), len(positions))
    joined = joined.maximum(joined.T)
    scale = sparse.diags_array(1 / np.sqrt(joined.sum(axis=1)))
    return scale @ joined @ scale
