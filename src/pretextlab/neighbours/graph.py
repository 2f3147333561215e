"""The nearest-neighbour graph of a set of rows."""

import math
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.neighbours.search import MISSING, Metric, nearest
from pretextlab.seeds import generator

PARTITION_ROWS = 25_000


@dataclass(frozen=True)
class Graph:
    """A weighted graph of neighbouring rows, in which equal rows share one node.

    As separate nodes, equal rows would be one another's only neighbours, and trap a walk.
    """

    nodes: Array
    """(rows,): the node of each row."""
    weights: Matrix
    """Symmetric CSR (nodes, nodes), with an empty row for a node that has no neighbour."""

    def isolated(self) -> Array:
        """Mark the rows (rows,) whose node has no neighbour."""
        return np.asarray((np.diff(self.weights.indptr) == 0)[self.nodes])

    def transitions(self) -> Matrix:
        """Return the chances of one step, CSR (nodes, nodes). An isolated node leads to itself."""
        alone = (np.diff(self.weights.indptr) == 0).astype(np.float32)
        chances = sparse.csr_array(self.weights + sparse.diags_array(alone))
        chances.data /= np.repeat(chances.sum(axis=1), np.diff(chances.indptr))
        return chances


def neighbour_graph(
    X: Matrix,
    k: int,
    metric: Metric | None,
    seed: int,
    partition_rows: int = PARTITION_ROWS,
    *,
    exact: bool = True,
) -> Graph:
    """Joins each row of X (n, d) to its k nearest. An edge that both ends chose counts twice.

    Without a `metric`, it is cosine for a sparse X and Euclidean for a dense one.

    More than `partition_rows` rows are split at random into equal partitions, and neighbours are
    sought within each, so that time grows linearly. Any partner of the same class will do, and a
    partition is a sample of all the classes.
    """
    # Shuffled even for one partition: ties would otherwise go to the top of the file.
    count = X.shape[0]
    order = generator(seed, "neighbours").permutation(count)
    nodes, blocks, start = np.empty(count, np.int32), [], 0
    for rows in np.array_split(order, math.ceil(count / partition_rows)):
        firsts, kinds = _distinct_rows(X[rows])
        usual: Metric = "cosine" if sparse.issparse(X) else "euclidean"
        blocks.append(_edges(X[rows[firsts]], k, metric or usual, exact))
        nodes[rows] = start + kinds
        start += len(firsts)
    return Graph(nodes, sparse.block_diag(blocks, "csr"))


def _edges(X: Matrix, k: int, metric: Metric, exact: bool) -> Matrix:
    count = X.shape[0]
    # In a tiny set, k neighbours would join everything to everything.
    found = nearest(X, max(1, min(k, math.isqrt(count))), metric, exact=exact)
    sources, ranks = np.nonzero(found.rows != MISSING)
    ends = (sources.astype(np.int32), found.rows[sources, ranks])
    chosen = sparse.csr_array((np.ones(len(sources), np.float32), ends), shape=(count, count))
    return chosen + chosen.T


def _distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """Return the first of each set of equal rows (sets,), and the set of each row (n,)."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=not X.has_canonical_format)
        X.sum_duplicates()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        contents = (X.indices[span].tobytes() + X.data[span].tobytes() for span in spans)
    else:
        contents = ((row + 0).tobytes() for row in X)  # adding turns -0.0 into 0.0
    digests = np.fromiter((blake2b(row, digest_size=16).digest() for row in contents), "S16")
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    # Numbered by position, so that the graph does not turn on the last digit of a feature.
    by_position = np.argsort(firsts)
    return firsts[by_position], np.argsort(by_position)[kinds]
