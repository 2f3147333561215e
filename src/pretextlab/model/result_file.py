"""The one path of `predict` and `embed`: new data through a function, into Parquet or CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab import progress
from pretextlab.execution.backend import Backend
from pretextlab.model.batches import map_new_rows
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.tables.spreadsheet import as_spreadsheet_text
from pretextlab.store.outputs import Output


@dataclass(frozen=True)
class ResultFile:
    """What to write for each new row: its name, and the columns that a model gives for it."""

    columns_of: Callable[[pa.Table], Sequence[Cells]]
    """The columns after the name, for a batch of rows. It is sent to the workers."""
    fields: pa.Schema
    """Of the whole file, the name first."""
    info: DatasetInfo
    label: str
    """Names the work in the progress display."""
    batch_rows: int
    as_csv: bool = False

    def write(self, path: str | Path, output: Output, backend: Backend, allow_shift: bool) -> int:
        """Write the results of the rows at `path`, all or nothing, and return how many."""
        output.require_unchanged()
        function, count = self._csv_lines if self.as_csv else self._rows, 0
        batches = map_new_rows(
            function, path, self.info, backend, batch_rows=self.batch_rows, allow_shift=allow_shift
        )
        with (
            progress.working_on(self.label),
            output.drafting() as draft,
            self._writer(draft) as write,
        ):
            for batch in batches:
                write(batch)
                progress.advance(self.label, count := count + len(batch), 0)
        return count

    def _rows(self, rows: pa.Table) -> pa.Table:
        return pa.table([rows[NAME], *self.columns_of(rows)], schema=self.fields)

    def _csv_lines(self, rows: pa.Table) -> pa.Table:
        """The workers spell their rows as lines too, since that takes about as long."""
        writer, ends = csv.writer(text := io.StringIO()), [0]
        for row in zip(*self._rows(rows).to_pydict().values(), strict=True):
            writer.writerow(as_spreadsheet_text(c) if isinstance(c, str) else c for c in row)
            ends.append(text.tell())
        lines = text.getvalue()
        return pa.table({"line": [lines[start:end] for start, end in pairwise(ends)]})

    @contextmanager
    def _writer(self, path: Path) -> Iterator[Callable[[pa.Table], object]]:
        if self.as_csv:
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(self.fields.names)
                yield lambda batch: file.write("".join(batch["line"].to_pylist()))
        else:
            with pq.ParquetWriter(path, self.fields, use_dictionary=False) as writer:
                yield writer.write_table


def parquet_schema_of(output: Output) -> pa.Schema:
    """That of the file which is there already. It is empty if that is no Parquet file."""
    with output.existing() as file:
        try:
            return pq.read_schema(file)
        except pa.ArrowException:
            return pa.schema([])
