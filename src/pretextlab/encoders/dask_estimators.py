"""dask-ml's estimators, on a Dask array with a chunk for each block of the training rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training
from pretextlab.execution.backend import as_piece
from pretextlab.execution.imports import importing
from pretextlab.ridge.distributed.cluster import Cluster, Opaque

LLOYD_ROUNDS = 10
# `as_current` changes Dask's settings for the whole process, and then puts the old ones back.
_one_at_a_time = Lock()


@contextmanager
def all_rows(
    training: Training, values: Callable[[Training], Array], like: Array, each: int = 1
) -> Iterator[Any]:
    """`values` of every block, stacked: `each` rows like those of `like` (m, d) for one of its own.

    Within the block, it and what is made from it are computed on the run's cluster.
    """
    blocks = training.blocks
    shared = delayed(Opaque(blocks.through(values).open), traverse=False)
    chunks = [
        da.from_delayed(
            delayed(_chunk)(shared, number),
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


def column_moments(X: Any) -> tuple[Array, Array, Array]:
    """Of X (n, d) with NaN for its gaps: each column's mean, variance and whether it has a gap."""
    with importing:
        from dask_ml.preprocessing import StandardScaler

    # Side by side, so that the rows are read once.
    scaler = StandardScaler().fit(da.hstack([X, da.isnan(X)]).rechunk({1: -1}))
    (mean, missing), (variance, _) = (np.split(one, 2) for one in (scaler.mean_, scaler.var_))
    return np.nan_to_num(mean), np.nan_to_num(variance), missing > 0


def principal_axes(X: Any) -> tuple[Array, Array, Array]:
    """The mean (d,) of X (n, d), and its rising variances (d,) along the columns of (d, d)."""
    with importing:
        from dask_ml.decomposition import PCA

    # The default solver is randomised, and far off where the spectrum is flat.
    pca = PCA(svd_solver="full").fit(X)
    mean, variances, axes = map(np.asarray, (pca.mean_, pca.explained_variance_, pca.components_))
    return mean, variances[::-1], axes[::-1].T


def k_means(X: Any, start: Array) -> Array:
    """Centres (k, d) of X (n, d), by Lloyd's rounds from those of a sample."""
    with importing:
        from dask_ml.cluster import KMeans

    fitted = KMeans(len(start), init=start, max_iter=LLOYD_ROUNDS).fit(X.persist())
    return np.asarray(fitted.cluster_centers_, start.dtype)


def _chunk(opened: Opaque, number: int) -> Any:
    return as_piece(opened.value, number)
