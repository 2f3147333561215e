"""Reads a user's table or arrays into a dataset folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pretextlab.errors import InputError
from pretextlab.progress import advance
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, ColumnKind, DatasetInfo
from pretextlab.sources.tables.collection import LabelFile, aligned
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.inputs import choose_inputs, convert
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.names import find_column, match
from pretextlab.sources.tables.new_rows import read_new_rows, table_rows
from pretextlab.sources.tables.npz import array_batches, array_names
from pretextlab.sources.tables.numbers import without_missing
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import SHORT_ROWS, Batch, TableFile, open_table
from pretextlab.sources.tables.staging import SPLIT, Staging, with_roles
from pretextlab.spec.tables import Arrays, Column, Table

__all__ = ["ingest_table", "input_files", "read_new_rows", "table_rows"]


def ingest_table(spec: Table | Arrays, folder: Path, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        if isinstance(spec, Arrays):
            info = _ingest_arrays(spec, folder, Path(scratch), seed)
        else:
            info = _TableReader(spec).ingest(folder, Path(scratch), seed)
    info.save(folder)


def input_files(spec: Table | Arrays) -> list[Path]:
    """Every file whose content decides the dataset."""
    if isinstance(spec, Arrays):
        return [_one_file(spec.path)]
    return [file for files in _files(spec) for file in files]


def _one_file(path: str) -> Path:
    files = table_files(path)
    if len(files) > 1:
        raise InputError(f"{path} stands for {len(files)} files. Give one file here.")
    return files[0]


def _files(spec: Table) -> tuple[list[Path], list[Path], list[Path]]:
    """The data, test and label files. The last two may lie in the data's folder."""
    test = table_files(spec.test) if spec.test else []
    labels = [_one_file(spec.labels)] if spec.labels else []
    others = {file.resolve() for file in test + labels}
    data = [file for file in table_files(spec.path) if file.resolve() not in others]
    if not data:
        raise InputError(f"{spec.path} is also `source.test` or `source.labels`. Give two files.")
    return data, test, labels


def _roles(spec: Table | Arrays, names: Sequence[str], label: str | None = None) -> dict[str, str]:
    wanted = {LABEL: spec.label, LATENT: spec.latent, GROUP: spec.group, SPLIT: spec.split}
    return {
        role: label
        if role == LABEL and label
        else find_column(column, names, spec.path, f"source.{role[1:]}")
        for role, column in wanted.items()
        if column is not None
    }


def _label_names(roles: dict[str, str]) -> dict[str, str]:
    return {role: name for role, name in roles.items() if role != SPLIT}


def _ingest_arrays(spec: Arrays, folder: Path, scratch: Path, seed: int) -> DatasetInfo:
    path = _one_file(spec.path)
    names = array_names(path)
    views = {v: find_column(getattr(spec, v), names, path, f"source.{v}") for v in ("x1", "x2")}
    roles = _roles(spec, names)
    staging, widths = Staging(spec, roles, scratch, seed), {}
    for batch in array_batches(path, views, roles):
        staging.add(batch)
        widths = {view: batch.cells[view].type.list_size for view in views}
    staging.settle(lambda profile: ".")
    staging.write(folder, lambda batch: batch.cells.select(list(views)))
    return DatasetInfo(
        "arrays",
        dict.fromkeys(views, "vector"),
        path.name,
        _label_names(roles),
        notes=staging.notes,
        warnings=staging.warnings,
        reader={"arrays": views, "widths": widths},
    )


