"""dask-ml's estimators, on a Dask array with a chunk for each block of the training rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock

import dask.array as da
import numpy as np
from dask.delayed import delayed

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training
from pretextlab.execution.backend import as_piece
from pretextlab.execution.imports import importing
from pretextlab.execution.lazy import pickled
from pretextlab.ridge.distributed.cluster import Cluster

LLOYD_ROUNDS = 10
# `as_current` changes Dask's settings for the whole process, and then puts the old ones back.
_one_at_a_time = Lock()


@contextmanager
def all_rows(
    training: Training, values: Callable[[Training], Array], like: Array, each: int = 1
) -> Iterator[da.Array]:
    """Give one lazy array that stacks `values(block)` of every block of the training rows.

    Inside the `with` statement, whatever is computed from it runs on the run's cluster.

    Args:
        training: The training rows, in blocks.
        values: Gives a block's rows of the array. It must pickle.
        like: (m, d), any rows with the width and the dtype of those.
        each: How many rows `values` gives for one training row.
    """
    blocks = training.blocks
    chunk = delayed(partial(_chunk, pickled(blocks.through(values).open)))
    chunks = [
        da.from_delayed(
            chunk(number),
            (each * blocks.open(number).dataset.count("train"), like.shape[1]),
            like.dtype,
        )
        for number in range(blocks.count)
    ]
    with (
        training.backend.dask_client() as client,
        _one_at_a_time,
        client.as_current(),
        Cluster(client).explaining_failures(),
    ):
        yield da.concatenate(chunks)


def column_moments(X: da.Array) -> tuple[Array, Array, Array]:
    """Return each column's mean and variance in X (n, d), ignoring NaN, and whether it has NaN."""
    with importing:
        from dask_ml.preprocessing import StandardScaler

    # Side by side, so that the rows are read once.
    scaler = StandardScaler().fit(da.hstack([X, da.isnan(X)]).rechunk({1: -1}))
    (mean, missing), (variance, _) = (np.split(one, 2) for one in (scaler.mean_, scaler.var_))
    return np.nan_to_num(mean), np.nan_to_num(variance), missing > 0


def principal_axes(X: da.Array) -> tuple[Array, Array, Array]:
    """Return the mean (d,) of X (n, d), its variances (d,), rising, and their axes as columns."""
    with importing:
        from dask_ml.decomposition import PCA

    # The default solver is randomised, and far off where the spectrum is flat.
    pca = PCA(svd_solver="full").fit(X)
    mean, variances, axes = map(np.asarray, (pca.mean_, pca.explained_variance_, pca.components_))
    return mean, variances[::-1], axes[::-1].T


def k_means(X: da.Array, start: Array) -> Array:
    """Return k centres (k, d) of X (n, d), by rounds of Lloyd's algorithm from `start` (k, d)."""
    with importing:
        from dask_ml.cluster import KMeans

    fitted = KMeans(len(start), init=start, max_iter=LLOYD_ROUNDS).fit(X.persist())
    return np.asarray(fitted.cluster_centers_, start.dtype)


def _chunk(unpickle: Callable[[], Callable[[int], Array]], number: int) -> Array:
    return as_piece(unpickle(), number)
