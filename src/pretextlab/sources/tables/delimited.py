"""Delimited text. pyarrow parses a block of regular rows, and the csv module any other block."""

import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import EDGE
from pretextlab.sources.tables import read
from pretextlab.sources.tables.layout import Layout
from pretextlab.sources.tables.limits import MAX_FIELD, MAX_ROW
from pretextlab.sources.tables.names import canonical, listing
from pretextlab.sources.tables.read import EMPTY_ROWS, Block, TableFile
from pretextlab.sources.tables.records import BLANKS, LINES, Record, read_records
from pretextlab.sources.tables.surveys import own_columns
from pretextlab.sources.tables.text import Text

REPEATED_HEADERS = "Repeats of the header dropped"
TOTALS = "Closing rows of totals dropped"
SHORT_ROWS = "Rows with too few fields, whose other fields count as missing"
_TOTAL = re.compile("(grand )?(totals?|sum):?")


class Delimited(TableFile):
    """A file of delimited text whose layout has been detected."""

    text: Text

    def __init__(self, text: Text, layout: Layout) -> None:
        super().__init__(text.path, text)
        self._layout, self._width = layout, len(layout.names)
        self.names, self.separator = layout.names, layout.separator
        self.has_header = layout.header is not None
        if layout.header and not layout.header[0] and all(layout.header[1:]):
            self.declared[self.names[0]] = "unnamed"
        self.form = f"{str(text.encoding).upper()}, {layout.describe()}"
        self.declared |= own_columns(self.names, bool(layout.further_lines))
        if layout.doubtful_row:
            cells = listing([*filter(None, layout.doubtful_row)], 3)
            self.warnings.append(
                f"{self.path.name}, line {layout.further_lines[0]} is unlike the rows below it, "
                f"and is taken for part of the header: {cells}. If it is a row, set "
                "`source.header_rows: 1`."
            )
        self._stray: list[Record] = []

    def _blocks(self) -> Iterator[Block]:
        text, layout, number = self.text, self._layout, self._layout.first_line
        size = max(read.BATCH_CHARACTERS, 6 * read.CELLS_A_COLUMN * self._width)
        self._stray = []
        with text.open() as stream:

            def records(lines: list[str]) -> Iterator[Record]:
                return read_records(
                    self.path,
                    lines,
                    number,
                    layout.separator,
                    next_line,
                    self._width,
                    self.counts,
                    layout.quote,
                )

            def next_line() -> str:
                return text.read(stream)

            for _ in range(number - 1):
                next_line()
            while layout.header and number <= max((layout.first_line, *layout.further_lines)):
                next(records(lines := [next_line()]))
                number += len(lines)
            held: list[Record] = []
            while block := text.read(stream, size):
                if not held and (regular := self._regular(block)) is not None:
                    cells, needs_cleaning = regular
                    for start in range(0, len(cells), read.BATCH_ROWS):
                        part = cells.slice(start, read.BATCH_ROWS)
                        yield part, number + start + np.arange(len(part)), needs_cleaning
                    number += len(cells)
                else:
                    lines = io.StringIO(block, newline="").readlines()
                    yield from self._blocks_of(self._rows(records(lines), held))
                    number += len(lines)
        self.counts[TOTALS] += bool(held) and self._is_total(held[0][1])
        if self._stray and (said := self._on_stray_cells()) not in self.warnings:
            self.warnings.append(said)

    def _on_stray_cells(self) -> str:
        shown = "; ".join(f"{self.unit} {at} has {listing(it, 3)}" for at, it in self._stray[:5])
        return (
            f"{self.path.name}: cells in columns without a name are left out, in "
            f"{len(self._stray):,} of its rows: {shown}. If a field was split at a separator, put "
            "quotes around it. To read those columns, name them in the header."
        )

    def _regular(self, block: str) -> tuple[pa.Table, bool] | None:
        """Parse a block with pyarrow, if each line is one full row that needs no mending.

        Returns its cells and whether any may be padded or too long, or None for any other block.
        """
        mark, header = self._layout.separator, self._layout.header
        if self._width == 1 or len(mark.encode()) > 1 or mark in (BLANKS, '"'):
            return None
        if self._layout.quote == "'" and ("'" in block or '"' in block):
            return None
        field = f'("([^"\r\n]|"")*"|[^"\r\n\\x{ord(mark):02x}]*)'
        row = f"^{field}([\r\n\\x{ord(mark):02x}]{field})*$"
        if '"' in block and not pc.match_substring_regex(block, row).as_py():
            return None
        if "\r" in block and block.count("\r") != block.count("\r\n"):
            return None
        content, names = block.encode(), list(map(str, range(self._width)))
        try:
            cells = csv.read_csv(
                pa.BufferReader(content),
                csv.ReadOptions(column_names=names, block_size=max(2**19, len(names) << 10)),
                csv.ParseOptions(delimiter=mark),
                csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "string")),
            )
        except pa.ArrowException:
            return None
        ends = np.flatnonzero(np.frombuffer(content, "u1")[:-1] == ord("\n"))
        lengths = np.diff(ends, prepend=0, append=len(content))
        if len(cells) != len(lengths) or lengths.max() > MAX_ROW:
            return None
        firsts = pc.utf8_lower(pc.utf8_trim(cells[0], EDGE))
        if header and header[0] and pc.any(pc.equal(firsts, header[0].lower())).as_py():
            return None
        # A row that starts with a gap may be a header again, or follow the totals.
        if pc.any(pc.equal(firsts, "")).as_py() and (
            not firsts[-1].as_py() or (header and not header[0])
        ):
            return None
        if self._is_total([column[-1].as_py() for column in cells.columns[:50]]):
            return None
        padded = any(blank in block for blank in EDGE if blank not in (mark, "\r", "\n"))
        return cells, padded or (mark in EDGE and '"' in block) or lengths.max() > MAX_FIELD

    def _is_total(self, fields: list[str]) -> bool:
        """Whether this is a row of sums: a name such as Total, and gaps where nothing adds up."""
        if len(fields) < 3 or not _TOTAL.fullmatch(canonical(next(filter(str.strip, fields), ""))):
            return False
        return not all(map(str.strip, fields))

    def _rows(self, records: Iterable[Record], held: list[Record]) -> Iterator[Record]:
        """The records that are rows of the table, each as wide as the table.

        A row of totals, and a blank line in a table of one column, count only if a row follows.
        Until then they wait in `held`, which outlasts the block.
        """
        width, header = self._width, list(map(canonical, self._layout.header or []))
        opening = "".join(self._layout.header or [])[:1].casefold()
        for number, fields in records:
            content = "".join(fields).strip(EDGE)
            if not content and len(fields) < 2 <= width:
                self.counts[EMPTY_ROWS] += 1
            elif not content and (held or not fields):
                held.append((number, [""] * width))
            elif (
                content[:1].casefold() == opening and list(map(canonical, fields[:width])) == header
            ):
                self.counts[REPEATED_HEADERS] += 1
            else:
                yield from held
                held.clear()
                fields = fields if len(fields) == width else self._fitted(number, fields)
                if self._is_total(fields):
                    held.append((number, fields))
                else:
                    yield number, fields

    def _fitted(self, number: int, fields: list[str]) -> list[str]:
        """The fields of line `number`, padded or cut to the table's width if nothing is lost."""
        width = self._width
        if width == 1 and self._layout.separator == "\t":
            return ["\t".join(fields)]
        room = width + self._layout.unnamed
        if "".join(fields[room:]).strip(EDGE):
            raise InputError(
                f"{self.path}, line {number} has {len(fields)} fields, and the table has {room} "
                f"({self.form}). Put quotes around a field that holds the separator, or set "
                "`source.separator`, `source.quote`, `source.skip_lines` or "
                f"`source.layout: {LINES}`."
            )
        if stray := [field for field in fields[width:] if field.strip(EDGE)]:
            self._stray.append((number, stray if len(self._stray) < 5 else []))
        self.counts[SHORT_ROWS] += len(fields) < width and any(fields)
        return fields[:width] + [""] * (width - len(fields))
