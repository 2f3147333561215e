"""Finds the rows of the data that a filled sheet is about, and checks the sheet against them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_text, as_text_table
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, parse_row_id
from pretextlab.sources.tables.spreadsheet import ANY_DATE, plain_cell

_WORD = re.compile(r"[a-z]{2,}")
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Row:
    """A row of the data."""

    position: int
    cells: dict[str, str]
    """Its cells by column, without its label."""
    checksum: str
    has_label: bool


@dataclass
class SheetLine:
    """A line of a sheet, with the row of the data that it is about once that has been found."""

    place: str
    row_id: str
    cells: dict[str, str]
    """Its cells in the columns that the data has too, as `plain_cell` gives them."""
    has_label: bool
    is_copy: bool = False
    """Whether its id is a further one on the line, whose cells are those of the first."""
    row: Row | None = None

    def differs(self, column: str) -> bool:
        if self.row is None or self.is_copy:
            return False
        return plain_cell(self.row.cells[column]) != self.cells[column]


@dataclass(frozen=True)
class SearchableRows:
    """The data that a sheet was written from, which need not fit in memory."""

    search: Callable[[Callable[[Batch], list[Row]]], Iterable[Row]]
    """Applies a function to every batch of the data, and gives all the rows that it returns."""
    columns: Sequence[str]
    """The data's columns, without `label`."""
    label: str | None
    checksums: Callable[[Batch], Iterable[str]] | None = None
    """Gives the checksum of each row in a batch. By default it is that of the row's cells."""
    name_column: str | None = None
    """A column that names the rows, so that any other name in a sheet means another row."""


def find_rows(lines: list[SheetLine], data: SearchableRows, key: str | None) -> None:
    """Set each line's `row`: by its position, else by its checksum, else by its cells.

    Where cells and ids disagree, `key` is the column that decides. Without one, that is an error.
    """
    select = _Selector(data.label, data.checksums)
    ids = [parse_row_id(line.row_id, line.place) for line in lines]
    positions = np.array([position for position, _ in ids])
    in_place = {row.position: row for row in data.search(partial(select.at, positions))}
    for line, (position, check) in zip(lines, ids, strict=True):
        if (row := in_place.get(position)) and check in (None, row.checksum):
            line.row = row

    moved = [(line, check) for line, (_, check) in zip(lines, ids, strict=True) if not line.row]
    if any(line.has_label and check for line, check in moved):
        found = data.search(partial(select.with_checksum, {it for _, it in moved}, len(lines)))
        _assign([(it, check or "") for it, check in moved], _grouped(found, _checksum), lines)

    # A date comes back in any form, or as a count of days, so it tells nothing.
    columns = [n for n in lines[0].cells if {it.cells[n] for it in lines} - {ANY_DATE, ""}]
    if key != ROW_ID:
        displaced = {name: _displaced(lines, name, name == data.name_column) for name in columns}
        if key is not None and displaced.get(key):
            _follow_column(lines, key, key == data.name_column)
        elif disagreeing := [name for name in columns if displaced[name]]:
            column = _most_varied(lines, disagreeing)
            raise _question(displaced[column], column, column == data.name_column)

    # The data's own cells may have changed their form, or it may have gained columns. A name
    # that is merely like that of a lost row is no such case.
    if key is not None and key in columns:
        _find_by_cells(lines, [key], data, select)
    elif key != ROW_ID and not data.name_column and 2 * len(columns) >= len(data.columns):
        _find_by_cells(lines, columns, data, select)


@dataclass(frozen=True)
class _Selector:
    """Picks rows from a batch. It is sent to the workers that read the data."""

    label: str | None
    checksums: Callable[[Batch], Iterable[str]] | None

    def at(self, positions: Array, batch: Batch) -> list[Row]:
        return self._rows(batch, np.flatnonzero(np.isin(batch.positions, positions)))

    def with_checksum(self, wanted: Collection[str | None], most: int, batch: Batch) -> list[Row]:
        """At most `most` rows for each checksum, however many equal rows there are."""
        fitting = (pair for pair in enumerate(self._checksums(batch)) if pair[1] in wanted)
        equal = _grouped(fitting, lambda pair: pair[1])
        return self._rows(batch, [at for pairs in equal.values() for at, _ in pairs[:most]])

    def with_cell(self, column: str, wanted: Collection[str], batch: Batch) -> list[Row]:
        cells = as_text(batch.cells[column])
        fitting = [cell for cell in cells.unique().to_pylist() if plain_cell(cell) in wanted]
        return self._rows(batch, np.flatnonzero(pc.is_in(cells, pa.array(fitting, "string"))))

    def _checksums(self, batch: Batch) -> Iterable[str]:
        if self.checksums:
            return self.checksums(batch)
        cells = as_text_table(batch.cells.drop_columns([self.label] if self.label else []))
        return map(checksum_of_cells, zip(*(it.to_pylist() for it in cells.columns), strict=True))

    def _rows(self, batch: Batch, chosen: ArrayLike) -> list[Row]:
        batch, rows = batch.take(np.asarray(chosen, np.int64)), []
        records = as_text_table(batch.cells).to_pylist()
        for at, cells, check in zip(batch.positions, records, self._checksums(batch), strict=True):
            has_label = bool(cells.pop(self.label, ""))
            rows.append(Row(int(at), cells, check, has_label))
        return rows


