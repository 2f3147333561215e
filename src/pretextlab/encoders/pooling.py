"""The rules by which a part with `pooled: true` stores nothing that belongs to one row alone."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.sources.repeats import MOST_COPIES, POOL


def distinct_rows(X: Matrix) -> Array:
    """The sorted positions of the first of each set of equal rows of X (n, d)."""
    # Ridge's compiled keys would load Numba, which takes longer than a whole fit with new labels.
    if sparse.issparse(X):
        X = sparse.csr_array(X).sorted_indices()
        X.eliminate_zeros()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        rows = (X.indices[span].tobytes() + X.data[span].tobytes() for span in spans)
    else:
        rows = ((row + 0).tobytes() for row in X)  # The sum turns -0.0 into 0.0.
    return np.sort(np.unique(np.fromiter(map(hash, rows), np.int64), return_index=True)[1])


def most_directions(distinct: int) -> int:
    """How many directions may be stored for so many distinct rows.

    With as many directions as rows, the rows could be recovered from their span.
    """
    return max(distinct // POOL, 1)


def count_values(values: pa.Array | pa.ChunkedArray, keys: Array) -> pa.Table:
    """Count words or categories, and note whether each occurs in more than one distinct row.

    Args:
        values: (m,) occurrences.
        keys: (m,) the hash of the row that each occurrence stands in.

    Returns:
        A table with each distinct value as `word`, its `count`, and the `low` and `high` of its
        keys. Those two differ if it is in two distinct rows.
    """
    ones = np.ones(len(keys), np.int64)
    return merge_counts([pa.table({"word": values, "count": ones, "low": keys, "high": keys})])


def merge_counts(counts: Iterable[pa.Table]) -> pa.Table:
    """Add up tables that `count_values` returned."""
    # Copied into one chunk: buffers that came through Dask are unaligned, and Arrow warns of that.
    grouped = pa.concat_tables(counts).combine_chunks().group_by("word", use_threads=False)
    found = grouped.aggregate([("count", "sum"), ("low", "min"), ("high", "max")])
    return found.rename_columns({"count_sum": "count", "low_min": "low", "high_max": "high"})


def shared_values(counts: pa.Table, n_rows: int) -> pa.Table:
    """Drop from a table of `count_values` the values that only one row and its copies have."""
    count, low, high = (counts[name].to_numpy() for name in ("count", "low", "high"))
    return counts.filter((low != high) | (count > MOST_COPIES) | (count >= max(n_rows / POOL, 2)))
