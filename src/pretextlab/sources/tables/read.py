"""Reads a table file of any supported format as batches of trimmed strings."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.tables.files import open_bytes
from pretextlab.sources.tables.json_lines import COMMENTS, json_objects
from pretextlab.sources.tables.layout import Hints, detect_layout
from pretextlab.sources.tables.lines import MAX_FIELD, detect_encoding, read_lines, too_long
from pretextlab.sources.tables.names import canonical, unique_names
from pretextlab.sources.tables.records import LABEL_TEXT, Record, read_records

BATCH_ROWS = 100_000
BATCH_CELLS = 1_000_000
BATCH_CHARACTERS = 32_000_000

EMPTY_ROWS = "Empty rows dropped"
REPEATED_HEADERS = "Repeats of the header dropped"
TOTALS = "Closing rows of totals dropped"
_TOTAL = re.compile("(grand )?(totals?|sum):?")
SHORT_ROWS = "Rows with too few fields, whose other fields count as missing"


@dataclass(frozen=True)
class Batch:
    """Rows of one file. An empty cell is an empty string."""

    cells: pa.Table
    path: Path
    numbers: Array
    unit: str = "line"

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.numbers[row]}"


def read_table(path: str | Path, names: Iterable[str] = ()) -> pa.Table:
    """A whole small table, as strings. `names` are expected columns; they help find the header."""
    file = open_table(Path(path), Hints(names=tuple(names), usual_header=True))
    empty = pa.schema([(name, pa.string()) for name in file.names]).empty_table()
    return pa.concat_tables([empty, *(batch.cells for batch in file.batches())])


class TableFile:
    """`counts` says what was dropped or mended, once the batches have been read."""

    names: list[str]
    form: str
    separator: str | None = None
    has_header = True

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.path = path
        self.encoding = encoding
        self.counts: Counter[str] = Counter()

    def batches(self) -> Iterator[Batch]:
        raise NotImplementedError

    def _batched(self, records: Iterable[Record]) -> Iterator[Batch]:
        limit = max(1, min(BATCH_ROWS, BATCH_CELLS // len(self.names)))
        numbers, cells, size = [], [], 0
        for number, fields in records:
            numbers.append(number)
            cells += fields
            size += len("".join(fields))
            if len(numbers) == limit or size > BATCH_CHARACTERS:
                yield self._batch(numbers, cells)
                numbers, cells, size = [], [], 0
        if numbers:
            yield self._batch(numbers, cells)

    def _batch(self, numbers: list[int], cells: list[str]) -> Batch:
        flat, width = pc.utf8_trim_whitespace(pa.array(cells, pa.string())), len(self.names)
        columns = [flat.take(np.arange(start, len(flat), width)) for start in range(width)]
        return Batch(pa.table(columns, self.names), self.path, np.array(numbers))


def open_table(path: Path, hints: Hints) -> TableFile:
    with open_bytes(path) as stream:
        head = stream.read(65536)
    if head.startswith(b"PAR1\x15"):
        return _Parquet(path)
    encoding = hints.encoding or detect_encoding(path, head)
    first_lines, size = [], 0
    with closing(read_lines(path, encoding)) as lines:
        for number, line in lines:
            first_lines.append((number, line))
            size += len(line)
            if number >= 400 + (hints.skip_lines or 0) or (size > 200_000 and number >= 30):
                break
    opening = "".join(line for _, line in first_lines[:10] if not line.startswith(COMMENTS))
    if hints.separator is None and re.match(r'\s*(\[\s*)?\{\s*["}]', opening):
        return _Json(path, encoding)
    return _Delimited(path, encoding, first_lines, hints)


class _Delimited(TableFile):
    def __init__(
        self, path: Path, encoding: str, first_lines: list[tuple[int, str]], hints: Hints
    ) -> None:
        super().__init__(path, encoding)
        self._layout = layout = detect_layout(path, first_lines, hints)
        self.names, self.separator = layout.names, layout.separator
        self.has_header = layout.header is not None
        self.form = f"{encoding.upper()}, {layout.describe()}"

    def batches(self) -> Iterator[Batch]:
        return self._batched(self._without_total(self._rows()))

    def _without_total(self, records: Iterator[Record]) -> Iterator[Record]:
        last = None
        for record in records:
            if last:
                yield last
            last = record
        # A row of sums has its name in one cell and gaps where there is nothing to add up.
        cells = [canonical(cell) for cell in last[1]] if last else []
        if len(cells) > 2 and "" in cells and _TOTAL.fullmatch(next(filter(None, cells), "")):
            self.counts[TOTALS] += 1
        elif last:
            yield last

    def _rows(self) -> Iterator[Record]:
        layout, width = self._layout, len(self.names)
        lines = read_lines(self.path, self.encoding, self.counts)
        table = (line for line in lines if line[0] >= layout.first_line)
        records = read_records(self.path, table, layout.separator)
        header = [canonical(cell) for cell in layout.header or []]
        if layout.header:
            next(records)
        opening = layout.header[0].casefold() if layout.header else None
        for number, fields in records:
            first = fields[0].strip() if fields else ""
            if not first and not "".join(fields).strip():
                self.counts[EMPTY_ROWS] += 1
                continue
            if first.casefold() == opening and list(map(canonical, fields[:width])) == header:
                self.counts[REPEATED_HEADERS] += 1
                continue
            if len(fields) != width:
                fields = self._fitted(number, fields)
            if layout.separator == LABEL_TEXT:
                fields[0] = first.removeprefix("__label__")  # As fastText writes it.
            yield number, fields

    def _fitted(self, number: int, fields: list[str]) -> list[str]:
        width = len(self.names)
        if "".join(fields[width:]).strip():
            raise InputError(
                f"{self.path}, line {number} has {len(fields)} fields, and the table has {width} "
                f"({self.form}). Put quotes around a field that holds the separator, or set "
                "`source.separator` or `source.skip_lines`."
            )
        self.counts[SHORT_ROWS] += len(fields) < width
        return fields[:width] + [""] * (width - len(fields))


class _Json(TableFile):
    form = "JSON"

    def __init__(self, path: Path, encoding: str) -> None:
        super().__init__(path, encoding)
        # The label's key may first appear on the last line, so every line is looked at.
        self._keys: dict[str, str] = {}
        for _, record in json_objects(path, encoding, Counter()):
            for key in record:
                self._keys.setdefault(canonical(key), key)
        if not self._keys:
            raise InputError(f"{path} has no fields. Check that it is the right file.")
        self.names = unique_names(list(self._keys.values()))

    def batches(self) -> Iterator[Batch]:
        return self._batched(self._rows())

    def _rows(self) -> Iterator[Record]:
        for number, record in json_objects(self.path, self.encoding, self.counts):
            cells = {canonical(key): cell for key, cell in record.items()}
            if any(cells.values()):
                yield number, [cells.get(key, "") for key in self._keys]
            else:
                self.counts[EMPTY_ROWS] += 1


class _Parquet(TableFile):
    form = "Parquet"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._file = pq.ParquetFile(path)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        self.names = unique_names(self._file.schema_arrow.empty_table().flatten().column_names)

    def batches(self) -> Iterator[Batch]:
        metadata, start = self._file.metadata, 1
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        fitting = BATCH_CHARACTERS * metadata.num_rows // max(size, 1)
        limit = max(1, min(BATCH_ROWS, BATCH_CELLS // len(self.names), fitting))
        try:
            for rows in self._file.iter_batches(limit):
                columns = [as_strings(column) for column in pa.table(rows).flatten().columns]
                numbers = np.arange(start, start := start + len(rows))
                batch = Batch(pa.table(columns, self.names), self.path, numbers, "row")
                for column in columns:
                    row = pc.index(pc.greater(pc.utf8_length(column), MAX_FIELD), True).as_py()
                    if row >= 0:
                        raise too_long(batch.place(row), "field", MAX_FIELD)
                yield batch
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.path} is not readable Parquet ({error}). Write it again.")


def as_strings(column: Any) -> Any:
    """An Arrow column as trimmed text. Floats keep every digit."""
    try:
        text = pc.cast(column, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = column.to_pylist()
        text = pa.array(["" if v is None else json.dumps(v, default=str) for v in values], "string")
    return pc.utf8_trim_whitespace(text.fill_null(""))
