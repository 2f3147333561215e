"""The two passes that tables and arrays share.

Types, classes and the test cut are known only after the last row, so the first pass parks the rows
on disk and the second converts and splits them. Memory holds a batch and 16 bytes a row.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, Split, write_part
from pretextlab.sources.tables.labels import Labels
from pretextlab.sources.tables.numbers import without_missing
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.split import Lottery, highest_test_ticket, named_test_rows
from pretextlab.spec.tables import Arrays, Table

SPLIT = "@split"
_TICKET, _NUMBER = "@ticket", "@number"
_ALWAYS_TESTED, _NEVER_TESTED = -1.0, 2.0
MIN_TRAINING_LABELS = 4


class Staging:
    """`roles` maps each reserved column that is present, and SPLIT, to the user's name for it."""

    def __init__(
        self, spec: Table | Arrays, roles: dict[str, str], scratch: Path, seed: int
    ) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.missing = [str(mark) for mark in spec.missing]
        self.labels = {LABEL: Labels(roles[LABEL], spec.task, spec.keep_case)}
        if LATENT in roles:
            self.labels[LATENT] = Labels(roles[LATENT], None, spec.keep_case)
        self._spec, self._roles, self._scratch = spec, roles, scratch
        self._lottery = Lottery(seed)
        self._drawn = SPLIT not in roles and getattr(spec, "test", None) is None
        self._parked: list[tuple[Path, str]] = []
        self._labelled_tickets: list[Array] = []

    def add(self, batch: Batch, is_test: bool = False) -> None:
        """`batch` holds the inputs, and a column of strings for each role."""
        columns = dict(zip(batch.cells.column_names, batch.cells.columns, strict=True))
        for role in self._roles.keys() - {SPLIT}:
            columns[role] = without_missing(columns[role], self.missing)
        if mark := self._spec.label_before:
            before = pc.list_element(pc.split_pattern(columns[LABEL], mark, max_splits=1), 0)
            columns[LABEL] = without_missing(pc.utf8_trim_whitespace(before), ())
        if GROUP in columns:
            columns[GROUP] = pc.utf8_lower(columns[GROUP])
        for role, labels in self.labels.items():
            labels.update(columns[role], batch)
        if self._drawn:
            tickets = self._lottery.tickets(len(batch.cells), columns.get(GROUP))
            self._labelled_tickets.append(tickets[np.asarray(columns[LABEL].is_valid())])
        else:
            tested = np.full(len(batch.cells), is_test)
            if SPLIT in columns:
                tested |= named_test_rows(columns[SPLIT], self._roles[SPLIT], batch)
            tickets = np.where(tested, _ALWAYS_TESTED, _NEVER_TESTED)
        rows = pa.table(columns | {_TICKET: tickets, _NUMBER: batch.numbers})
        feather.write_feather(rows, self._scratch / str(len(self._parked)), compression="lz4")
        self._parked.append((batch.path, batch.unit))

    def settle(self, decimal: Callable[[Profile], str]) -> None:
        if not self._parked:
            raise InputError(f"{self._spec.path} has no rows. Check that it is the right file.")
        for labels in self.labels.values():
            labels.settle(self._spec.path, decimal)
            self.notes += labels.notes

    def write(self, folder: Path, convert: Callable[[Batch], pa.Table]) -> None:
        """Write the dataset's parts. `convert` gives a batch's input columns."""
        cut = 0.0
        if self._drawn:
            tickets = np.concatenate(self._labelled_tickets)
            cut = highest_test_ticket(tickets, self._spec.test_fraction, self._spec.path)
        counts: Counter[str] = Counter()
        hashes: dict[Split, list[Array]] = {"train": [], "test": []}
        groups: dict[Split, set[str]] = {"train": set(), "test": set()}
        for batch in self._unparked():
            rows = inputs = convert(batch)
            for role, labels in self.labels.items():
                rows = rows.append_column(role, labels.convert(batch.cells[role], batch))
            if GROUP in self._roles:
                rows = rows.append_column(GROUP, batch.cells[GROUP])
            filled, labelled = _has_input(inputs), np.asarray(rows[LABEL].is_valid())
            tested = batch.cells[_TICKET].to_numpy() <= cut
            related = GROUP in self._roles and np.asarray(rows[GROUP].is_valid())
            # An unlabelled row with a low ticket can train, unless its group is being tested.
            held_out = tested & (labelled | related | (not self._drawn))
            sides: dict[Split, Array] = {"train": ~held_out, "test": held_out & labelled}
            counts["no input"] += int((~filled).sum())
            counts["no label"] += int((filled & held_out & ~labelled).sum())
            counts["labelled"] += int((filled & ~held_out & labelled).sum())
            row_hashes = _hashes(inputs)
            for split, chosen in sides.items():
                if len(part := rows.filter(chosen & filled)):
                    write_part(folder, split, len(hashes[split]), part)
                    hashes[split].append(row_hashes[chosen & filled])
                    counts[split] += len(part)
                    if GROUP in self._roles and not self._drawn:
                        groups[split].update(pc.unique(part[GROUP].drop_null()).to_pylist())
        self._account(counts)
        repeats = np.isin(np.concatenate(hashes["test"]), np.concatenate(hashes["train"])).sum()
        if repeats:
            self.warnings.append(
                f"{repeats:,} of {counts['test']:,} test rows repeat a training row, "
                "which flatters the test scores."
            )
        if shared := groups["train"] & groups["test"]:
            self.warnings.append(f"{len(shared):,} groups have both training and test rows.")

    def _unparked(self) -> Iterator[Batch]:
        for number, (path, unit) in enumerate(self._parked):
            file = self._scratch / str(number)
            cells = feather.read_table(file, memory_map=False)
            file.unlink()
            yield Batch(cells, path, cells[_NUMBER].to_numpy(), unit)

    def _account(self, counts: Counter[str]) -> None:
        if counts["labelled"] < MIN_TRAINING_LABELS or not counts["test"]:
            raise InputError(
                f"{self._spec.path} has {counts['labelled']} labelled training rows and "
                f"{counts['test']} labelled test rows; at least {MIN_TRAINING_LABELS} and 1 are "
                "needed. Label more rows, or change the split."
            )
        self.notes.append(
            f"{counts['train']:,} training rows, {counts['labelled']:,} of them labelled, and "
            f"{counts['test']:,} test rows{', drawn at random' if self._drawn else ''}."
        )
        if counts["no input"]:
            self.notes.append(f"Rows without any input dropped: {counts['no input']:,}.")
        if counts["no label"]:
            self.notes.append(f"Unlabelled rows on the test side dropped: {counts['no label']:,}.")