class _TableReader:
    def __init__(self, spec: Table) -> None:
        self.spec = spec
        text = [spec.text] if isinstance(spec.text, int | str) else spec.text
        mentioned = [spec.label, spec.split, spec.group, spec.latent, spec.key, *(text or ())]
        names = tuple(name for name in mentioned if isinstance(name, str))
        hints = Hints(spec.separator, spec.header, spec.skip_lines, spec.encoding, names)
        data, test, labels = _files(spec)
        self.files = [(open_table(path, hints), path in test) for path in data + test]
        self.widest = max((file for file, _ in self.files), key=lambda file: len(file.names))
        self.names = self.widest.names
        self.label_file = None
        if labels:
            file = open_table(labels[0], Hints(encoding=spec.encoding, names=names))
            self.label_file = LabelFile(file, spec.label, spec.key, self.widest)
        self.roles = _roles(spec, self.names, self.label_file.label if self.label_file else None)
        self.key = self.label_file.key if self.label_file else None
        if spec.key is not None:
            self.key = self._find(spec.key, "key")
        self.text = None if text is None else [self._find(column, "text") for column in text]
        self.types: dict[str, ColumnKind] = {
            self._find(column, "types"): kind for column, kind in spec.types.items()
        }
        taken = {*self.roles.values(), *(self._find(column, "ignore") for column in spec.ignore)}
        if self.label_file and file.has_header:
            # A copy of the labels among the inputs would give the answer away.
            taken.update(match(self.label_file.label, self.names))
        elif self.label_file:
            taken.remove(self.label_file.label)  # A position in the other file.
        if clash := taken.intersection(self.text or ()):
            raise InputError(
                f"{spec.path}: column {clash.pop()!r} is the text, and also the label or another "
                "setting's column. Name different columns."
            )
        self.candidates = self.text or [n for n in self.names if n not in taken and n != self.key]

    def _find(self, column: Column, setting: str) -> str:
        return find_column(column, self.names, self.spec.path, f"source.{setting}")

    def _batches(self, file: TableFile) -> Iterator[Batch]:
        optional = set(self.names) - {*self.candidates, self.key}
        for batch in aligned(file, self.names, optional):
            joined = {LABEL: self.label_file.labels(batch)} if self.label_file else {}
            own = {r: batch.cells[name] for r, name in self.roles.items() if r not in joined}
            yield with_roles(batch, self.candidates, own | joined)

    def ingest(self, folder: Path, scratch: Path, seed: int) -> DatasetInfo:
        spec = self.spec
        staging = Staging(spec, self.roles, scratch, seed)
        profiles = {} if self.text else {name: Profile(name) for name in self.candidates}
        for done, (file, is_test) in enumerate(self.files, 1):
            for batch in self._batches(file):
                for name, profile in profiles.items():
                    profile.update(without_missing(batch.cells[name], staging.missing), batch)
                staging.add(batch, is_test)
            advance("Reading", done, len(self.files))
        notes, warnings = self._file_notes()

        def decimal(profile: Profile) -> str:
            table = [*profiles.values(), staging.labels[LABEL].profile]
            return spec.decimal or profile.decimal(table, self.widest.separator)

        staging.settle(decimal)
        inputs, left_out = choose_inputs(profiles, self.text, self.types, spec.path)
        decimals = {n: decimal(profiles[n]) for n, kind in inputs.items() if kind == "number"}
        identifiers = (n for n, p in profiles.items() if n not in inputs and p.names_rows)
        reader: dict[str, Any] = {
            "columns": self.names,
            "header": self.widest.has_header,
            "encoding": spec.encoding,
            "separator": self.widest.separator,
            "key": self.key or next(identifiers, None),
            "missing": staging.missing,
            "decimals": decimals,
        }
        staging.write(folder, lambda batch: convert(batch, inputs, reader))
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(inputs.values()).items())
        notes.append(f"Input columns: {kinds}{', decimal commas' * (',' in decimals.values())}.")
        return DatasetInfo(
            "text" if "text" in inputs.values() else "table",
            inputs,
            Path(spec.path).name,
            _label_names(self.roles),
            notes=notes + left_out + staging.notes,
            warnings=warnings + staging.warnings,
            reader=reader,
        )

    def _file_notes(self) -> tuple[list[str], list[str]]:
        forms: dict[str, list[str]] = {}
        counts: Counter[str] = Counter()
        for file, _ in self.files:
            forms.setdefault(file.form, []).append(file.path.name)
            counts += file.counts
        notes = [
            f"{names[0] if len(names) == 1 else f'{len(names)} files'}: {form}."
            for form, names in forms.items()
        ]
        warnings = self.label_file.warnings() if self.label_file else []
        for what, count in counts.items():
            (warnings if what == SHORT_ROWS else notes).append(f"{what}: {count:,}.")
        return notes, warnings
