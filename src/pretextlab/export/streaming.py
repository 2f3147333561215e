"""New raw data through a finished psi into Parquet, a batch at a time."""

import json
from pathlib import Path
from secrets import token_hex

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.export.saving import Model
from pretextlab.learners.representation import BATCH_ROWS
from pretextlab.sources.dataset import NAME
from pretextlab.sources.registry import rows_of_file

FORMAT = 1


def embed_file(model: Model, path: Path, out: Path) -> int:
    """Write `name` and `embedding` for each row, and return how many. All or nothing."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out} cannot be written. Give --out a file in a folder that exists.")
    if out.exists() and not _holds_embeddings(out):
        raise InputError(f"{out} exists and holds no embeddings. Give --out another name.")
    header = json.dumps({"format": FORMAT, "method": model.method})
    vector = pa.list_(pa.float32(), model.width)
    schema = pa.schema([("name", pa.string()), ("embedding", vector)], {"pretextlab": header})
    draft, count = out.with_name(f".{out.name}.{token_hex(4)}"), 0
    try:
        with pq.ParquetWriter(draft, schema, use_dictionary=False) as writer:
            for table in rows_of_file(path, model.info):
                for start in range(0, len(table), BATCH_ROWS):
                    rows = table.slice(start, BATCH_ROWS)
                    values = pa.array(model.representation.embed(rows).ravel())
                    columns = [rows[NAME], pa.FixedSizeListArray.from_arrays(values, model.width)]
                    writer.write_table(pa.table(columns, schema=schema))
                    count += len(rows)
                    progress.advance("Embedding", count, 0)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _holds_embeddings(path: Path) -> bool:
    try:
        return b"pretextlab" in (pq.read_schema(path).metadata or {})
    except pa.ArrowException:
        return path.stat().st_size == 0
