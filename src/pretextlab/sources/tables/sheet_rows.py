"""Finds the rows of the data that a filled sheet is about, and checks the sheet against them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.tables.read import Batch, as_text, as_text_table
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, parse_row_id
from pretextlab.sources.tables.spreadsheet import ANY_DATE, plain_cell

_WORD = re.compile(r"[a-z]{2,}")


@dataclass(frozen=True)
class Row:
    """A row of the data."""

    position: int
    cells: dict[str, str]
    """Without its label."""
    checksum: str
    has_label: bool


@dataclass
class Entry:
    """A line of a sheet."""

    place: str
    row_id: str
    cells: dict[str, str]
    """Of the columns that the data has too, as `plain_cell` gives them."""
    has_label: bool
    row: Row | None = None

    def differs(self, column: str) -> bool:
        return self.row is not None and plain_cell(self.row.cells[column]) != self.cells[column]


@dataclass(frozen=True)
class SearchableRows:
    search: Callable[[Callable[[Batch], list[Row]]], Iterable[Row]]
    """Applies a function to every batch of the data, and gives all that it returns."""
    columns: Sequence[str]
    """Without `label`."""
    label: str | None


def find_rows(entries: list[Entry], data: SearchableRows, key: str | None) -> None:
    """Set each entry's `row`: by its position, else by its checksum, else by its cells.

    Where cells and ids disagree, `key` is the column to believe. Without one, that is an error.
    """
    ids = [parse_row_id(entry.row_id, entry.place) for entry in entries]
    positions = np.array([position for position, _ in ids])
    in_place = {row.position: row for row in data.search(partial(_at, positions, data.label))}
    for entry, (position, check) in zip(entries, ids, strict=True):
        if (row := in_place.get(position)) and check in (None, row.checksum):
            entry.row = row

    moved = [
        (entry, check) for entry, (_, check) in zip(entries, ids, strict=True) if not entry.row
    ]
    if any(entry.has_label and check for entry, check in moved):
        select = partial(_with_checksum, {check for _, check in moved}, len(entries), data.label)
        _assign(moved, _grouped(data.search(select), lambda row: row.checksum), entries)

    # A date comes back in any form, or as a count of days, so it tells nothing.
    columns = [n for n in entries[0].cells if {it.cells[n] for it in entries} - {ANY_DATE, ""}]
    displaced = {} if key == ROW_ID else {name: _displaced(entries, name) for name in columns}
    if key is not None and displaced.get(key):
        _follow(entries, key)
    elif astray := [name for name, found in displaced.items() if found]:
        column = max(astray, key=lambda name: len({entry.cells[name] for entry in entries}))
        raise _question(displaced[column], column)

    # The data's own cells may have changed their form, or it may have gained columns.
    if key is not None and key in columns:
        _find_by_cells(entries, [key], data)
    elif key != ROW_ID and 2 * len(columns) >= len(data.columns):
        _find_by_cells(entries, columns, data)


def _rows(batch: Batch, chosen: Any, label: str | None) -> list[Row]:
    rows, found = batch.take(np.asarray(chosen, np.int64)), []
    for position, cells in zip(rows.positions, as_text_table(rows.cells).to_pylist(), strict=True):
        has_label = bool(cells.pop(label, ""))
        found.append(Row(int(position), cells, checksum_of_cells(cells.values()), has_label))
    return found


def _at(positions: Any, label: str | None, batch: Batch) -> list[Row]:
    return _rows(batch, np.flatnonzero(np.isin(batch.positions, positions)), label)


def _with_checksum(
    wanted: Collection[str | None], most: int, label: str | None, batch: Batch
) -> list[Row]:
    cells = as_text_table(batch.cells.drop_columns([label] if label else []))
    checks = map(checksum_of_cells, zip(*(it.to_pylist() for it in cells.columns), strict=True))
    found = _grouped(
        ((at, check) for at, check in enumerate(checks) if check in wanted), lambda it: it[1]
    )
    return _rows(batch, [at for equal in found.values() for at, _ in equal[:most]], label)


def _with_cell(column: str, wanted: Collection[str], label: str | None, batch: Batch) -> list[Row]:
    cells = as_text(batch.cells[column])
    fitting = [cell for cell in cells.unique().to_pylist() if plain_cell(cell) in wanted]
    return _rows(batch, np.flatnonzero(pc.is_in(cells, pa.array(fitting, "string"))), label)


def _grouped(items: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _assign(
    lost: Iterable[tuple[Entry, Any]], candidates: dict[Any, list[Row]], entries: list[Entry]
) -> None:
    """Of equal rows each entry gets its own: the one most like it, and then one without a label."""
    taken = {entry.row.position for entry in entries if entry.row}
    for entry, wanted in sorted(lost, key=lambda pair: not pair[0].has_label):
        if free := [row for row in candidates.get(wanted, ()) if row.position not in taken]:
            entry.row = min(free, key=partial(_distance, entry))
            taken.add(entry.row.position)


def _distance(entry: Entry, row: Row) -> tuple[int, bool]:
    unequal = sum(plain_cell(row.cells[name]) != cell for name, cell in entry.cells.items())
    return unequal, row.has_label


def _find_by_cells(entries: list[Entry], columns: list[str], data: SearchableRows) -> None:
    lost = [entry for entry in entries if entry.has_label and not entry.row]
    if not (lost and columns):
        return
    column = max(columns, key=lambda name: len({entry.cells[name] for entry in entries}))
    select = partial(_with_cell, column, {entry.cells[column] for entry in lost} - {""}, data.label)
    found = _grouped(
        data.search(select), lambda row: tuple(plain_cell(row.cells[name]) for name in columns)
    )
    # Rows that differ in another column leave it open which of them is meant.
    clear = {cells: rows for cells, rows in found.items() if len({r.checksum for r in rows}) == 1}
    _assign([(it, tuple(it.cells[name] for name in columns)) for it in lost], clear, entries)


def _displaced(entries: list[Entry], column: str) -> list[Entry]:
    """The labelled entries that show another row's cell. A corrected or reformatted one is none."""
    changed = [
        (it, plain_cell(it.row.cells[column])) for it in entries if it.row and it.differs(column)
    ]
    absent = {own for _, own in changed} - {""}
    return [
        entry
        for entry, own in changed
        if entry.has_label
        and (entry.cells[column] in absent or _is_other_text(entry.cells[column], own))
    ]


