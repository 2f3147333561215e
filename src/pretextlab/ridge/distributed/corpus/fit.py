"""From partitioned Parquet to a fitted linear psi, with the rows never leaving the workers."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from dask.delayed import delayed
from distributed import Client
from scipy import sparse

from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.errors import InputError
from pretextlab.ridge import inputs
from pretextlab.ridge.alpha_grid import DEFAULT_ALPHAS
from pretextlab.ridge.distributed.cluster import Cluster, Opaque
from pretextlab.ridge.distributed.corpus.parquet import ROWS_IN_A_BATCH, read_batches
from pretextlab.ridge.distributed.corpus.reader import Reader
from pretextlab.ridge.distributed.corpus.shuffle import paired_sources, plan_pairs
from pretextlab.ridge.distributed.partitions import Source, fit_partitions, split_into_tasks
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers.auto import Shape
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, Dataset

_PROBED_ROWS = 256
_VALUES_IN_A_BATCH = 2**25


def fit_corpus(
    client: Client,
    dataset: Dataset,
    view: FittedView,
    *,
    alphas: Any = DEFAULT_ALPHAS,
    given: Literal["none", "label", "latent"] = "none",
    pairs: int = 1_000_000,
    seed: int = 0,
    solver: str = "auto",
) -> PretextRidge:
    """Fit on the training rows, or on `pairs` CI-enforcing pairs of them if `given` names classes.

    Rows of one group, or without a group rows with the same X1, are held out together.
    """
    ridge = PretextRidge(alphas, solver=solver, client=client, random_state=seed)
    settings, names = ridge._settings(), dataset.schema.names
    paired = inputs.one_of("given", given, ("none", "label", "latent")) != "none"
    class_column = LABEL if given == "label" else LATENT
    if paired and class_column not in names:
        raise InputError(f"{dataset.info.title} has no {given} to pair by. Pass given='none'.")
    n_rows, urls = dataset.count("train"), dataset.part_urls("train")
    if n_rows == 0:
        raise InputError(f"{dataset.info.title} has no training rows. Give some.")

    cluster = Cluster(client)
    reader = Reader(view, [*dataset.info.inputs, *([GROUP] if GROUP in names else [])])
    with cluster.explaining_failures():
        probed = client.submit(_probe, Opaque((reader, urls)), pure=False).result()
    n_features, n_targets, stored_per_row = probed
    size = int(np.clip(_VALUES_IN_A_BATCH / (n_targets + stored_per_row), 1, ROWS_IN_A_BATCH))
    reader = replace(reader, batch_size=size)
    if paired:
        plan = plan_pairs(cluster, urls, class_column, pairs, seed)
        sources = paired_sources(plan, reader)
        # Pairs collapse only where their partners share a part.
        n_rows = min(pairs, int(plan.counts.sum()) * len(urls))
    else:
        shared = delayed(Opaque(reader), traverse=False)
        sources = [delayed(_own_pairs)(shared, url) for url in urls]
    shape = Shape(n_rows, n_features, n_targets, round(n_rows * stored_per_row))
    bundles = split_into_tasks(sources, shape, cluster)
    return ridge._adopt(*fit_partitions(cluster, bundles, shape, np.dtype(np.float32), settings))


def _probe(job: Opaque) -> tuple[int, int, float]:
    """d1, d2 and the stored entries in a row of X1, from the first rows."""
    reader, urls = job.value
    batches = (
        (rows, url) for url in urls for rows in read_batches(url, reader.columns, _PROBED_ROWS)
    )
    X1, X2 = reader.views(*next(batches))
    return X1.shape[1], X2.shape[1], (X1.nnz if sparse.issparse(X1) else X1.size) / len(X2)


def _own_pairs(reader: Opaque, url: str) -> Source:
    return partial(reader.value.own_pairs, url)
