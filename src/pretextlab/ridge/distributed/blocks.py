"""Ridge over blocks of rows that each bring their own targets, as neighbour pairs do."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import delayed
from distributed import Client
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.blocks import Blocks
from pretextlab.execution.backend import as_piece
from pretextlab.ridge.distributed.cluster import Cluster, Opaque
from pretextlab.ridge.distributed.partitions import Source, fit_partitions, split_into_tasks
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.problem import Problem
from pretextlab.ridge.solvers.auto import Shape


def fit_blocks(
    client: Client,
    problems: Blocks[Problem],
    example: tuple[Matrix, Array],
    n_rows: int,
    alphas: Any,
    seed: int,
) -> PretextRidge:
    """`example` is X1 and X2 of a few of the `n_rows` rows."""
    ridge, cluster = PretextRidge(alphas, client=client, random_state=seed), Cluster(client)
    X1, X2 = example
    stored = (X1.nnz if sparse.issparse(X1) else X1.size) / len(X2)
    shape = Shape(n_rows, X1.shape[1], X2.shape[1], round(n_rows * stored))
    shared = delayed(Opaque(problems), traverse=False)
    sources = [delayed(_source)(shared, number) for number in range(problems.count)]
    bundles = split_into_tasks(sources, shape, cluster)
    # Mean partners are themselves estimates, so the last digits of the coefficients buy nothing.
    settings = replace(ridge._settings(), proven=False)
    return ridge._adopt(*fit_partitions(cluster, bundles, shape, np.dtype(np.float32), settings))


def _source(problems: Opaque, number: int) -> Source:
    return partial(map, partial(as_piece, problems.value.open), [number])
