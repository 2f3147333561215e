"""A table source, opened: its files, and what each column is for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.columns.numbers import without_missing
from pretextlab.sources.dataset import GROUP, LABEL, LATENT
from pretextlab.sources.tables.exports.matching import as_sheet
from pretextlab.sources.tables.exports.table import Export, name_labels
from pretextlab.sources.tables.files import in_pieces, shown_name
from pretextlab.sources.tables.folders import open_tables
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.label_files import LabelFile
from pretextlab.sources.tables.layout import USUAL_LABEL, Hints
from pretextlab.sources.tables.missing_labels import label_marks
from pretextlab.sources.tables.names import Column, find_column, match
from pretextlab.sources.tables.predicted_labels import PREDICTION
from pretextlab.sources.tables.read import Batch, TableFile, aligned
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID
from pretextlab.sources.tables.settings import ArraysSettings, TableSettings
from pretextlab.sources.tables.sheet_rows import Row, SearchableRows
from pretextlab.sources.tables.split import SPLIT


def find_roles(
    spec: TableSettings | ArraysSettings, names: Sequence[str], has_label: bool
) -> dict[str, str]:
    """The user's column for each of LABEL, LATENT, GROUP and SPLIT that the settings ask for."""
    wanted = {LABEL: spec.label, LATENT: spec.latent, GROUP: spec.group, SPLIT: spec.split}
    if not (
        has_label and spec.label is not None and (spec.names_label or match(spec.label, names))
    ):
        del wanted[LABEL]
    return {
        role: find_column(column, names, spec.path, f"source.{role[1:]}")
        for role, column in wanted.items()
        if column is not None
    }


