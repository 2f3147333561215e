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
from pretextlab.model.batches import RowJob
from pretextlab.model.result_parts import PartsWriter
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.shift import CellCounts, require_no_shift
from pretextlab.sources.tables.selection import ALL, Selection
from pretextlab.sources.tables.spreadsheet import as_spreadsheet_text
from pretextlab.sources.tables.tag_cells import tag_cells
from pretextlab.store.output_folder import OutputFolder
from pretextlab.store.outputs import Output


@dataclass(frozen=True)
class Results:
    """What to write for each new row: its name, and the columns that a model gives for it."""

    columns_of: Callable[[pa.Table], Sequence[Cells]]
    """The columns after the name, for a batch of rows. It is sent to the workers."""
    fields: pa.Schema
    """Of the whole output, the name first."""
    info: DatasetInfo
    label: str
    """Names the work in the progress display."""
    batch_rows: int
    selection: Selection = ALL

    def to_file(
        self,
        path: str | Path,
        output: Output,
        backend: Backend,
        allow_shift: bool,
        as_csv: bool = False,
    ) -> int:
        """Write the results of the rows at `path`, all or nothing, and return how many."""
        output.require_unchanged()
        function = self._csv_lines if as_csv else self._rows
        job = RowJob(function, self.info, self.batch_rows, self.selection)
        count, cells = 0, CellCounts()
        with progress.working_on(self.label), output.drafting() as draft:
            with self._writer(draft, as_csv) as write:
                for result in job.at(path, backend):
                    write(result.rows)
                    cells.merge(result.counts)
                    progress.advance(self.label, count := count + len(result.rows), 0)
            self._require_no_shift(cells, path, allow_shift)
        return count

    def to_folder(
        self, path: str | Path, output: OutputFolder, backend: Backend, allow_shift: bool
    ) -> int:
        """As `to_file`, for a folder of Parquet parts."""
        with progress.working_on(self.label):
            output.require_unchanged(backend)
            with output.drafting() as (draft, publish):
                job = RowJob(self._rows, self.info, self.batch_rows, self.selection)
                writer = PartsWriter(job, draft, self.label)
                written = writer.write(path, backend)
                self._require_no_shift(written.counts, path, allow_shift)
                # Without any part, a reader would find no columns.
                publish(written.parts or [writer.add(self.fields.empty_table())])
        return written.rows

    def _require_no_shift(self, cells: CellCounts, path: str | Path, allowed: bool) -> None:
        require_no_shift(cells, self.info.schema, path, allowed=allowed, setting="--allow-shift")

    def _rows(self, rows: pa.Table) -> pa.Table:
        return pa.table([rows[NAME], *self.columns_of(rows)], schema=self.fields)

    def _csv_lines(self, rows: pa.Table) -> pa.Table:
        """The workers spell their rows as lines too, since that takes about as long."""
        writer, ends = csv.writer(text := io.StringIO()), [0]
        columns = (
            tag_cells(it.cast(pa.list_(pa.string()))) if pa.types.is_list(it.type) else it
            for it in self._rows(rows).columns
        )
        for row in zip(*(column.to_pylist() for column in columns), strict=True):
            writer.writerow(as_spreadsheet_text(c) if isinstance(c, str) else c for c in row)
            ends.append(text.tell())
        lines = text.getvalue()
        return pa.table({"line": [lines[start:end] for start, end in pairwise(ends)]})

    @contextmanager
    def _writer(self, path: Path, as_csv: bool) -> Iterator[Callable[[pa.Table], object]]:
        if as_csv:
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(map(as_spreadsheet_text, self.fields.names))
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
