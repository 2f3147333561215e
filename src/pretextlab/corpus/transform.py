"""Applies a linear psi to partitioned Parquet on the workers, part by part."""

import uuid
from collections.abc import Sequence

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dask.delayed import delayed
from distributed import Client

from pretextlab.arrays import Array
from pretextlab.corpus.parts import read_batches
from pretextlab.errors import InputError
from pretextlab.ridge.workers import Cluster, Parcel
from pretextlab.views.base import View

FORMAT = 1
COLUMN = "psi"
_ROWS_IN_A_BATCH = 2**15


def transform_corpus(
    client: Client,
    part_urls: Sequence[str],
    view: View,
    coef: Array,
    intercept: Array,
    out_url: str,
) -> int:
    """Write `out_url`/part-NNNNNN.parquet for each part, rows in order; returns their number.

    coef is (d2, d1). A file has one column, `psi`, of d2 floats a row, and appears only when whole.
    """
    cluster, out_url = Cluster(client), str(out_url).rstrip("/")
    weights = np.ascontiguousarray(coef.T, np.float32)
    model = delayed(Parcel((view, weights, intercept.astype(np.float32))), traverse=False)
    written = [
        delayed(_transform_part)(model, str(url), f"{out_url}/part-{number:06d}.parquet")
        for number, url in enumerate(part_urls)
    ]
    total, _ = cluster.compute(delayed(sum)(written), written, "Transforming")
    with cluster.explaining_failures():
        return int(total.result())


def _transform_part(model: Parcel, url: str, out_url: str) -> int:
    view, weights, intercept = model.value
    filesystem, path = fsspec.core.url_to_fs(out_url)
    folder = path.rpartition("/")[0]
    filesystem.makedirs(folder, exist_ok=True)
    # Readers of a Parquet folder skip names that start with a dot.
    draft, n_rows = f"{folder}/.{uuid.uuid4().hex}", 0
    field = pa.field(COLUMN, pa.list_(pa.float32(), len(intercept)))
    schema = pa.schema([field], metadata={"format": str(FORMAT)})
    try:
        with (
            filesystem.open(draft, "wb") as file,
            pq.ParquetWriter(file, schema, use_dictionary=False, compression="none") as writer,
        ):
            for rows in read_batches(url, None, _ROWS_IN_A_BATCH):
                X1 = view.visible(rows)
                if X1.shape[1] != len(weights):
                    raise InputError(
                        f"The view gives {X1.shape[1]} features and coef has {len(weights)}. "
                        "Pass the view that psi was fitted with, and coef of shape (d2, d1)."
                    )
                psi = np.asarray(X1 @ weights + intercept, np.float32).ravel()
                writer.write_table(
                    pa.table(
                        [pa.FixedSizeListArray.from_arrays(psi, len(intercept))], schema=schema
                    )
                )
                n_rows += len(rows)
        filesystem.mv(draft, path)
    finally:
        if filesystem.exists(draft):
            filesystem.rm(draft)
    return n_rows
