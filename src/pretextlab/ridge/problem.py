"""A weighted least-squares problem in memory, with its repeated rows collapsed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.collapse import collapse, count_pairs
from pretextlab.ridge.kernels.hashing import group_keys, row_keys, salted_hash
from pretextlab.ridge.kernels.sparse_products import weighted_sum

# With fewer distinct rows than this, X1 is a category, and its equal rows are no duplicates.
_FEWEST_DISTINCT_ROWS = 8
_CHUNK_VALUES = 2**18


@dataclass(frozen=True)
class Problem:
    """Rows X with their targets Y and weights, as every solver takes them."""

    X: Matrix
    """(n, d): canonical CSR, or a C-ordered array."""
    Y: Array
    """(n, k), C-ordered. For a collapsed row, the mean of the targets that it stands for."""
    weights: Array
    """(n,), positive."""
    groups: Array
    """(n,) keys. Rows with one key are held out together."""
    repeats: Array
    """(n,): how many rows of the input each row stands for."""
    scatter: Array
    """(n,): the summed squared distance of those rows' targets from their mean."""

    def __sizeof__(self) -> int:
        stored = self.X.data.nbytes * 2 if sparse.issparse(self.X) else self.X.nbytes
        return int(stored + self.Y.nbytes + 4 * self.weights.nbytes)


def from_rows(
    X: Matrix, Y: Array, groups: Array | None, weights: Array | None, *, whole: bool = True
) -> Problem:
    """Make the problem of X (n, d) and Y (n, k). Without `groups`, equal rows of X are a group.

    `whole` is False for one partition of many, which cannot tell how many distinct rows there are.
    """
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        X, Y, weights = X[kept], Y[kept], weights[kept]
        groups = None if groups is None else groups[kept]
    contents = row_keys(X)
    keys = contents if groups is None else group_keys(groups, contents)
    identity = contents + salted_hash(keys, np.uint64(1))
    _, firsts, source = np.unique(identity, return_index=True, return_inverse=True)
    if whole and groups is None and len(firsts) < _FEWEST_DISTINCT_ROWS:
        keys = contents + row_keys(Y)
    elif weights is None and len(firsts) < 0.9 * len(Y):
        return from_keyed_pairs(X, Y, firsts[source], np.arange(len(Y)), keys)
    ones = np.ones(len(Y))
    return Problem(X, Y, ones if weights is None else weights, keys, ones, np.zeros(len(Y)))


def from_pairs(X: Matrix, Y: Array, left: Array, right: Array, groups: Array | None) -> Problem:
    """Make the problem of (X[left], Y[right]) without building those. `groups` labels X's rows."""
    keys = row_keys(X)
    if groups is not None:
        keys = group_keys(groups, keys)
    elif len(np.unique(keys)) < _FEWEST_DISTINCT_ROWS:
        keys = np.arange(len(keys), dtype=np.uint64)
    return from_keyed_pairs(X, Y, left, right, keys)


def from_keyed_pairs(X: Matrix, Y: Array, left: Array, right: Array, keys: Array) -> Problem:
    """The collapsed problem of (X[left], Y[right]); `keys` are the groups of X's rows."""
    pairs = collapse(count_pairs(left, right, len(Y)), Y)
    rows, counts = pairs.rows, pairs.counts
    X = X if len(rows) == X.shape[0] else X[rows]
    return Problem(X, pairs.means, counts, keys[rows], counts, pairs.scatter * (counts > 1))


def row_chunks(shape: tuple[int, ...], values: int = _CHUNK_VALUES) -> list[slice]:
    """Cut the rows of a matrix of this `shape` into slices of at most about so many `values`."""
    n_rows, width = shape
    step = max(values // width, 1)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def weighted_mean(values: Array, weights: Array) -> Array:
    """Return the weighted mean (d,) of the dense rows `values` (n, d), in float64."""
    return np.asarray(weighted_sum(np.ascontiguousarray(values), weights) / weights.sum())
