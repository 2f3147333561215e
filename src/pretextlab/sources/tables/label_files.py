"""Joins a file of labels to the rows of a table or of an image set."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_text
from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.columns.tags import as_cell, is_list, separators_in, tags_in
from pretextlab.sources.tables.missing_labels import LabelSettings, given_separators
from pretextlab.sources.tables.names import Column, canonical, find_column, listing, match
from pretextlab.sources.tables.predicted_labels import (
    ANSWERS,
    BY_KEY,
    ROW_NAME,
    holds_predictions,
    in_any_dialect,
    positions_of,
    require_distinct,
    with_predictions,
)
from pretextlab.sources.tables.profile import identifier_among
from pretextlab.sources.tables.read import Batch, TableFile
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID, is_row_id, parse_row_id
from pretextlab.sources.tables.sheet_rows import SearchableRows, SheetLine, find_rows
from pretextlab.sources.tables.spellings import usual_spellings
from pretextlab.sources.tables.spreadsheet import plain_cell, without_guard

# The choice in Label Studio that says that a row has no tag. One without any choice has no label.
NO_TAG = "no tag"


class LabelFile:
    """A column of labels in `file`, and the row of `data` that each label belongs to.

    Rows are matched by the ids that `suggest` wrote or the names that `predict` wrote (the file is
    then a sheet), by a key column that both files have, or else row by row. Before the first call
    of `labels`, a sheet needs `find_rows`, and a file that goes row by row needs `count_rows`. If
    the labels `are_tags`, a row may have several lines.

    Attributes:
        label: The name of the column of labels.
        is_ours: Whether pretextlab wrote the file, so that it never replaces the data's labels.
        own_column: The data's column of the same name, if it has one.
        key: The data's column that rows are matched on, if they are matched on one.
        cells: The labels, as they were typed.
        doubts: Warnings about the file's encoding, and about predictions.
    """

    def __init__(
        self, file: TableFile, label: Column, key: Column | None, data: TableFile, are_tags: bool
    ) -> None:
        self.path, self._are_tags = file.path, are_tags
        batches = list(file.batches(keep_empty=True))
        if not batches:
            raise InputError(f"{file.path} has no rows. Check that it is the right file.")
        self.doubts = encoding_warnings(file)
        has_ids, are_predicted = bool(match(ROW_ID, file.names)), holds_predictions(file.names)
        self.is_ours = is_ours(file.names)
        if self.is_ours:  # A position is one among the data's columns.
            label = next(iter(match(label, data.names)), label)
        self.label = self._column = self._label_column(file, label, batches)
        if are_predicted and not _called(str(label), [self._column]):
            self.label = str(label)
        copies = match(self.label, data.names) if file.has_header else []
        self.own_column = copies[0] if copies else None
        # Where a sheet's cells and its ids disagree, this column decides.
        trusted = [] if key is None else match(key, data.names)
        self._trusted = ROW_ID if key == ROW_ID else next(iter(trusted), None)
        kept = [name for name in file.names if not _called(name, ANSWERS)]
        self._by_name = are_predicted and not _called(self._trusted or ROW_ID, kept)
        self.by_row_id = self._by_name or (has_ids and not match(ROW_ID, data.names))
        if self.by_row_id:
            key = ROW_NAME if self._by_name else ROW_ID
        elif key is None or (key == ROW_ID and not match(ROW_ID, data.names)):
            key = ROW_ID if has_ids else self._shared_key(file, data)
        self.key = None
        if key is not None and not self.by_row_id:
            self.key = find_column(key, data.names, data.path, "source.key")
        self._keys = pa.array([], pa.string())
        self.row_by_row = key is None
        self._lines: list[SheetLine] = []
        if key is not None:
            key = find_column(key, file.names, file.path, "source.key")
            self._read_keyed(batches, key, data, kept if self._by_name else file.names)
        elif len(file.names) == 1 and not file.counts.total():
            self.cells = _column(batches, self._column)
        else:
            raise InputError(
                f"{file.path} shares no column with {data.path}, and is not one full column "
                "of labels. Set `source.key` to the column that names a row in both."
            )
        if are_predicted:
            self.cells = in_any_dialect(self.cells, file.names, are_tags)
        elif has_ids:
            self.cells = pc.if_else(pc.equal(self.cells, as_cell([NO_TAG])), "[]", self.cells)
        self._used = np.zeros(len(self.cells), bool)
        self._labels_empty_rows = False

    def _label_column(self, file: TableFile, label: Column, batches: list[Batch]) -> str:
        if holds_predictions(file.names):
            cells = pa.concat_tables(batch.cells for batch in batches)
            column, doubt = with_predictions(_called(str(label), file.names), cells, file.path)
            self.doubts.append(doubt)
            return column
        return find_column(label, readable_columns(file.names), file.path, "source.label")

    def _read_keyed(
        self, batches: list[Batch], key: str, data: TableFile, shown: list[str]
    ) -> None:
        """Take the labels by their `key`. A sheet's columns `shown` may be those of the data."""
        if self._by_name:
            names = _column(batches, key)
            require_distinct(names.filter(pc.not_equal(names, "")), self.path)
            first = next(data.batches(), None)
            inputs = [name for name in data.names if name != self.own_column]
            usual = identifier_among(inputs, first) if first else None
            self._identifiers = [usual, *match(key, inputs)]
        elif match(ROW_ID, [key]):
            batches = [_one_id_a_row(batch, key) for batch in batches]
        rows = self._keyed(batches, key)
        self._keys, self.cells = rows["key"].combine_chunks(), rows["label"]
        if not self.by_row_id:
            return
        others = [name for name in readable_columns(shown) if name not in (key, self._column)]
        checks: list[str | None] = []
        if not self._by_name:
            parsed = [parse_row_id(cell, self.path) for cell in self._keys.to_pylist()]
            self._positions = pa.array([position for position, _ in parsed], pa.int64())
            checks = [check for _, check in parsed]
        columns = {
            own: found
            for own in data.names
            if own != self.own_column and (found := _called(own, others))
        }
        if columns or any(checks):
            self._lines = self._sheet_lines(batches, key, columns)

    def _sheet_lines(
        self, batches: list[Batch], ids: str, shown: dict[str, str]
    ) -> list[SheetLine]:
        """One line for each id. Those without a label count too: a moved cell may be theirs."""
        lines = dict[str, SheetLine]()
        for batch in batches:
            rows = batch.cells.select(list(dict.fromkeys([self._column, *shown.values()])))
            names = without_guard(batch.cells[ids]).to_pylist()
            for at, (name, row) in enumerate(zip(names, rows.to_pylist(), strict=True)):
                has_label = row[self._column] != ""
                if has_label or ((self._by_name or is_row_id(name)) and name not in lines):
                    cells = {own: plain_cell(row[column]) for own, column in shown.items()}
                    is_copy = at > 0 and batch.positions[at] == batch.positions[at - 1]
                    lines[name] = SheetLine(batch.place(at), name, cells, has_label, is_copy)
        return list(lines.values())

    def find_rows(self, data: SearchableRows, key: str | None = None) -> None:
        """Find the rows of a sheet in the data, where they may have moved since it was written.

        `key` is the data's column that is known to name its rows.
        """
        lines, self._lines, ids = self._lines, [], self._keys.to_pylist()
        if self._by_name:
            identifiers = list(dict.fromkeys(filter(None, [key, *self._identifiers])))
            named = positions_of(self._keys, data, identifiers, self.path)
            self._positions = pa.array(map(named.get, ids), pa.int64())
            # The columns that were kept show whether the lines have moved since.
            lines = [
                replace(it, row_id=str(named[it.row_id])) for it in lines if it.row_id in named
            ]
            ids = [str(named.get(name)) for name in ids]
        if any(line.has_label for line in lines):
            find_rows(lines, data, self._trusted)
            found = {line.row_id: line.row.position for line in lines if line.row}
            self._positions = pa.array(map(found.get, ids), pa.int64())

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
        names = readable_columns(file.names)
        shared = [name for name in names if name != self._column and match(name, data.names)]
        if len(shared) > 1:
            raise InputError(
                f"{file.path} and {data.path} share the columns {listing(shared)}. "
                "Set `source.key` to the one that names a row."
            )
        return shared[0] if shared else None

    def _keyed(self, batches: list[Batch], key: str) -> pa.Table:
        """The key and the label of each row that has a label, once for each key."""
        cells = pa.table({"key": _column(batches, key), "label": _column(batches, self._column)})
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
            keys, labels = _column([batch], key), _column([batch], self._column)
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
            found = pc.index_in(without_guard(as_text(batch.cells[self.key])), self._keys)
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
        if self._by_name and not self._used.any():
            raise InputError(
                f"The data has no row that {self.path} names, such as {example!r}. Fit the file "
                f"that was predicted, under that name. Or: {BY_KEY}"
            )
        if self.by_row_id and not self._by_name:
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