def _is_other_text(shown: str, own: str) -> bool:
    """By their words in ASCII, which survive a wrong encoding."""
    words = [_WORD.findall(text[:2000]) for text in (shown, own)]
    if min(map(len, words)) < 3:
        return False
    return SequenceMatcher(None, words[0], words[1], autojunk=False).ratio() < 0.6


def _follow(entries: list[Entry], column: str) -> None:
    """Give each entry the row whose cell it shows."""
    astray = [entry for entry in entries if entry.differs(column)]
    rows = _grouped((it.row for it in astray), lambda row: plain_cell(row.cells[column]))
    for entry in astray:
        entry.row = None
    _assign([(entry, entry.cells[column]) for entry in astray], rows, entries)


def _question(displaced: list[Entry], column: str) -> InputError:
    first = displaced[0]
    assert first.row
    own = first.row.cells[column]
    keep = "" if len(own.split()) > 2 else " (and its role in `source.types`, if it is an input)"
    return displaced_cells(first.place, len(displaced), column, first.row_id, own, keep)


def displaced_cells(
    place: str, count: int, column: str, row_id: str, own: str, also: str = ""
) -> InputError:
    return InputError(
        f"{place}: the cell of {column!r} is not that of the row {row_id}, which has {own[:60]!r}. "
        f"{count:,} rows are like this, as when one column is sorted alone. If each label "
        f"belongs to the {column!r} beside it, set `source.key: {column}`{also}. If it belongs to "
        f"its id, set `source.key: {ROW_ID}`."
    )
