"""A map of the training rows that takes no label: means of five rows, and walks among them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.moments import total_variance
from pretextlab.encoders.pooling import distinct_rows
from pretextlab.encoders.pretext.learners.microaggregation import pooling_matrix
from pretextlab.heads.matrices import sparse_rows
from pretextlab.neighbours.search import MISSING, NearestRows, nearest
from pretextlab.seeds import sample_rows

# A map is made of at most so many rows, and keeps so many of them to measure others by.
MAPPED_ROWS, _PROBES = 10_000, 1000
# How many landmarks share a row, and to how many each is joined.
_SHARING, _JOINED = 5, 12
# The chance that a walk takes another step.
_ONWARD = 0.93
# A landmark's surroundings are where its walks end at least this often, beside at itself.
_SURROUNDING = 0.1


@dataclass(frozen=True)
class Landmarks:
    """m places where rows lie close together. Only `means` may go into a model."""

    means: Matrix
    """(m, d), each of five distinct rows."""
    visits: Array
    """(m, m), symmetric: how often a walk from one ends at another, over how often any does."""
    probes: Matrix
    """(p, d) a sample of the rows."""
    gaps: Array
    """(p,) how far each of those is from the nearest mean that it is no part of."""

    @classmethod
    def of(cls, rows: Matrix, seed: int) -> Self:
        """Map `rows` (n, d), which are dense or CSR."""
        rows = rows[sample_rows(rows.shape[0], MAPPED_ROWS, seed, "mapped rows")]
        rows = rows[distinct_rows(rows)].astype(np.float32)
        pooling = pooling_matrix(rows)
        means, probes = pooling @ rows, sample_rows(rows.shape[0], _PROBES, seed, "probes")
        found = nearest(means, 2, "euclidean", rows[probes])
        is_part = pooling[found.rows[:, 0], probes] > 0
        first, second = found.distances.T
        gaps = np.where(is_part & (found.rows[:, 1] != MISSING), second, first)
        return cls(means, _visits(means), rows[probes], gaps)

    @property
    def spread(self) -> float:
        """The mean squared distance between two rows."""
        return 2 * total_variance(self.probes) or 1.0

    def surroundings(self) -> Matrix:
        """CSR (m, m) of 0 and 1: for each landmark, those that a label there would reach."""
        is_reached = self.visits >= _SURROUNDING * np.diag(self.visits)[:, None]
        return sparse.csr_array(is_reached, dtype=np.float32)


def located(means: Matrix, rows: Matrix) -> tuple[Matrix, Array]:
    """Place `rows` (n, d) among landmarks (m, d).

    Returns:
        Their shares in the nearest ones, CSR (n, m), and their distances (n,) from the nearest.
    """
    count = means.shape[0]
    found = nearest(means, min(_fewer(_SHARING, count) + 1, count), "euclidean", rows)
    return _shares(found, count), found.distances[:, 0].astype(np.float64)


def _visits(means: Matrix) -> Array:
    count = means.shape[0]
    if count == 1:
        return np.ones((1, 1), np.float32)
    found = nearest(means, min(_fewer(_JOINED, count) + 1, count - 1), "euclidean")
    chosen = _shares(found, count)
    edges = chosen + chosen.T
    degrees = edges.sum(axis=1)
    steps = dense(sparse.diags_array(degrees) - _ONWARD * edges).astype(np.float32)
    return np.asarray((1 - _ONWARD) * degrees.sum() * np.linalg.inv(steps), np.float32)


def _fewer(neighbours: int, landmarks: int) -> int:
    """In a small map, so many neighbours would join everything to everything."""
    return min(neighbours, math.isqrt(landmarks))


def _shares(found: NearestRows, landmarks: int) -> Matrix:
    """They fall to 0 at the last one that was found, so that rounding decides nothing."""
    squared = np.square(found.distances, dtype=np.float64)
    weights = (1 + 1e-4) * squared[:, -1:] - squared + 1e-30
    shares = weights / weights.sum(axis=1, keepdims=True)
    return sparse_rows(found.rows, shares.astype(np.float32), landmarks)