def is_ours(columns: Sequence[str]) -> bool:
    """Whether a file of labels with these columns began as a sheet, or as predictions."""
    return bool(match(ROW_ID, columns)) or holds_predictions(columns)


def readable_columns(names: Sequence[str]) -> list[str]:
    """The columns of a file of labels, without the model's own opinion that a sheet shows."""
    return [name for name in names if not _called(name, [GUESS, CONFIDENCE])]


def _called(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is called so. Unlike `match`, it takes no number for a position."""
    return (
        name if name in names else next((n for n in names if canonical(n) == canonical(name)), None)
    )


def _column(batches: list[Batch], name: str) -> pa.ChunkedArray:
    return without_guard(pa.concat_tables(batch.cells.select([name]) for batch in batches)[name])


def _one_id_a_row(batch: Batch, column: str) -> Batch:
    """A line that has the ids of a row's copies too is repeated for each."""
    ids = pc.utf8_split_whitespace(batch.cells[column].combine_chunks())
    batch = batch.take(pc.list_parent_indices(ids).to_numpy())
    place = batch.cells.column_names.index(column)
    return replace(batch, cells=batch.cells.set_column(place, column, ids.flatten()))


def encoding_warnings(file: TableFile) -> list[str]:
    """What is doubtful about the encoding of a file that has been read."""
    doubts = file.text.doubts() if file.text else {}
    return [f"{file.path.name}: {what}: {count:,}." for what, count in doubts.items()]


def overruled(count: int) -> list[str]:
    """The note for the count that `merged` returns, if it is not 0."""
    labels = "1 label was" if count == 1 else f"{count:,} labels were"
    return [f"{labels} changed by a later file of labels."] if count else []


def merged(
    columns: Sequence[pa.ChunkedArray], missing: Sequence[Mark], spec: LabelSettings
) -> tuple[pa.ChunkedArray, int]:
    """Each row's label from the last column that has one, and how many rows had another before."""
    known = [without_missing(without_guard(column), missing) for column in columns]
    last = pc.coalesce(*reversed(known))
    changed = set[int]()
    for each in known[:-1]:
        rows = np.flatnonzero(pc.not_equal(each, last).fill_null(False))
        pairs = zip(
            rows.tolist(), each.take(rows).to_pylist(), last.take(rows).to_pylist(), strict=True
        )
        changed.update(row for row, old, new in pairs if not _are_same(old, new, spec))
    return last.fill_null(""), len(changed)


def _are_same(one: str, other: str, spec: LabelSettings) -> bool:
    """Whether these are two spellings of one label, as after a spreadsheet has saved it."""
    both = [[one], [other]]
    if spec.task == "tags" or is_list(one) or is_list(other):
        marks = given_separators(spec) or separators_in(one) + separators_in(other)
        both = [tags_in(one, marks), tags_in(other, marks)]
    if mark := getattr(spec, "label_before", None):
        both = [[part.partition(mark)[0] for part in parts] for parts in both]
    names = usual_spellings([*both[0], *both[1]], spec.keep_case)

    def value(part: str) -> str:
        with suppress(ValueError):
            return f"{float(part.replace(',', '.')):.14g}"
        return names[part]

    return {*map(value, both[0])} == {*map(value, both[1])}
