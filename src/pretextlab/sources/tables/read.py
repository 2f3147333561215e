"""A table file as batches of cells, whatever its format."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import (
    EDGE,
    Cells,
    as_text,
    is_text,
    is_vector,
)
from pretextlab.sources.columns.dates import is_date_type
from pretextlab.sources.columns.durations import is_duration_type
from pretextlab.sources.tables.limits import MAX_FIELD, too_long
from pretextlab.sources.tables.names import canonical, listing, printable
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.text import Text

BATCH_ROWS = 100_000
BATCH_CELLS = 1_000_000
BATCH_CHARACTERS = 16_000_000
# A wide table's batch may be this much larger for each column, as each costs a few calls.
CELLS_A_COLUMN = 500

EMPTY_ROWS = "Empty rows dropped"

# Cells, the number of each row's line, and whether any cell may be padded or too long.
Block = tuple[pa.Table, Array, bool]


@dataclass(frozen=True)
class Batch:
    """Some rows of one file. Their cells are strings, with '' for an empty one, unless typed."""

    cells: pa.Table
    path: Path
    numbers: Array
    """(n,) each row's line, or other `unit`, as messages give it."""
    positions: Array
    """(n,) each row's position among all rows, from 0. Empty rows count too."""
    unit: str = "line"

    def place(self, row: int) -> str:
        """Where a row of this batch stands, for a message."""
        return f"{self.path}, {self.unit} {self.numbers[row]}"

    def take(self, rows: Array) -> "Batch":
        numbers, positions = self.numbers[rows], self.positions[rows]
        return Batch(self.cells.take(rows), self.path, numbers, positions, self.unit)

    def row_names(self, file_name: str, identifiers: Cells | None = None) -> Cells:
        """Each row's identifier, or FILE:LINE where it has none."""
        shown = printable(file_name)
        places = pc.binary_join_element_wise(shown, pa.array(self.numbers).cast("string"), ":")
        if identifiers is None:
            return places
        identifiers = as_text(identifiers)
        return pc.if_else(pc.equal(identifiers, ""), places, identifiers)


class TableFile:
    """An opened table. Each format derives from it, and writes `_records` or `_blocks`.

    Attributes:
        names: Of its columns. Without a header, they are their positions.
        form: Its format and dialect, in words for the user.
        separator: None unless it is delimited text.
        unit: What messages call a row's place, such as line or row.
        counts: After `batches`, what was dropped or mended, and how often.
        n_rows: After `batches`, how many rows it has, empty ones included.
    """

    names: list[str]
    form: str
    separator: str | None = None
    has_header = True
    unit = "line"
    drops_empty_rows = True

    def __init__(self, path: Path, text: Text | None = None) -> None:
        self.path, self.text, self.n_rows = path, text, 0
        self.counts: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.declared: dict[str, str] = {}
        """The roles that the format itself gives to columns."""
        self.constants: dict[str, str] = {}
        """Columns that its path gives, as in year=2024/, with their value. They end `names`."""

    def _records(self) -> Iterator[Record]:
        raise NotImplementedError

    def _blocks(self) -> Iterator[Block]:
        return self._blocks_of(self._records())

    def _blocks_of(self, records: Iterable[Record]) -> Iterator[Block]:
        numbers, cells, size, limit = [], [], 0, self._batch_rows()
        for number, fields in records:
            numbers.append(number)
            cells += fields
            size += len("".join(fields))
            if len(numbers) == limit or size > BATCH_CHARACTERS:
                yield _block(numbers, cells)
                numbers, cells, size = [], [], 0
        if numbers:
            yield _block(numbers, cells)

    def _batch_rows(self) -> int:
        return min(BATCH_ROWS, max(CELLS_A_COLUMN, BATCH_CELLS // len(self.names)))

    def batches(
        self, *, keep_empty: bool = False, trim: bool = True, typed: bool = False
    ) -> Iterator[Batch]:
        """Read the file from its start.

        Args:
            keep_empty: Keep the rows whose cells are all empty.
            trim: Remove the blanks around each cell.
            typed: Leave Parquet's numbers, times and vectors as they are, with null for a gap.
        """
        self.counts, self.n_rows = Counter(), 0
        for cells, numbers, needs_cleaning in self._blocks():
            given = trimmed = cells.columns if typed else list(map(as_text, cells.columns))
            if needs_cleaning:
                trimmed = [pc.utf8_trim(it, EDGE) if is_text(it) else it for it in given]
            columns = [*(trimmed if trim else given)]
            columns += [pa.repeat(value, len(cells)) for value in self.constants.values()]
            positions, self.n_rows = self.n_rows + np.arange(len(cells)), self.n_rows + len(cells)
            batch = Batch(pa.table(columns, self.names), self.path, numbers, positions, self.unit)
            if needs_cleaning:
                _require_short(given, batch)
            empty = np.full(len(cells), self.drops_empty_rows and not keep_empty)
            for column in trimmed:
                if empty.any():
                    empty &= pc.binary_length(column).to_numpy() == 0
            self.counts[EMPTY_ROWS] += int(empty.sum())
            if not empty.all():
                yield batch.take(np.flatnonzero(~empty)) if empty.any() else batch
        self.counts = +self.counts


def _require_short(columns: list[Cells], batch: Batch) -> None:
    for column in filter(is_text, columns):
        if (
            column.nbytes > MAX_FIELD
            and (lengths := pc.utf8_length(column).to_numpy()).max() > MAX_FIELD
        ):
            raise too_long(batch.place(int(np.argmax(lengths > MAX_FIELD))), "field")


def _block(numbers: list[int], cells: list[str]) -> Block:
    flat, width = pa.array(cells, pa.string()), len(cells) // len(numbers)
    columns = [flat.take(np.arange(start, len(flat), width)) for start in range(width)]
    return pa.table(columns, [""] * width), np.array(numbers), True


def keeps_its_type(kind: pa.DataType) -> bool:
    """Whether a column of this Arrow type reaches the schema as it is, and not as strings."""
    is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())
    return bool(is_number or is_date_type(kind) or is_duration_type(kind) or is_vector(kind))


def aligned(
    file: TableFile, names: Sequence[str], optional: Collection[str], **options: bool
) -> Iterator[Batch]:
    """The file's batches with the columns `names`, whatever its own order and spelling of them.

    A file without a header is matched by position. An `optional` column that it lacks is empty.
    """
    found: dict[str, str | None]
    if not file.has_header and len(file.names) == len(names):
        found = dict(zip(names, file.names, strict=True))
    else:
        own = {canonical(name): name for name in file.names}
        exact = set(file.names)
        found = {n: n if n in exact else own.get(canonical(n)) for n in names}
    if lacking := [name for name in names if found[name] is None and name not in optional]:
        raise InputError(
            f"{file.path} lacks the columns {listing(lacking)}; it has {listing(file.names)}. "
            "Give every file the same columns."
        )
    for batch in file.batches(**options):
        if file.names == names:
            yield batch
            continue
        empty = pa.repeat("", len(batch.cells))
        columns = [empty if own is None else batch.cells[own] for own in found.values()]
        yield replace(batch, cells=pa.table(columns, list(names)))