def _checksum(row: Row) -> str:
    return row.checksum


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _most_varied(lines: list[SheetLine], columns: list[str]) -> str:
    return max(columns, key=lambda name: len({line.cells[name] for line in lines}))


def _assign(
    lost: Iterable[tuple[SheetLine, _Key]],
    candidates: Mapping[_Key, list[Row]],
    lines: list[SheetLine],
) -> None:
    """Give each `lost` line one of the `candidates` under its key that no other line has.

    It gets the row that is most like it, and among equal rows one without a label.
    """
    taken = {line.row.position for line in lines if line.row}
    for line, wanted in sorted(lost, key=lambda pair: not pair[0].has_label):
        if free := [row for row in candidates.get(wanted, ()) if row.position not in taken]:
            line.row = min(free, key=partial(_distance, line))
            taken.add(line.row.position)


def _distance(line: SheetLine, row: Row) -> tuple[int, bool]:
    unequal = sum(plain_cell(row.cells[name]) != cell for name, cell in line.cells.items())
    return unequal, row.has_label


def _find_by_cells(
    lines: list[SheetLine], columns: list[str], data: SearchableRows, select: _Selector
) -> None:
    """Find the labelled lines that still have no row by their cells in `columns`."""
    lost = [line for line in lines if line.has_label and not line.row]
    if not (lost and columns):
        return
    column = _most_varied(lines, columns)
    rows = data.search(partial(select.with_cell, column, {it.cells[column] for it in lost} - {""}))
    found = _grouped(rows, lambda row: tuple(plain_cell(row.cells[name]) for name in columns))
    # Rows that differ in another column leave it open which of them is meant.
    clear = {cells: rows for cells, rows in found.items() if len(set(map(_checksum, rows))) == 1}
    _assign([(it, tuple(it.cells[name] for name in columns)) for it in lost], clear, lines)


def _displaced(lines: list[SheetLine], column: str, names_rows: bool) -> list[SheetLine]:
    """The labelled lines that show another row's cell, and not just a corrected or reformatted one.

    That happens when a user sorts one column of the sheet alone.
    """
    changed = [
        (it, plain_cell(it.row.cells[column])) for it in lines if it.row and it.differs(column)
    ]
    absent = {own for _, own in changed} - {""}

    def is_another_rows(shown: str, own: str) -> bool:
        return bool(shown) if names_rows else shown in absent or _is_other_text(shown, own)

    return [it for it, own in changed if it.has_label and is_another_rows(it.cells[column], own)]


def _is_other_text(shown: str, own: str) -> bool:
    """Whether two texts share few words. Only ASCII counts, which survives a wrong encoding."""
    words = [_WORD.findall(text[:2000]) for text in (shown, own)]
    if min(map(len, words)) < 3:
        return False
    return SequenceMatcher(None, words[0], words[1], autojunk=False).ratio() < 0.6


def _follow_column(lines: list[SheetLine], column: str, names_rows: bool) -> None:
    """Give each line the row whose cell it shows. One that shows no name keeps its id's row."""
    differing = [it for it in lines if it.differs(column) and (it.cells[column] or not names_rows)]
    rows = _grouped((it.row for it in differing if it.row), lambda it: plain_cell(it.cells[column]))
    for line in differing:
        line.row = None
    _assign([(line, line.cells[column]) for line in differing], rows, lines)


def _question(displaced: list[SheetLine], column: str, names_rows: bool) -> InputError:
    first = displaced[0]
    assert first.row
    own = first.row.cells[column]
    # As the key, a column of short cells would no longer be an input.
    keeps_role = names_rows or len(own.split()) > 2
    also = "" if keeps_role else " (and its role in `source.types`, if it is an input)"
    return InputError(
        f"{first.place}: the cell of {column!r} is not that of the row {first.row_id}, which has "
        f"{own[:60]!r}. {len(displaced):,} rows are like this, as when one column is sorted alone. "
        f"If each label belongs to the {column!r} beside it, set `source.key: {column}`{also}. If "
        f"it belongs to its id, set `source.key: {ROW_ID}`."
    )
