"""Nearest neighbours: by BLAS among dense rows, by an inverted index among sparse ones.

faiss would bring an OpenMP runtime of its own, which on macOS aborts a process that has torch's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.execution.threads import one_blas_thread
from pretextlab.neighbours.k_means import k_means, nearest_centres
from pretextlab.ridge.kernels.jit import is_worth_loading
from pretextlab.seeds import generator, sample_rows

Metric: TypeAlias = Literal["cosine", "euclidean"]
# For a slice of the queries: rows, and their cosines or squared distances, both (queries, k).
_Search: TypeAlias = Callable[[slice], tuple[Array, Array]]

MISSING = -1
# Fixed, so that rounding, and with it the order of near ties, is the same with any threads.
_QUERIES_PER_TASK = 1024
_ROWS_PER_PRODUCT = 512
# A sparse column with entries in more of the rows than this, such as "the", is made dense.
_DENSE_SHARE = 1 / 8
# An approximate search looks only at the rows in so many cells of a k-means.
_PROBED_CELLS = 12
_FEWEST_ROWS_FOR_CELLS = 4096
_SAMPLED_ROWS_PER_CELL = 64
_SECONDS_TO_SORT_A_SCORE = 6e-8


@dataclass(frozen=True)
class NearestRows:
    rows: Array
    """(queries, k) in int32, nearest first, then MISSING where there are fewer than k."""
    distances: Array
    """(queries, k): Euclidean distance, or 1 - cosine. Infinite where MISSING."""


def nearest(
    X: Matrix, k: int, metric: Metric, queries: Matrix | None = None, *, exact: bool = True
) -> NearestRows:
    """Find the k rows of X (n, d) nearest to each query, or to each row of X but itself.

    By cosine, only a positive similarity counts: texts that share no word are not neighbours, and
    a row of zeros has none. If not `exact`, a few of the k dense rows may be a little farther.
    """
    if queries is None:
        return _without_self(nearest(X, k + 1, metric, X, exact=exact))
    count = queries.shape[0]
    if count == 0 or X.shape[0] == 0:
        return NearestRows(np.full((count, k), MISSING, np.int32), np.full((count, k), np.inf))
    searcher = _sparse_search if sparse.issparse(X) else partial(_dense_search, exact=exact)
    search = searcher(X, queries, k, metric)
    tasks = (slice(at, at + _QUERIES_PER_TASK) for at in range(0, count, _QUERIES_PER_TASK))
    rows, scores = map(np.concatenate, zip(*LOCAL.map(search, tasks), strict=True))
    if metric == "cosine":
        rows, distances = np.where(scores > 0, rows, MISSING), np.maximum(1 - scores, 0)
    else:
        distances = np.sqrt(np.maximum(scores, 0))
    return NearestRows(rows.astype(np.int32), np.where(rows == MISSING, np.inf, distances))


def unit_rows(X: Matrix) -> Matrix:
    """Scale each row to unit length, in float32. A row of zeros stays as it is."""
    lengths = np.sqrt(squared_lengths(X))
    scales = (1 / np.where(lengths > 0, lengths, 1)).astype(np.float32)
    if not sparse.issparse(X):
        return np.asarray(X * scales[:, None], np.float32)
    scaled = sparse.csr_array(X, dtype=np.float32, copy=True)
    scaled.data *= np.repeat(scales, np.diff(scaled.indptr))
    return scaled


def squared_lengths(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.asarray(X.astype(np.float64).power(2).sum(axis=1)).ravel()
    return np.asarray(np.einsum("ij,ij->i", X, X, dtype=np.float64))


def _dense_search(X: Array, queries: Array, k: int, metric: Metric, exact: bool) -> _Search:
    keep_largest: Callable[..., None] = _keep_largest_by_sorting
    if is_worth_loading(_SECONDS_TO_SORT_A_SCORE * len(X) * len(queries)):
        with importing:
            from pretextlab.neighbours.top_k import keep_largest

    if metric == "cosine":
        X, queries, offsets = unit_rows(X), unit_rows(queries), np.zeros(len(X), np.float32)
    else:
        # Expanding |a - b|^2 loses float32's digits far from the origin.
        centre = X.mean(axis=0, dtype=np.float64)
        X, queries = ((rows - centre).astype(np.float32) for rows in (X, queries))
        offsets = (-squared_lengths(X) / 2).astype(np.float32)
    centres, cells = None, [np.arange(len(X))]
    if not exact and len(X) >= _FEWEST_ROWS_FOR_CELLS:
        centres, cells = _cells(X)
    blocks = [
        (cell, numbers, X[numbers], offsets[numbers])
        for cell, members in enumerate(cells)
        for numbers in np.split(members, range(_ROWS_PER_PRODUCT, len(members), _ROWS_PER_PRODUCT))
    ]

    def search(part: slice) -> tuple[Array, Array]:
        asked = queries[part]
        visits = np.full((len(cells), len(asked)), centres is None)
        if centres is not None:
            distances = np.square(centres).sum(axis=1) / 2 - asked @ centres.T
            probed = np.argpartition(distances, _PROBED_CELLS)[:, :_PROBED_CELLS]
            visits[probed.T, np.arange(len(asked))] = True
        rows = np.full((len(asked), k), MISSING, np.int32)
        scores = np.full((len(asked), k), -np.inf, np.float32)
        for cell, numbers, block, own_offsets in blocks:
            visitors = np.flatnonzero(visits[cell])
            products = (asked if centres is None else asked[visitors]) @ block.T
            keep_largest(products, visitors, numbers, own_offsets, rows, scores)
        if metric == "euclidean":
            scores = squared_lengths(asked)[:, None].astype(np.float32) - 2 * scores
        return rows, scores

    return search


def _keep_largest_by_sorting(
    products: Array, queries: Array, numbers: Array, offsets: Array, rows: Array, best: Array
) -> None:
    """As the kernel `keep_largest`."""
    scores = np.hstack([best[queries], products + offsets])
    order = np.argsort(-scores, kind="stable")[:, : best.shape[1]]
    candidates = np.hstack([rows[queries], np.broadcast_to(numbers, products.shape)])
    rows[queries], best[queries] = (np.take_along_axis(it, order, 1) for it in (candidates, scores))


def _cells(X: Array) -> tuple[Array, list[Array]]:
    """Cluster X by k-means. Return the centres, and the numbers of each cell's rows."""
    count = math.isqrt(len(X))
    sample = sample_rows(len(X), count * _SAMPLED_ROWS_PER_CELL, 0, "rows for cells")
    with one_blas_thread():
        centres = k_means(X[sample], count, generator(0, "cells"))
        cells = nearest_centres(X, centres)
    ends = np.cumsum(np.bincount(cells, minlength=count))
    return centres, np.split(np.argsort(cells, kind="stable"), ends[:-1])


