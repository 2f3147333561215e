"""From partitioned Parquet to a fitted linear psi, with the rows never leaving the workers."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from dask.delayed import delayed
from distributed import Client
from scipy import sparse

from pretextlab.corpus.pairs import paired_sources, plan_pairs
from pretextlab.corpus.parts import ROWS_IN_A_BATCH, read_batches
from pretextlab.corpus.reader import Reader
from pretextlab.errors import InputError
from pretextlab.ridge import inputs
from pretextlab.ridge.choice import Shape
from pretextlab.ridge.estimator import DEFAULT_ALPHAS, PretextRidge
from pretextlab.ridge.partitions import Source, bundle, fit_partitions
from pretextlab.ridge.workers import Cluster, Parcel
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, Dataset
from pretextlab.views.base import View

_PROBED_ROWS = 256
_VALUES_IN_A_BATCH = 2**25


def fit_corpus(
    client: Client,
    dataset: Dataset,
    view: View,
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
        probed = client.submit(_probe, Parcel((reader, urls)), pure=False).result()
    n_features, n_targets, stored_per_row = probed
    size = int(np.clip(_VALUES_IN_A_BATCH / (n_targets + stored_per_row), 1, ROWS_IN_A_BATCH))
    reader = replace(reader, batch_size=size)
    if paired:
        plan = plan_pairs(cluster, urls, class_column, pairs, seed)
        sources = paired_sources(plan, reader)
        # Pairs collapse only where their partners share a part.
        n_rows = min(pairs, int(plan.counts.sum()) * len(urls))
    else:
        shared = delayed(Parcel(reader), traverse=False)
        sources = [delayed(_own_pairs)(shared, url) for url in urls]
    shape = Shape(n_rows, n_features, n_targets, round(n_rows * stored_per_row))
    bundles = bundle(sources, shape, cluster)
    return ridge._adopt(*fit_partitions(cluster, bundles, shape, np.dtype(np.float32), settings))


def _probe(job: Parcel) -> tuple[int, int, float]:
    """d1, d2 and the stored entries in a row of X1, from the first rows."""
    reader, urls = job.value
    batches = (
        (rows, url) for url in urls for rows in read_batches(url, reader.columns, _PROBED_ROWS)
    )
    X1, X2 = reader.views(*next(batches))
    return X1.shape[1], X2.shape[1], (X1.nnz if sparse.issparse(X1) else X1.size) / len(X2)


def _own_pairs(reader: Parcel, url: str) -> Source:
    return partial(reader.value.own_pairs, url)
