"""New raw data through a fitted model into CSV or Parquet, a batch at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.encoders.base import BATCH_ROWS
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.model.batches import in_order
from pretextlab.model.predictor import Predictor
from pretextlab.sources.dataset import NAME
from pretextlab.sources.new_data import readable_rows
from pretextlab.sources.sheets import as_spreadsheet_text
from pretextlab.store.outputs import Output

FORMAT = 1
COLUMNS = ["name", "prediction", "confidence"]
# Worth a task of Dask's even for a model that takes microseconds a row.
PIECE_ROWS = 4 * BATCH_ROWS


def predict_file(
    predictor: Predictor, path: str | Path, out: str | Path, backend: Backend = LOCAL
) -> int:
    """Write one row for each row of `path`, in order, and return how many. All or nothing."""
    output = Output(out, (".csv", ".parquet"))
    write = _write_csv if output.suffix == ".csv" else _write_parquet
    if output.size and _columns_of(output) not in (COLUMNS, COLUMNS[:2]):
        raise InputError(f"{out} exists and holds no predictions. Give --out another name.")
    output.require_unchanged()
    predicted = pa.float64() if predictor.classes is None else pa.array(predictor.classes).type
    types = [pa.string(), predicted, *[pa.float64()] * (predictor.classes is not None)]
    metadata = {"pretextlab.predictions": json.dumps({"format": FORMAT})}
    schema, count = pa.schema(zip(COLUMNS, types, strict=False), metadata), 0

    def batches() -> Iterator[pa.Table]:
        nonlocal count
        work = partial(_csv_lines if write is _write_csv else _predicted, predictor, schema)
        for batch in in_order(work, path, predictor.info, backend, "Predicting", PIECE_ROWS):
            yield batch
            count += len(batch)

    with output.drafting() as draft:
        write(draft, schema, batches())
    return count


def predictions_of(predictor: Predictor, rows: pa.Table) -> pa.Table:
    """`prediction` and, for classes, `confidence`. Both are null for an unreadable image."""
    if (readable := readable_rows(rows, predictor.info)).all():
        return pa.table(predictor.predictions(rows))
    found = pa.table(predictor.predictions(rows.filter(readable)))
    return found.take(pa.array(readable.cumsum() - 1, mask=~readable))


def _predicted(predictor: Predictor, schema: pa.Schema, rows: pa.Table) -> pa.Table:
    return pa.table([rows[NAME], *predictions_of(predictor, rows).columns], schema=schema)


def _csv_lines(predictor: Predictor, schema: pa.Schema, rows: pa.Table) -> pa.Table:
    """Spelt where they are predicted, as that takes about as long."""
    writer, ends = csv.writer(text := io.StringIO()), [0]
    for row in zip(*_predicted(predictor, schema, rows).to_pydict().values(), strict=True):
        writer.writerow(as_spreadsheet_text(c) if isinstance(c, str) else c for c in row)
        ends.append(text.tell())
    lines = text.getvalue()
    return pa.table({"line": [lines[start:end] for start, end in pairwise(ends)]})


def _write_parquet(path: Path, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_table(batch)


def _write_csv(path: Path, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(schema.names)
        for batch in batches:
            file.write("".join(batch["line"].to_pylist()))


def _columns_of(output: Output) -> list[str] | None:
    with output.existing() as file:
        if output.suffix == ".csv":
            return file.read(100).decode("utf-8-sig", "replace").split("\n")[0].strip().split(",")
        try:
            return list(pq.read_schema(file).names)
        except pa.ArrowException:
            return None
