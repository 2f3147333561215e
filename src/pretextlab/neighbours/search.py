"""Nearest neighbours: by faiss among dense rows, by an inverted index among sparse ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.threads import in_threads

Metric: TypeAlias = Literal["cosine", "euclidean"]
# For a slice of the queries: rows, and their cosines or squared distances, both (queries, k).
_Search: TypeAlias = Callable[[slice], tuple[Array, Array]]

MISSING = -1
# Fixed, so that rounding, and with it the order of near ties, is the same with any threads.
_QUERIES_A_TASK = 1024
# An approximate search looks only at the rows in so many cells of a k-means.
_PROBED_CELLS = 12
_FEWEST_ROWS_FOR_CELLS = 4096


@dataclass(frozen=True)
class Neighbours:
    rows: Array
    """(queries, k) in int32, nearest first, then MISSING where there are fewer than k."""
    distances: Array
    """(queries, k): Euclidean distance, or 1 - cosine. Infinite where MISSING."""


def nearest(
    X: Matrix, k: int, metric: Metric, queries: Matrix | None = None, *, exact: bool = True
) -> Neighbours:
    """The k rows of X (n, d) nearest to each query; without queries, to each row but itself.

    A neighbour by cosine has a positive one: texts that share no word are not neighbours, and
    a row of zeros has none. If not `exact`, a few of the k dense rows may be a little farther.
    """
    if queries is None:
        return _without_self(nearest(X, k + 1, metric, X, exact=exact))
    count = queries.shape[0]
    if count == 0 or X.shape[0] == 0:
        return Neighbours(np.full((count, k), MISSING, np.int32), np.full((count, k), np.inf))
    searcher = _sparse_search if sparse.issparse(X) else partial(_dense_search, exact=exact)
    search = searcher(X, queries, k, metric)
    tasks = (slice(at, at + _QUERIES_A_TASK) for at in range(0, count, _QUERIES_A_TASK))
    rows, scores = map(np.concatenate, zip(*in_threads(search, tasks), strict=True))
    if metric == "cosine":
        rows, distances = np.where(scores > 0, rows, MISSING), np.maximum(1 - scores, 0)
    else:
        distances = np.sqrt(np.maximum(scores, 0))
    return Neighbours(rows.astype(np.int32), np.where(rows == MISSING, np.inf, distances))


def unit_rows(X: Matrix) -> Matrix:
    """Each row divided by its length, in float32. A row of zeros stays."""
    lengths = np.sqrt(_squared_lengths(X))
    scales = (1 / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    if not sparse.issparse(X):
        return np.asarray(X * scales[:, None], np.float32)
    scaled = sparse.csr_array(X, dtype=np.float32, copy=True)
    scaled.data *= np.repeat(scales, np.diff(scaled.indptr))
    return scaled


def _squared_lengths(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.asarray(X.astype(np.float64).power(2).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", X, X, dtype=np.float64))


def _dense_search(X: Array, queries: Array, k: int, metric: Metric, exact: bool) -> _Search:
    import faiss

    # By default faiss leaves BLAS aside for narrow rows, and is then six times as slow.
    faiss.cvar.distance_compute_blas_threshold = 1
    if metric == "cosine":
        X, queries, kind = unit_rows(X), unit_rows(queries), faiss.METRIC_INNER_PRODUCT
    else:
        # faiss expands |a - b|^2, which loses float32's digits far from the origin.
        centre = X.mean(axis=0, dtype=np.float64)
        X, queries = ((rows - centre).astype(np.float32) for rows in (X, queries))
        kind = faiss.METRIC_L2
    X = np.ascontiguousarray(X)
    find: Any = partial(faiss.knn, xb=X, metric=kind)
    if not exact and len(X) >= _FEWEST_ROWS_FOR_CELLS:
        cells: Any = faiss.index_factory(X.shape[1], f"IVF{math.isqrt(len(X))},Flat", kind)
        cells.nprobe, cells.cp.max_points_per_centroid = _PROBED_CELLS, 64
        faiss.omp_set_num_threads(1)
        cells.train(X)
        cells.add(X)
        find = cells.search

    def search(part: slice) -> tuple[Array, Array]:
        faiss.omp_set_num_threads(1)  # holds for the calling thread alone
        scores, rows = find(queries[part], k=k)
        return rows, scores

    return search


def _sparse_search(X: Matrix, queries: Matrix, k: int, metric: Metric) -> _Search:
    from pretextlab.neighbours.inverted_index import largest_products
    from pretextlab.ridge.kernels.linear_map import kernel_arrays

    if metric == "cosine":
        X, queries = unit_rows(X), unit_rows(queries)
        offsets, floor = np.zeros(X.shape[0], np.float32), 0.0
    else:
        offsets, floor = (-_squared_lengths(X) / 2).astype(np.float32), -np.inf
    index = kernel_arrays(sparse.csc_array(X))
    queries = sparse.csr_array(queries)

    def search(part: slice) -> tuple[Array, Array]:
        rows, scores = largest_products(*kernel_arrays(queries[part]), *index, offsets, floor, k)
        if metric == "euclidean":
            scores = _squared_lengths(queries[part])[:, None] - 2 * scores
        return rows, scores

    return search


def _without_self(found: Neighbours) -> Neighbours:
    """Drops each row from its own list, or the farthest where ties kept it out."""
    count, width = found.rows.shape
    dropped = found.rows == np.arange(count)[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    rows, distances = (a[~dropped].reshape(count, width - 1) for a in (found.rows, found.distances))
    return Neighbours(rows, distances)
