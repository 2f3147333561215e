"""Labels that sit in files of their own, and how they find their rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.tables.names import find_column, listing, match
from pretextlab.sources.tables.numbers import Mark, without_missing
from pretextlab.sources.tables.read import Batch, TableFile, as_text
from pretextlab.sources.tables.row_ids import ROW_ID, is_row_id, parse_row_id
from pretextlab.sources.tables.sheet_rows import Entry, SearchableRows, find_rows
from pretextlab.sources.tables.source import Column
from pretextlab.sources.tables.spreadsheet import plain_cell


class LabelFile:
    """Matched by the row ids that `suggest` wrote, by a shared column, or else row by row."""

    def __init__(self, file: TableFile, label: Column, key: Column | None, data: TableFile) -> None:
        self.path = file.path
        self.by_row_id = bool(match(ROW_ID, file.names)) and not match(ROW_ID, data.names)
        if self.by_row_id:  # A position is one among the data's columns.
            label = next(iter(match(label, data.names)), label)
        self.label = find_column(label, file.names, file.path, "source.label")
        copies = match(self.label, data.names) if file.has_header else []
        self.own_column = copies[0] if copies else None
        """The data's column of the same name."""
        self._believed = (
            key
            if key == ROW_ID
            else next(iter(match(key, data.names) if key is not None else ()), None)
        )
        """The column of a sheet that counts, where its cells and its ids disagree."""
        if self.by_row_id:
            key = ROW_ID
        elif key is None or (key == ROW_ID and not match(ROW_ID, data.names)):
            key = self._shared_key(file, data)
        self.key = None
        """The data's column that it is matched on."""
        if key is not None and not self.by_row_id:
            self.key = find_column(key, data.names, data.path, "source.key")
        batches = list(file.batches(keep_empty=True))
        if not batches:
            raise InputError(f"{file.path} has no rows. Check that it is the right file.")
        cells = pa.concat_tables(batch.cells for batch in batches)
        doubts = file.text.doubts() if file.text else {}
        self.doubts = [f"{file.path.name}: {what}: {count:,}." for what, count in doubts.items()]
        self._keys: Any = pa.array([], pa.string())
        self.row_by_row = key is None
        if key is not None:
            cells = self._keyed(cells, find_column(key, file.names, file.path, "source.key"))
        elif len(file.names) > 1 or file.counts.total():
            raise InputError(
                f"{file.path} shares no column with {data.path}, and is not one full column "
                "of labels. Set `source.key` to the column that names a row in both."
            )
        self._entries: list[Entry] = []
        if self.by_row_id:
            parsed = [parse_row_id(cell, file.path) for cell in self._keys.to_pylist()]
            self._positions = pa.array([position for position, _ in parsed], pa.int64())
            if len(file.names) > 2 or any(check for _, check in parsed):
                self._entries = self._entries_of(batches, data.names)
        self.cells = cells[self.label]
        """The labels as they were typed."""
        self._used = np.zeros(len(cells), bool)
        self._labels_empty_rows = False

    def _entries_of(self, batches: list[Batch], columns: list[str]) -> list[Entry]:
        """Each id once. Rows without a label count too, as they show where a cell came from."""
        names = batches[0].cells.column_names
        shown = {
            own: found[0]
            for own in columns
            if own != self.own_column
            and (found := match(own, names))
            and (own in names or not own.isdecimal())
        }
        ids, entries = match(ROW_ID, names)[0], dict[str, Entry]()
        for batch in batches:
            for at, row in enumerate(batch.cells.to_pylist()):
                has_label = row[self.label] != ""
                if has_label or (is_row_id(row[ids]) and row[ids] not in entries):
                    cells = {own: plain_cell(row[name]) for own, name in shown.items()}
                    entries[row[ids]] = Entry(batch.place(at), row[ids], cells, has_label)
        return list(entries.values())

    def find_rows(self, data: SearchableRows) -> None:
        """The rows of a sheet may have moved since it was written."""
        entries, self._entries = self._entries, []
        if any(entry.has_label for entry in entries):
            find_rows(entries, data, self._believed)
            found = {entry.row_id: entry.row.position for entry in entries if entry.row}
            self._positions = pa.array(map(found.get, self._keys.to_pylist()), pa.int64())

    def count_rows(self, filled: int, every: int) -> None:
        """Labels that go row by row may skip the data's empty rows, or have a line for each."""
        if len(self.cells) not in (filled, every):
            raise InputError(
                f"{self.path} has {len(self.cells):,} labels for {filled:,} rows. "
                "Give one label a row, or give both files a column that names the row."
            )
        self._labels_empty_rows = len(self.cells) != filled

    def _shared_key(self, file: TableFile, data: TableFile) -> str | None:
        if not (file.has_header and data.has_header):
            return None
        shared = [n for n in file.names if n != self.label and match(n, data.names)]
        if len(shared) > 1:
            raise InputError(
                f"{file.path} and {data.path} share the columns {listing(shared)}. "
                "Set `source.key` to the one that names a row."
            )
        return shared[0] if shared else None

    def _keyed(self, cells: pa.Table, key: str) -> pa.Table:
        """The rows that have a label, once each."""
        cells = cells.filter(pc.not_equal(cells[self.label], ""))
        if not self.by_row_id:  # There, a label without its key is work that would be lost.
            cells = cells.filter(pc.not_equal(cells[key], ""))
        cells = cells.select([key, self.label]).rename_columns(["key", "label"])
        cells = cells.group_by(["key", "label"], use_threads=False).aggregate([])
        self._keys = _unescaped(cells["key"].combine_chunks())
        counted = pc.value_counts(self._keys)
        if twice := counted.filter(pc.greater(counted.field("counts"), 1)).to_pylist():
            raise InputError(
                f"{self.path} gives {twice[0]['values']!r} more than one label. Keep one."
            )
        return cells.rename_columns([key, self.label])

    def labels(self, batch: Batch, rows_before: int) -> tuple[Any, Array]:
        """With an empty string where the file gives none. Also which were used, for `mark_used`."""
        if self.by_row_id:
            found = pc.index_in(pa.array(batch.positions), self._positions)
        elif self.key is not None:
            found = pc.index_in(_unescaped(as_text(batch.cells[self.key])), self._keys)
        elif self._labels_empty_rows:
            found = pa.array(batch.positions)
        else:
            found = pa.array(rows_before + np.arange(len(batch.cells)))
        return self.cells.take(found).fill_null(""), found.drop_null().to_numpy()

    def mark_used(self, labels: Array) -> None:
        self._used[labels] = True

    def warnings(self) -> list[str]:
        """Call this after the last batch."""
        if self._used.all():
            return []
        if self.row_by_row:
            return [f"Labels of empty rows dropped: {int((~self._used).sum()):,}."]
        example, unused = self._keys[int(np.argmin(self._used))].as_py(), int((~self._used).sum())
        if self.by_row_id:
            return [changed_rows(self.path, unused, len(self._used), example)]
        if not self._used.any():
            raise InputError(
                f"No {self.key!r} in {self.path}, such as {example!r}, occurs in the data. "
                "Spell them alike, or set `source.key`."
            )
        return [f"{unused:,} labels in {self.path.name} match no row, such as {example!r}."]


def _unescaped(keys: Any) -> Any:
    """In a file that began as a sheet, an apostrophe stands before what looks like a formula."""
    return pc.replace_substring_regex(keys, r"^'\s*([-=+@])", r"\1")


def changed_rows(file: object, lost: int, labels: int, example: str) -> str:
    """The warning for row ids that fit no row. It is an error if none does."""
    message = (
        f"{lost:,} of the {labels:,} labels in {file} are for rows that the data no longer has, "
        f"such as {example}. Give the data as it was when they were suggested, or set "
        "`source.key` to a column that names the rows and has not changed."
    )
    if lost == labels:
        raise InputError(message)
    return message


def overruled(count: int) -> list[str]:
    said = f"{count:,} rows have labels that differ between files. The last file's were used."
    return [said] if count else []


def merged(columns: Sequence[Any], missing: Sequence[Mark]) -> tuple[Any, int]:
    """Each row's last label, and how many earlier ones differ from it."""
    known = [without_missing(column, missing) for column in columns]
    last = pc.coalesce(*reversed(known))
    differ = (pc.not_equal(pc.utf8_lower(each), pc.utf8_lower(last)) for each in known[:-1])
    return last.fill_null(""), sum(pc.sum(each).as_py() or 0 for each in differ)
