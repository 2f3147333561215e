"""The rules by which a part with `pooled: true` stores nothing that belongs to one row alone."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing

# The distinct rows behind a stored mean, leaf or direction.
POOL = 5
# More copies of a row than this are separate cases, such as the reply "thanks", and not one record.
MOST_COPIES = 10


def distinct_rows(X: Matrix) -> Array:
    """The sorted positions of the first of each set of equal rows of X (n, d)."""
    with importing:
        from pretextlab.ridge.kernels.hashing import row_keys

    return np.sort(np.unique(row_keys(X), return_index=True)[1])


def most_directions(distinct: int) -> int:
    """With as many directions as rows, their span would give the rows away."""
    return max(distinct // POOL, 1)


def tally(values: pa.Array | pa.ChunkedArray, keys: Array) -> pa.Table:
    """Each `word` among `values`, and its `count`. `keys` are those of the rows they stand in.

    A word is in two distinct rows if the `low` and `high` of its keys differ.
    """
    ones = np.ones(len(keys), np.int64)
    return merged([pa.table({"word": values, "count": ones, "low": keys, "high": keys})])


def merged(tallies: Iterable[pa.Table]) -> pa.Table:
    # Copied into one chunk: buffers that came through Dask are unaligned, and Arrow says so loudly.
    grouped = pa.concat_tables(tallies).combine_chunks().group_by("word", use_threads=False)
    found = grouped.aggregate([("count", "sum"), ("low", "min"), ("high", "max")])
    return found.rename_columns({"count_sum": "count", "low_min": "low", "high_max": "high"})


def shared(counted: pa.Table, n_rows: int) -> pa.Table:
    """The words of a tally that are not those of one row and its copies."""
    count, low, high = (counted[name].to_numpy() for name in ("count", "low", "high"))
    return counted.filter((low != high) | (count > MOST_COPIES) | (count >= max(n_rows / POOL, 2)))
