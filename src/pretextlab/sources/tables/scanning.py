"""The first pass over a table's files, in pieces whose findings are merged in order."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.execution.local import LOCAL
from pretextlab.execution.threads import cores
from pretextlab.progress import advance
from pretextlab.sources.columns.cells import Cells, as_text
from pretextlab.sources.columns.numbers import Mark
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.tables import read
from pretextlab.sources.tables.label_files import merged
from pretextlab.sources.tables.missing_labels import LabelCounts
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch, TableFile
from pretextlab.sources.tables.sample import RowSample
from pretextlab.sources.tables.source_table import SourceTable
from pretextlab.sources.tables.split import SPLIT
from pretextlab.sources.tables.staging import Staging

# Further columns of the sampled rows: a number that rises along the source, and true or false.
ORDER, IS_TEST = "@order", "@is_test"


@dataclass
class ScanResult:
    """What the first pass has found in one piece of the files, or in all of them."""

    staging: Staging
    profiles: dict[str, Profile]
    labelled: RowSample
    unlabelled: RowSample
    own_labels: LabelCounts
    """The labels in the data's own column, even where files of labels replace it."""
    overruled: int = 0
    files: list[TableFile] = field(default_factory=list)
    """The files after they were read, and so with their counts."""
    used_labels: list[tuple[int, Array]] = field(default_factory=list)
    """The position of a file of labels, and those of its labels that found a row."""


def scan(table: SourceTable, identifier: str | None, scratch: Path | None, seed: int) -> ScanResult:
    """Profile the possible inputs, and keep them with the key and `identifier` in `scratch`.

    Afterwards the table's files, and its files of labels, know what was read.
    """
    kept = list(filter(None, [*table.candidates, table.key, identifier]))
    own = [str(table.own_label)] if table.keeps_own_labels() else []
    scanner = _Scanner(table, kept, own, partial(Staging, table.spec, table.roles, scratch, seed))
    whole, shift = scanner.empty_result(0), 0
    for found in table.backend.map(scanner.scan, table.pieces, "Reading"):
        whole.staging.merge(found.staging, shift)
        shift += sum(file.n_rows for file in found.files)
        for name, profile in whole.profiles.items():
            profile.merge(found.profiles[name])
        whole.labelled.merge(found.labelled)
        whole.unlabelled.merge(found.unlabelled)
        whole.own_labels.merge(found.own_labels)
        whole.overruled += found.overruled
        whole.files += found.files
        for number, used in found.used_labels:
            table.label_files[number].mark_used(used)
    table.files = whole.files
    return whole


@dataclass(frozen=True)
class _Scanner:
    """Scans one piece. It is sent to the workers."""

    table: SourceTable
    kept: list[str]
    own_labels: list[str]
    staging: "partial[Staging]"

    def empty_result(self, first_file: int) -> ScanResult:
        """The result before any row has been read."""
        profiles = {name: Profile(name) for name in self.table.candidates}
        own = LabelCounts(f"{self.table.spec.path}: column {self.table.own_label!r}")
        return ScanResult(
            self.staging(), profiles, RowSample(first_file), RowSample(first_file), own
        )

    def scan(self, piece: range) -> ScanResult:
        table, found = self.table, self.empty_result(piece.start)
        found.files = table.files[piece.start : piece.stop]
        for file, given in table.batches(piece, typed=True):
            columns = {name: given.cells[name] for name in self.kept}
            for role, name in table.roles.items():
                if role == LABEL and table.label_files:
                    columns[role] = self._labels(given, piece, found)
                else:
                    columns[role] = as_text(given.cells[name])
            if table.own_label and LABEL in table.roles:
                found.own_labels.update(as_text(given.cells[table.own_label]))
            batch = replace(given, cells=pa.table(columns))
            _profile(list(found.profiles.values()), batch, found.staging.missing)
            is_test = table.is_test(batch.path)
            labelled = found.staging.add(batch, is_test)
            cells = _with_places(batch, piece, is_test)
            found.labelled.add(cells, labelled)
            found.unlabelled.add(cells, ~labelled)
            advance("Reading", piece.start + found.files.index(file) + 1, len(table.files))
        return found

    def _labels(self, batch: Batch, piece: range, found: ScanResult) -> Cells:
        """The batch's labels, from the files of labels and the data's own column."""
        filled, every = self.table.starts[piece]
        batch = replace(batch, positions=every + batch.positions)
        columns = [as_text(batch.cells[name]) for name in self.own_labels]
        for number, file in enumerate(self.table.label_files):
            labels, used = file.labels(batch, filled + found.staging.rows)
            columns.append(labels)
            found.used_labels.append((number, used))
        labels, overruled = merged(columns, found.staging.label_marks, self.table.spec)
        found.overruled += overruled
        return labels


def _with_places(batch: Batch, piece: range, in_test_file: bool) -> pa.Table:
    """The batch's cells, with the columns ORDER and IS_TEST."""
    is_test = np.full(len(batch.cells), in_test_file)
    if SPLIT in batch.cells.column_names:
        is_test |= np.asarray(pc.starts_with(batch.cells[SPLIT], "test", ignore_case=True))
    # A piece does not know how many rows precede it.
    order = pa.array(piece.start * 2**40 + batch.positions)
    return batch.cells.append_column(ORDER, order).append_column(IS_TEST, pa.array(is_test))


def _profile(profiles: list[Profile], batch: Batch, missing: list[Mark]) -> None:
    """Add the batch to each column's profile, on all cores if it is large."""

    def update(some: list[Profile]) -> None:
        for profile in some:
            profile.read(batch.cells[profile.name], missing, batch)

    if len(profiles) * len(batch.cells) < read.BATCH_CELLS / 4:
        update(profiles)
    else:
        list(LOCAL.map(update, [profiles[start :: cores()] for start in range(cores())]))