def _sparse_search(X: Matrix, queries: Matrix, k: int, metric: Metric) -> _Search:
    with importing:
        from pretextlab.neighbours.top_k import largest_products
        from pretextlab.ridge.kernels.linear_map import kernel_arrays

    if metric == "cosine":
        X, queries = unit_rows(X), unit_rows(queries)
        offsets, floor = np.zeros(X.shape[0], np.float32), 0.0
    else:
        offsets, floor = (-squared_lengths(X) / 2).astype(np.float32), -np.inf
    columns = sparse.csc_array(X)
    common = np.flatnonzero(np.diff(columns.indptr) > _DENSE_SHARE * X.shape[0])
    dense_numbers = np.full(X.shape[1], -1, np.int32)
    dense_numbers[common] = np.arange(len(common))
    dense_columns = columns[:, common].T.astype(np.float32).toarray(order="C")
    index = *kernel_arrays(columns), dense_numbers, dense_columns
    queries = sparse.csr_array(queries)

    def search(part: slice) -> tuple[Array, Array]:
        rows, scores = largest_products(*kernel_arrays(queries[part]), *index, offsets, floor, k)
        if metric == "euclidean":
            scores = squared_lengths(queries[part])[:, None] - 2 * scores
        return rows, scores

    return search


def _without_self(found: NearestRows) -> NearestRows:
    """Drops each row from its own list, or the farthest where ties kept it out."""
    count, width = found.rows.shape
    dropped = found.rows == np.arange(count)[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    rows, distances = (a[~dropped].reshape(count, width - 1) for a in (found.rows, found.distances))
    return NearestRows(rows, distances)