def with_roles(batch: Batch, inputs: list[str], roles: dict[str, Any]) -> Batch:
    """The input columns, and each role's cells under its reserved name."""
    return replace(batch, cells=pa.table({name: batch.cells[name] for name in inputs} | roles))


def _has_input(inputs: pa.Table) -> Array:
    filled = np.zeros(len(inputs), bool)
    for column in inputs.columns:
        present = pc.not_equal(column, "") if column.type == pa.string() else column.is_valid()
        filled |= np.asarray(present.fill_null(False))
    return filled


def _hashes(inputs: pa.Table) -> Array:
    """Equal for equal rows, within this process."""
    total = np.zeros(len(inputs), np.uint64)
    for column in inputs.columns:
        if column.type == pa.float64():
            bits = column.to_numpy().view(np.uint64)
        else:
            values = column.to_pylist() if column.type == pa.string() else _row_bytes(column)
            bits = np.fromiter(map(hash, values), np.int64, len(inputs)).view(np.uint64)
        total = (total ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        total ^= total >> np.uint64(29)
    return total


def _row_bytes(vectors: pa.ChunkedArray) -> list[bytes]:
    flat = vectors.combine_chunks().flatten().to_numpy()
    return [row.tobytes() for row in flat.reshape(len(vectors), -1)]
