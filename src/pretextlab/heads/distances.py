"""Distances between rows, for the heads that keep rows or their means."""

from typing import Literal

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing

Metric = Literal["euclidean", "cosine"]


def scaled_for(rows: Matrix, metric: Metric) -> Matrix:
    """The rows, scaled so that their Euclidean distances order them as `metric` does."""
    with importing:
        from sklearn.preprocessing import normalize

    return normalize(rows) if metric == "cosine" else rows


def nearest_rows(kept: Matrix, rows: Matrix | None, count: int) -> tuple[Array, Array]:
    """The distances to and the positions of the `kept` rows nearest to each of `rows`.

    Both are (n, count). Without `rows`, they are those of each kept row's nearest others.
    """
    with importing:
        from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(kept)
    distances, positions = index.kneighbors(rows)
    return distances.astype(np.float64), positions
