"""The two passes that tables and arrays share.

Types, classes and the split are known only after the last row. So the first pass keeps the rows on
disk, and the second converts and splits them. Both can be done in pieces, side by side.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.numbers import marks_of, without_missing
from pretextlab.sources.columns.tags import has_lists
from pretextlab.sources.columns.vectors import as_matrix
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, NAME, ROW, Split, write_part
from pretextlab.sources.tables.labels import LabelColumn
from pretextlab.sources.tables.missing_labels import label_marks
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.settings import ArraysSettings, TableSettings
from pretextlab.sources.tables.split import SPLIT, RandomSplit, named_sides
from pretextlab.sources.tables.spreadsheet import without_guard

_SORT_KEY, _NUMBER = "@sort_key", "@number"
_ALWAYS_TESTED, _NEVER_TESTED, _VALIDATED = -1.0, 2.0, 3.0

# Gives a batch's input columns and row names.
Convert = Callable[[Batch], tuple[pa.Table, Cells]]
# Gives some of the training rows that it is given.
Sampler = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class _KeptBatch:
    """A batch of the source at `path`, which waits in `file` for the second pass."""

    file: Path
    path: Path
    unit: str
    rows_before: int
    shift: int = 0
    """What to add to its positions, since a piece counts them from 0."""


@dataclass(frozen=True)
class _WrittenBatch:
    counts: Counter[str]
    groups: dict[Split, set[str]]
    sample: pa.Table | None


@dataclass(frozen=True)
class WrittenRows:
    """What the second pass has to say."""

    notes: list[str]
    warnings: list[str]
    samples: list[pa.Table]
    """Some training rows of each batch, in order, if they were asked for."""


class Staging:
    """Call `add` on every batch, then `decide_labels`, then `write`.

    `roles` has the user's name for each reserved column that is present, and for SPLIT. Without a
    `scratch` folder, no row is kept.
    """

    def __init__(
        self,
        spec: TableSettings | ArraysSettings,
        roles: dict[str, str],
        scratch: Path | None,
        seed: int,
    ) -> None:
        self.rows = 0
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.missing = marks_of(spec.missing)
        self.label_marks = label_marks(spec)
        self.labels = {
            role: LabelColumn(roles[role], task, spec, role == LABEL)
            for role, task in {LABEL: spec.task, LATENT: None}.items()
            if role in roles
        }
        self.label_names = {role: name for role, name in roles.items() if role != SPLIT}
        self._spec, self._roles, self._scratch = spec, roles, scratch
        self._random_split = RandomSplit(seed)
        self.drawn = SPLIT not in roles and getattr(spec, "test", None) is None
        self._kept: list[_KeptBatch] = []

    def label_cells(self, cells: Cells) -> Cells:
        """The part of each label that counts, and null where there is none."""
        cells = without_missing(without_guard(cells), self.label_marks)
        # Each tag is cut on its own, once the cells are split.
        if not (mark := self._spec.label_before) or self._spec.task == "tags":
            return cells
        if self._spec.task is None and has_lists(cells):
            raise InputError(
                f"{self._spec.path} has lists as labels. For `source.label_before` to cut each of "
                "their tags, set `source.task: tags`. To cut whole cells, set it to classes."
            )
        before = pc.list_element(pc.split_pattern(cells, mark, max_splits=1), 0)
        return without_missing(pc.utf8_trim_whitespace(before), self.label_marks)

    def add(self, batch: Batch, is_test: bool = False) -> Array:
        """The first pass over a batch that has the inputs, and a column of strings for each role.

        Returns (n,), true for the rows that have a label.
        """
        rows_before, self.rows = self.rows, self.rows + len(batch.cells)
        columns = dict(zip(batch.cells.column_names, batch.cells.columns, strict=True))
        for role in self.label_names.keys() - {LABEL}:
            columns[role] = without_missing(columns[role], self.missing)
        labelled = np.zeros(len(batch.cells), bool)
        if LABEL in columns:
            columns[LABEL] = self.label_cells(columns[LABEL])
            labelled = np.asarray(columns[LABEL].is_valid())
        if GROUP in columns:
            columns[GROUP] = pc.utf8_lower(columns[GROUP])
        for role, labels in self.labels.items():
            labels.update(columns[role], batch)
        if self.drawn:
            keys = self._random_split.group_keys(len(batch.cells), columns.get(GROUP))
        else:
            validated = tested = np.zeros(len(batch.cells), bool)
            if SPLIT in columns:
                validated, tested = named_sides(columns[SPLIT], self._roles[SPLIT], batch)
            sides = [tested | is_test, validated]
            keys = np.select(sides, [_ALWAYS_TESTED, _VALIDATED], _NEVER_TESTED)
        if self._scratch is not None:
            if self.drawn:
                self._random_split.add(rows_before, keys, labelled)
            columns |= {_SORT_KEY: keys, _NUMBER: batch.numbers, ROW: batch.positions}
            file = self._scratch / uuid4().hex
            feather.write_feather(pa.table(columns), file, compression="lz4")
            self._kept.append(_KeptBatch(file, batch.path, batch.unit, rows_before))
        return labelled

    def merge(self, later: "Staging", shift: int) -> None:
        """Take over the rows of the next piece. `shift` is the position of its first row."""
        for role, labels in self.labels.items():
            labels.merge(later.labels[role])
        self._random_split.merge(later._random_split, self.rows)
        self._kept += [
            replace(kept, rows_before=self.rows + kept.rows_before, shift=shift)
            for kept in later._kept
        ]
        self.rows += later.rows

    def decide_labels(
        self, decimal: Callable[[Profile], str], follows_inputs: Callable[[], bool]
    ) -> None:
        """Decide what the labels are. The arguments are those of `LabelColumn.decide`."""
        spec = self._spec
        if not self.rows:
            raise InputError(f"{spec.path} has no rows. Check that it is the right file.")
        if LABEL not in self.labels:
            hint = "" if spec.label is None else " If there are, name their column with --label."
            self.notes.append(f"There are no labels, so psi is learned but not scored.{hint}")
        elif not self.labels[LABEL].profile.filled:
            said = self.warnings if spec.names_label else self.notes
            said.append(f"{self.label_names.pop(LABEL)!r} is empty, so no row has a label yet.")
            del self.labels[LABEL]
        for role, labels in self.labels.items():
            labels.decide(spec.path, decimal, follows_inputs if role == LABEL else None)
            self.notes += labels.notes
            self.warnings += labels.warnings

    def write(
        self,
        folder: Path,
        convert: Convert,
        backend: Backend = LOCAL,
        sample: Sampler | None = None,
    ) -> WrittenRows:
        """The second pass: convert and split the rows, and write the dataset's parts."""
        spec, counts = self._spec, Counter[str]()
        cut = self._random_split.cut(spec.test_fraction, spec.path) if self.drawn else 0.0
        groups: dict[Split, set[str]] = {"train": set(), "validation": set(), "test": set()}
        write = partial(self._write_batch, folder, convert, sample, cut)
        samples = []
        for number, written in enumerate(backend.map(write, range(len(self._kept)), "Storing")):
            # Not in the piece, which is done again if its worker is lost.
            self._kept[number].file.unlink()
            counts.update(written.counts)
            if written.sample is not None:
                samples.append(written.sample)
            for split, found in written.groups.items():
                groups[split] |= found
        notes, warnings = self._account(counts)
        if shared := (groups["train"] | groups["validation"]) & groups["test"]:
            warnings.append(f"{len(shared):,} groups have both training and test rows.")
        return WrittenRows(notes, warnings, samples)

    def _write_batch(
        self, folder: Path, convert: Convert, sample: Sampler | None, cut: float, number: int
    ) -> _WrittenBatch:
        kept = self._kept[number]
        cells = feather.read_table(kept.file, memory_map=False)
        positions = kept.shift + cells[ROW].to_numpy()
        batch = Batch(cells, kept.path, cells[_NUMBER].to_numpy(), positions, kept.unit)
        inputs, names = convert(batch)
        rows = inputs.append_column(NAME, names).append_column(ROW, pa.array(positions))
        for role, labels in self.labels.items():
            rows = rows.append_column(role, labels.convert(cells[role], batch))
        if GROUP in self._roles:
            rows = rows.append_column(GROUP, cells[GROUP])
        filled, labelled = _has_input(inputs), _has(LABEL, rows)
        keys = self._random_split.keys(kept.rows_before, cells[_SORT_KEY].to_numpy())
        tested, validated = keys <= cut, keys == _VALIDATED
        # An unlabelled row with a low key can train, unless its group is being tested.
        held_out = tested & (labelled | _has(GROUP, rows) | (not self.drawn))
        sides: dict[Split, Array] = {
            "train": filled & ~held_out & ~validated,
            "validation": filled & validated,
            "test": filled & held_out & labelled,
        }
        counts = Counter[str]()
        counts["no input"] = int((~filled).sum())
        counts["no label"] = int((filled & held_out & ~labelled).sum())
        counts["labelled"] = int((sides["train"] & labelled).sum())
        groups, untested = {}, rows.filter(filled & ~held_out)
        sampled = sample(untested) if sample and len(untested) else None
        for split, chosen in sides.items():
            if len(part := rows.filter(chosen)):
                write_part(folder, split, number, part)
                counts[split] = len(part)
                if GROUP in self._roles and not self.drawn:
                    groups[split] = set(pc.unique(part[GROUP].drop_null()).to_pylist())
        return _WrittenBatch(counts, groups, sampled)

    def _account(self, counts: Counter[str]) -> tuple[list[str], list[str]]:
        """A note on the rows of each side, and warnings on those that were dropped."""
        if not counts["train"] + counts["validation"]:
            raise InputError(
                f"{self._spec.path} leaves no training row: {counts['no input']:,} rows have no "
                "input, and the rest are for testing. Check the columns and the split."
            )
        drawn = ", drawn at random" if self.drawn and counts["test"] else ""
        validation = f"{counts['validation']:,} validation rows, " if counts["validation"] else ""
        note = (
            f"{counts['train']:,} training rows, {counts['labelled']:,} of them labelled, "
            f"{validation}and {counts['test']:,} test rows{drawn}."
        )
        lost = {
            "Rows without any input dropped": counts["no input"],
            "Unlabelled rows on the test side dropped": counts["no label"],
        }
        return [note], [f"{what}: {count:,}." for what, count in lost.items() if count]


def _has(column: str, rows: pa.Table) -> Array:
    if column not in rows.column_names:
        return np.zeros(len(rows), bool)
    return np.asarray(rows[column].is_valid())


def _has_input(inputs: pa.Table) -> Array:
    """(n,), true where some input of the row is not missing."""
    filled = np.zeros(len(inputs), bool)
    for column in inputs.columns:
        if filled.all():
            break
        if pa.types.is_fixed_size_list(column.type):
            filled |= ~np.isnan(as_matrix(column)).all(axis=1)
        else:
            present = pc.not_equal(column, "") if column.type == pa.string() else column.is_valid()
            filled |= np.asarray(present.fill_null(False))
    return filled
