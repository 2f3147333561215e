"""Votes of the nearest rows, for the heads that keep rows."""

from typing import Literal

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing

Metric = Literal["euclidean", "cosine"]


def in_metric(rows: Matrix, metric: Metric) -> Matrix:
    """Rows whose Euclidean distances order them as `metric` does."""
    with importing:
        from sklearn.preprocessing import normalize

    return normalize(rows) if metric == "cosine" else rows


def nearest(kept: Matrix, rows: Matrix | None, count: int) -> tuple[Array, Array]:
    """Distances and positions, both (n, count). Without `rows`, each kept row's nearest others."""
    with importing:
        from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(kept)
    distances, positions = index.kneighbors(rows)
    return distances.astype(np.float64), positions
