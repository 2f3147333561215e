"""PretextRidge on Dask arrays: each block of rows is one partition."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from distributed import Client, default_client
from numpy.typing import ArrayLike
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.execution.local_cluster import local_cluster
from pretextlab.ridge import inputs, problem
from pretextlab.ridge.distributed.cluster import Cluster
from pretextlab.ridge.distributed.partitions import Partition, fit_partitions
from pretextlab.ridge.settings import RidgeSettings
from pretextlab.ridge.solvers.auto import Shape
from pretextlab.ridge.solvers.cross_validation import RidgeSolution

_ROWS_IN_A_BLOCK = 100_000


def fit_dask_arrays(
    client: Client | None,
    X: Matrix,
    Y: Matrix,
    groups: ArrayLike | None,
    weights: ArrayLike | None,
    settings: RidgeSettings,
) -> RidgeSolution:
    """Fit X (n, d) to Y (n, k). Each argument may be a Dask array or in memory.

    Without `client`, this uses the default client, or threads of this process if there is none.
    """
    with _some_client(client) as connected:
        cluster = Cluster(connected)
        X = _by_rows(_as_dask_array(X), "X1")
        if X.ndim != 2 or 0 in X.shape:
            raise InputError(f"X1 has shape {X.shape}. Give a matrix with rows and columns.")
        with cluster.explaining_failures():
            sizes = _measure(connected, X)
        heights = tuple(height for height, _ in sizes)
        if weights is not None and np.ndim(weights) == 0:
            weights = np.full(sum(heights), weights)
        others = {"X2": Y, "groups": groups, "sample_weight": weights}
        columns = [_blocks_like(array, name, heights) for name, array in others.items()]
        blocks = zip(X.to_delayed().ravel(), *columns, strict=True)
        partitions = [delayed(_partition)(number, *block) for number, block in enumerate(blocks)]
        n_targets = 1 if np.ndim(Y) == 1 else np.shape(Y)[1]
        shape = Shape(sum(heights), X.shape[1], n_targets, sum(stored for _, stored in sizes))
        dtype = np.dtype("f4") if X.dtype == np.float32 else np.dtype("f8")
        return fit_partitions(cluster, partitions, len(partitions), shape, dtype, settings)


def transform_dask_array(X: Matrix, coef: Array, intercept: Array) -> Matrix:
    """Return X @ coef.T + intercept as a lazy Dask array."""
    if X.ndim != 2 or X.shape[1] != coef.shape[1]:
        raise InputError(f"X1 has shape {X.shape}, and psi was fitted on {coef.shape[1]} features.")
    X = _by_rows(X, "X1")
    return X.map_blocks(
        _transform_block,
        delayed((np.ascontiguousarray(coef.T), intercept), traverse=False),
        chunks=(X.chunks[0], (len(coef),)),
        meta=np.empty((0, 0), coef.dtype),
    )


def _transform_block(X: Matrix, model: tuple[Array, Array]) -> Array:
    weights, intercept = model
    return np.asarray(inputs.features(X, "A block of X1") @ weights + intercept, weights.dtype)


@contextmanager
def _some_client(client: Client | None) -> Iterator[Client]:
    if client is None:
        try:
            client = default_client()
        except ValueError:
            with local_cluster() as cluster, Client(cluster, set_as_default=False) as own:
                yield own
            return
    yield client


def _as_dask_array(array: Matrix) -> Matrix:
    if inputs.is_dask(array):
        return array if isinstance(array, da.Array) else array.to_dask_array()
    array = sparse.csr_array(array) if sparse.issparse(array) else np.asarray(array)
    return da.from_array(array, (_ROWS_IN_A_BLOCK, -1)[: array.ndim], name=False, asarray=False)


def _by_rows(array: Matrix, name: str) -> Matrix:
    """Rechunk a Dask array so that each block holds whole rows."""
    if array.ndim > 2:
        raise InputError(f"{name} has {array.ndim} dimensions. Give a matrix.")
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _measure(client: Client, X: Matrix) -> list[tuple[int, int]]:
    """Count the rows and stored entries of each block. Only what Dask does not know is computed."""
    blocks, heights = X.to_delayed().ravel(), X.chunks[0]
    if np.isnan(heights).any():
        return list(client.gather(client.compute([delayed(_size)(block) for block in blocks])))
    largest = int(np.argmax(heights))
    height, stored = client.compute(delayed(_size)(blocks[largest])).result()
    return [(rows, round(rows * stored / height)) for rows in heights]


def _size(block: Matrix) -> tuple[int, int]:
    return block.shape[0], block.nnz if sparse.issparse(block) else block.size


def _blocks_like(array: Matrix, name: str, heights: tuple[int, ...]) -> list[Delayed | None]:
    """Cut `array` into blocks of as many rows as X1's. None gives None for each block."""
    if array is None:
        if name == "X2":
            raise InputError("PretextRidge requires y to be passed, but the target y is None.")
        return [None] * len(heights)
    array = _by_rows(_as_dask_array(array), name)
    if not np.isnan(array.shape[0]):
        if array.shape[0] != sum(heights):
            raise InputError(
                f"X1 has {sum(heights)} rows and {name} has {array.shape[0]}. Give as many of each."
            )
        array = array.rechunk({0: heights})
    elif array.numblocks[0] != len(heights):
        raise InputError(
            f"{name} has blocks of unknown size that do not match X1's. "
            "Call compute_chunk_sizes() on it first."
        )
    return list(array.to_delayed().ravel())


def _partition(number: int, *block: Matrix) -> Partition:
    return partial(_read_block, number, *block)


def _read_block(
    number: int, X: Matrix, Y: Matrix, groups: Array | None, weights: Array | None
) -> list[problem.Problem]:
    height = X.shape[0]
    if Y.shape[0] != height:
        raise InputError(
            f"Block {number} has {height} rows of X1 and {Y.shape[0]} of X2. "
            "Call compute_chunk_sizes() on both first."
        )
    weights = inputs.weights(weights, height)
    if height == 0 or (weights is not None and not weights.any()):
        return []
    X, Y = inputs.features(X, f"Block {number} of X1"), inputs.targets(Y, f"Block {number} of X2")
    groups = None if groups is None else inputs.per_row(groups, height, "groups")
    return [problem.from_rows(X, Y, groups, weights, whole=False)]
