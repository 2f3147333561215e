"""Joins a file of labels to the rows of a table or of an image set."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_text
from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.columns.tags import is_list, separators_in, tags_in
from pretextlab.sources.tables.missing_labels import LabelSettings, given_separators
from pretextlab.sources.tables.names import Column, find_column, listing, match
from pretextlab.sources.tables.read import Batch, TableFile
from pretextlab.sources.tables.row_ids import ROW_ID, is_row_id, parse_row_id
from pretextlab.sources.tables.sheet_rows import SearchableRows, SheetLine, find_rows
from pretextlab.sources.tables.spreadsheet import plain_cell


class LabelFile:
    """A column of labels in `file`, and the row of `data` that each label belongs to.

    Rows are matched by the ids that `suggest` wrote (the file is then a sheet), by a key column
    that both files have, or else row by row. Before the first call of `labels`, a sheet needs
    `find_rows`, and a file that goes row by row needs `count_rows`. If the labels `are_tags`, a
    row may have several lines.

    Attributes:
        label: The name of the file's column of labels.
        own_column: The data's column of the same name, if it has one.
        key: The data's column that rows are matched on, if they are matched on one.
        cells: The labels, as they were typed.
        doubts: Warnings about the file's encoding.
    """

    def __init__(
        self, file: TableFile, label: Column, key: Column | None, data: TableFile, are_tags: bool
    ) -> None:
        self.path, self._are_tags = file.path, are_tags
        self.by_row_id = bool(match(ROW_ID, file.names)) and not match(ROW_ID, data.names)
        if self.by_row_id:  # A position is one among the data's columns.
            label = next(iter(match(label, data.names)), label)
        self.label = find_column(label, file.names, file.path, "source.label")
        copies = match(self.label, data.names) if file.has_header else []
        self.own_column = copies[0] if copies else None
        # Where a sheet's cells and its ids disagree, this column decides.
        trusted = [] if key is None else match(key, data.names)
        self._trusted = ROW_ID if key == ROW_ID else next(iter(trusted), None)
        if self.by_row_id:
            key = ROW_ID
        elif key is None or (key == ROW_ID and not match(ROW_ID, data.names)):
            key = self._shared_key(file, data)
        self.key = None
        if key is not None and not self.by_row_id:
            self.key = find_column(key, data.names, data.path, "source.key")
        batches = list(file.batches(keep_empty=True))
        if not batches:
            raise InputError(f"{file.path} has no rows. Check that it is the right file.")
        self.doubts = encoding_warnings(file)
        self._keys = pa.array([], pa.string())
        self.row_by_row = key is None
        if key is not None:
            rows = self._keyed(batches, find_column(key, file.names, file.path, "source.key"))
            self._keys, self.cells = rows["key"].combine_chunks(), rows["label"]
        elif len(file.names) == 1 and not file.counts.total():
            self.cells = pa.concat_tables(batch.cells for batch in batches)[self.label]
        else:
            raise InputError(
                f"{file.path} shares no column with {data.path}, and is not one full column "
                "of labels. Set `source.key` to the column that names a row in both."
            )
        self._lines: list[SheetLine] = []
        if self.by_row_id:
            parsed = [parse_row_id(cell, file.path) for cell in self._keys.to_pylist()]
            self._positions = pa.array([position for position, _ in parsed], pa.int64())
            if len(file.names) > 2 or any(check for _, check in parsed):
                self._lines = self._sheet_lines(batches, data.names)
        self._used = np.zeros(len(self.cells), bool)
        self._labels_empty_rows = False

    def _sheet_lines(self, batches: list[Batch], columns: list[str]) -> list[SheetLine]:
        """One line for each id. Those without a label count too: a moved cell may be theirs."""
        names = batches[0].cells.column_names
        shown = {
            own: found[0]
            for own in columns
            if own != self.own_column
            and (found := match(own, names))
            and (own in names or not own.isdecimal())
        }
        ids, lines = match(ROW_ID, names)[0], dict[str, SheetLine]()
        for batch in batches:
            for at, row in enumerate(batch.cells.to_pylist()):
                has_label = row[self.label] != ""
                if has_label or (is_row_id(row[ids]) and row[ids] not in lines):
                    cells = {own: plain_cell(row[name]) for own, name in shown.items()}
                    lines[row[ids]] = SheetLine(batch.place(at), row[ids], cells, has_label)
        return list(lines.values())

    def find_rows(self, data: SearchableRows) -> None:
        """Find the rows of a sheet in the data, where they may have moved since it was written."""
        lines, self._lines = self._lines, []
        if any(line.has_label for line in lines):
            find_rows(lines, data, self._trusted)
            found = {line.row_id: line.row.position for line in lines if line.row}
            self._positions = pa.array(map(found.get, self._keys.to_pylist()), pa.int64())

    def count_rows(self, filled: int, every: int) -> None:
        """Check that there is a label for each `filled` row, or for `every` row, empty or not."""
        if len(self.cells) not in (filled, every):
            raise InputError(
                f"{self.path} has {len(self.cells):,} labels for {filled:,} rows. "
                "Give one label a row, or give both files a column that names the row."
            )
        self._labels_empty_rows = len(self.cells) != filled

    def _shared_key(self, file: TableFile, data: TableFile) -> str | None:
        """The one column besides the labels that both files have, if any."""
        if not (file.has_header and data.has_header):
            return None
        shared = [n for n in file.names if n != self.label and match(n, data.names)]
        if len(shared) > 1:
            raise InputError(
                f"{file.path} and {data.path} share the columns {listing(shared)}. "
                "Set `source.key` to the one that names a row."
            )
        return shared[0] if shared else None

    def _keyed(self, batches: list[Batch], key: str) -> pa.Table:
        """The key and the label of each row that has a label, once for each key."""
        cells = pa.concat_tables(batch.cells for batch in batches)
        cells = pa.table({"key": _unescaped(cells[key]), "label": cells[self.label]})
        cells = cells.filter(pc.not_equal(cells["label"], ""))
        if not self.by_row_id:  # In a sheet it is an error, since the user's work would be lost.
            cells = cells.filter(pc.not_equal(cells["key"], ""))
        if (keys := len(cells["key"].unique())) < len(cells):
            cells = cells.group_by(["key", "label"], use_threads=False).aggregate([])
        if keys < len(cells) and self._are_tags:
            lines = cells.group_by("key", use_threads=False).aggregate([("label", "list")])
            return pa.table(
                {"key": lines["key"], "label": pc.binary_join(lines["label_list"], "\n")}
            )
        if keys < len(cells):
            self._refuse_second_label(batches, key)
        return cells

    def _refuse_second_label(self, batches: list[Batch], key: str) -> None:
        first: dict[str, str] = {}
        for batch in batches:
            keys, labels = _unescaped(batch.cells[key]), batch.cells[self.label]
            for at, (name, label) in enumerate(
                zip(keys.to_pylist(), labels.to_pylist(), strict=True)
            ):
                if name and label and first.setdefault(name, label) != label:
                    raise InputError(
                        f"{batch.place(at)} gives {name!r} more than one label: {label[:40]!r}, "
                        f"after {first[name][:40]!r}. Keep one, or if a row has several labels, "
                        "set `source.task: tags`."
                    )

    def labels(self, batch: Batch, rows_before: int) -> tuple[pa.ChunkedArray, Array]:
        """Each row's label or an empty string, and the positions in `cells` that were used.

        `rows_before` counts the filled rows before the batch. This may run on a worker, so the
        caller passes the positions on to `mark_used`.
        """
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
        """Warnings about labels that found no row. It is an error if none did."""
        if self._used.all():
            return []
        if self.row_by_row:
            return [f"Labels of empty rows dropped: {int((~self._used).sum()):,}."]
        example, unused = self._keys[int(np.argmin(self._used))].as_py(), int((~self._used).sum())
        if self.by_row_id:
            message = (
                f"{unused:,} of the {len(self._used):,} labels in {self.path} are for rows that "
                f"the data no longer has, such as {example}. Give the data as it was when they "
                "were suggested, or set `source.key` to a column that names the rows and has not "
                "changed."
            )
            if not self._used.any():
                raise InputError(message)
            return [message]
        if not self._used.any():
            raise InputError(
                f"No {self.key!r} in {self.path}, such as {example!r}, occurs in the data. "
                "Spell them alike, or set `source.key`."
            )
        return [f"{unused:,} labels in {self.path.name} match no row, such as {example!r}."]


def _unescaped(keys: pa.ChunkedArray) -> pa.ChunkedArray:
    """Remove the apostrophe that `write_sheet` puts before what looks like a formula."""
    return pc.replace_substring_regex(keys, r"^'\s*([-=+@])", r"\1")


def encoding_warnings(file: TableFile) -> list[str]:
    """What is doubtful about the encoding of a file that has been read."""
    doubts = file.text.doubts() if file.text else {}
    return [f"{file.path.name}: {what}: {count:,}." for what, count in doubts.items()]


def overruled(count: int) -> list[str]:
    """The warning for the count that `merged` returns, if it is not 0."""
    said = f"{count:,} rows have labels that differ between files. The last file's were used."
    return [said] if count else []


def merged(
    columns: Sequence[pa.ChunkedArray], missing: Sequence[Mark], spec: LabelSettings
) -> tuple[pa.ChunkedArray, int]:
    """Each row's label from the last column that has one, and how many earlier labels differ."""
    known = [without_missing(column, missing) for column in columns]
    last = pc.coalesce(*reversed(known))
    count = 0
    for each in known[:-1]:
        differs = pc.not_equal(pc.utf8_lower(each), pc.utf8_lower(last))
        pairs = zip(each.filter(differs).to_pylist(), last.filter(differs).to_pylist(), strict=True)
        count += sum(not _are_same_tags(*pair, spec) for pair in pairs)
    return last.fill_null(""), count


def _are_same_tags(one: str, other: str, spec: LabelSettings) -> bool:
    if not (spec.task == "tags" or is_list(one) or is_list(other)):
        return False
    marks = given_separators(spec) or separators_in(one) + separators_in(other)
    return {*tags_in(one.casefold(), marks)} == {*tags_in(other.casefold(), marks)}
