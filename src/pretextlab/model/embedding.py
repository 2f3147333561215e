"""New raw data through a finished psi into Parquet, a batch at a time."""

import json
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.encoders.base import BATCH_ROWS
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.model.batches import in_order
from pretextlab.model.saving import Model
from pretextlab.sources.dataset import NAME
from pretextlab.store.outputs import Output

FORMAT = 1


def embed_file(model: Model, path: str | Path, out: str | Path, backend: Backend = LOCAL) -> int:
    """Write `name` and `embedding` for each row, and return how many. All or nothing."""
    output = Output(out)
    if output.size and not _holds_embeddings(output):
        raise InputError(f"{out} exists and holds no embeddings. Give --out another name.")
    output.require_unchanged()
    header = json.dumps({"format": FORMAT, "method": model.method})
    vector = pa.list_(pa.float32(), model.width)
    schema = pa.schema([("name", pa.string()), ("embedding", vector)], {"pretextlab": header})
    embedded, count = partial(_embedded, model, schema), 0
    with (
        output.drafting() as draft,
        pq.ParquetWriter(draft, schema, use_dictionary=False) as writer,
    ):
        for batch in in_order(embedded, path, model.info, backend, "Embedding", BATCH_ROWS):
            writer.write_table(batch)
            count += len(batch)
    return count


def _embedded(model: Model, schema: pa.Schema, rows: pa.Table) -> pa.Table:
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(model.embed(rows).ravel()), model.width)
    return pa.table([rows[NAME], vectors], schema=schema)


def _holds_embeddings(output: Output) -> bool:
    with output.existing() as file:
        try:
            return b"pretextlab" in (pq.read_schema(file).metadata or {})
        except pa.ArrowException:
            return False