class SourceTable:
    """The opened files of a table source, and what its settings say of each column.

    Attributes:
        files: The data's files, and then the test files.
        widest: The file with the most columns, whose `names` are the table's.
        roles: As `find_roles` gives them.
        key: The column that names the rows, if a setting or a file of labels says so.
        text: The columns that `source.text` names, or None.
        spare: The columns that are neither `candidates` nor have another use.
        pieces: Groups of `files`, by position, that are read side by side.
    """

    def __init__(self, spec: TableSettings, backend: Backend = LOCAL) -> None:
        self.spec, self.backend = spec, backend
        text = [spec.text] if isinstance(spec.text, int | str) else spec.text
        mentioned = [spec.label, spec.split, spec.group, spec.latent, spec.key, *(text or ())]
        if spec.label is None:  # So that the header is the same row with labels and without.
            mentioned.append(USUAL_LABEL)
        names = tuple(name for name in mentioned if isinstance(name, str))
        data, self._test, labels = spec.data_test_and_label_files()
        label = spec.label if isinstance(spec.label, str) else None
        plain = Hints(encoding=spec.encoding, label=label, are_tags=spec.task == "tags")
        others = (*spec.ignore, *spec.keep, *(spec.types if isinstance(spec.types, dict) else ()))
        hints = replace(plain, names=(*names, *(it for it in others if isinstance(it, str))))
        hints = replace(hints, separator=spec.separator, skip_lines=spec.skip_lines)
        hints = replace(hints, header=spec.header, header_rows=spec.header_rows, quote=spec.quote)
        hints = replace(hints, holds_labels=spec.label is not None and not labels, sheet=spec.sheet)
        self._open(data, hints)
        plain = replace(plain, names=(*names, ROW_ID, PREDICTION), data_columns=tuple(self.names))
        opened = [] if spec.label is None else [open_table(path, plain) for path in labels]
        # Such a sheet was written from lines that start with their labels, and corrects those.
        sheets = [{*it.names} for it in opened if not isinstance(it, Export)]
        if self.names == ["0"] and any(it >= {ROW_ID, GUESS, "text"} for it in sheets):
            self._open(data, replace(hints, holds_labels=True))
        label = name_labels(label or USUAL_LABEL, self.files, opened)
        if isinstance(spec.label, str) and label != spec.label:
            self.spec = spec = spec.model_copy(update={"label": label})
        self.opened_labels: list[TableFile] = []
        self.label_files = list(map(self._label_file, opened))
        self.roles = find_roles(spec, self.names, has_label=not self.label_files)
        declared = {role: name for name, role in self.widest.declared.items()}
        self._own_split = declared.get("split")
        if self._own_split and spec.test_fraction and not spec.test:
            self.roles.setdefault(SPLIT, self._own_split)
        self.own_label = self.roles.get(LABEL)
        """The data's column of labels. It is no input, even if it is not read."""
        if self.label_files:
            self.own_label = self.label_files[0].own_column
        elif spec.label is None:
            self.own_label = next(iter(match(label, self.names)), None)
        self.key = next((file.key for file in self.label_files if file.key), declared.get("name"))
        self._declared_key = declared.get("name")
        if spec.key is not None and (spec.key != ROW_ID or ROW_ID in self.names):
            self.key = self._find(spec.key, "key")
        self.text = None if text is None else [self._find(column, "text") for column in text]
        self._divide_columns()
        if self.label_files:
            self.roles = {LABEL: self.label_files[0].label} | self.roles
        self.pieces = in_pieces([file.path for file in self.files])
        self.starts = dict.fromkeys(self.pieces, (0, 0))
        """The filled rows and all rows before each piece, if labels are matched by position."""

    def _open(self, data: list[Path], hints: Hints) -> None:
        spec, backend = self.spec, self.backend
        self.files = open_tables(spec.path, data, hints, spec.layout, backend)
        tested = (
            open_tables(spec.test, self._test, hints, spec.layout, backend) if spec.test else []
        )
        self._data, self._test = [file.path for file in self.files], [file.path for file in tested]
        self.files += tested
        self.widest = max(self.files, key=lambda file: len(file.names))
        self.names = self.widest.names

    def _label_file(self, file: TableFile) -> LabelFile:
        spec, key = self.spec, self.spec.key
        assert spec.label is not None
        if isinstance(file, Export) and file is not (
            sheet := as_sheet(file, self.files, self.widest, key)
        ):
            file, key = sheet, ROW_ID
        self.opened_labels.append(file)
        return LabelFile(file, spec.label, key, self.widest, spec.task == "tags")

    def label_cells(self) -> Iterator[tuple[Batch, str]]:
        """The batches of all files that have the column of labels, each with its name there."""
        for file in [*reversed(self.opened_labels), *self.files]:
            found = match(self.roles[LABEL], file.names) or match(USUAL_LABEL, file.names)
            # In another file of labels, such as that of `predict`, it may be any.
            for batch in file.batches() if found or file not in self.files else ():
                yield from ((batch, name) for name in found or file.names)

    def place_labels(self) -> None:
        """Find the rows of labels that go by position. Call this before the labels are read."""
        row_by_row = [file for file in self.label_files if file.row_by_row]
        if row_by_row or (len(self.pieces) > 1 and any(it.by_row_id for it in self.label_files)):
            filled = every = 0
            counts = list(self.backend.map(self._count, self.pieces, "Counting"))
            for piece, count in zip(self.pieces, counts, strict=True):
                self.starts[piece] = filled, every
                filled, every = filled + count[0], every + count[1]
            for file in row_by_row:
                file.count_rows(filled, every)
        for file in self.label_files:
            columns = [name for name in self.names if name != file.own_column]
            file.find_rows(SearchableRows(self._search, columns, file.own_column), self.key)

    def _search(self, select: Callable[[Batch], list[Row]]) -> Iterator[Row]:
        found = self.backend.map(
            partial(self._search_piece, select), self.pieces, "Finding labelled rows"
        )
        return chain.from_iterable(found)

    def _search_piece(self, select: Callable[[Batch], list[Row]], piece: range) -> list[Row]:
        start = self.starts[piece][1]
        batches = (batch for _, batch in self.batches(piece, typed=True))
        return [
            row for it in batches for row in select(replace(it, positions=start + it.positions))
        ]

    def _count(self, piece: range) -> tuple[int, int]:
        """How many rows of the piece are not empty, and how many it has in all."""
        filled = sum(len(batch.cells) for _, batch in self.batches(piece, typed=True))
        return filled, sum(self.files[number].n_rows for number in piece)

    def _divide_columns(self) -> None:
        """Divide the columns that have no other use into `candidates` and `spare` ones."""
        spec, reserved = self.spec, {*self.roles.values(), self.own_label, self._own_split}
        if ROW_ID in self.names:  # A filled sheet as the data.
            reserved |= {GUESS, CONFIDENCE}
        self.ignored = ignored = {self._find(column, "ignore") for column in spec.ignore}
        if clash := (reserved | ignored).intersection(self.text or ()):
            raise InputError(
                f"{spec.path}: column {clash.pop()!r} is the text, and also the label or another "
                "setting's column. Name different columns."
            )
        free = [n for n in self.names if n not in reserved and n != self._declared_key]
        self.kept = {self._find(column, "keep") for column in spec.keep}
        named = spec.types if isinstance(spec.types, dict) else {}
        self.types: dict[str, str] = {self._find(n, "types"): role for n, role in named.items()}
        self.mixed = spec.mixed or "text" in self.types.values()
        only_text = self.text if not self.mixed else None
        self.candidates = only_text or [name for name in free if name not in ignored]
        """The columns among which the inputs are chosen."""
        self.candidates = list(dict.fromkeys([*self.candidates, *(self.text or ())]))
        chosen = set(self.candidates)
        self.spare = [name for name in free if name not in chosen and name != self.key]
        if isinstance(spec.types, str):
            self.types = {name: spec.types for name in self.candidates if name != self.key}

    def _find(self, column: Column, setting: str) -> str:
        return find_column(column, self.names, self.spec.path, f"source.{setting}")

    def batches(
        self, piece: range | None = None, **options: bool
    ) -> Iterator[tuple[TableFile, Batch]]:
        """The batches of a piece, or of all files, with every column and each with its file.

        Positions run on from file to file, from 0. `options` are those of `TableFile.batches`.
        """
        optional, start = set(self.names) - {*self.candidates, self.key}, 0
        for file in self.files if piece is None else self.files[piece.start : piece.stop]:
            for batch in aligned(file, self.names, optional, **options):
                yield file, replace(batch, positions=start + batch.positions)
            start += file.n_rows

    def is_test(self, path: Path) -> bool:
        return path in self._test

    def shown_name(self, path: Path) -> str:
        return shown_name(path, self._test if self.is_test(path) else self._data)

    def keeps_own_labels(self) -> bool:
        """Whether the files of labels add to the data's own labels, and do not replace them.

        They replace a column that is full, unless they are sheets from `suggest`.
        """
        if self.own_label is None or LABEL not in self.roles:
            return False
        if all(file.is_ours for file in self.label_files):
            return True
        own = (batch.cells[self.own_label] for _, batch in self.batches())
        return any(without_missing(cells, label_marks(self.spec)).null_count for cells in own)
