"""Reads a user's table or arrays into a dataset folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import find_column
from pretextlab.sources.tables.new_rows import read_new_rows
from pretextlab.sources.tables.npz import array_batches, array_names
from pretextlab.sources.tables.objects import table_rows
from pretextlab.sources.tables.reading import TableReading
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.sources.tables.source_table import find_roles, source_files
from pretextlab.sources.tables.staging import Staging

__all__ = ["ingest_table", "input_files", "read_new_rows", "survey_table", "table_rows"]


@dataclass(frozen=True)
class Survey:
    info: DatasetInfo
    rows: int
    labelled: int
    class_sizes: list[int] | None
    """None where the labels are numbers."""


def survey_table(spec: Table) -> Survey:
    """Looks at every cell and stores nothing. The rows are not split, nor searched for repeats."""
    reading = TableReading(spec, None, 0)
    labels, rows = reading.staging.labels.get(LABEL), reading.staging.rows
    labelled = labels.profile.filled if labels else 0
    notes = [*reading.info.notes, f"{rows:,} rows, {labelled:,} of them labelled."]
    sizes = labels.class_sizes() if labels else []
    return Survey(replace(reading.info, notes=notes), rows, labelled, sizes)


def ingest_table(spec: Table | Arrays, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # When one piece fails, others may still be writing.
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        if isinstance(spec, Arrays):
            info = _ingest_arrays(spec, folder, Path(scratch), seed)
        else:
            info = TableReading(spec, Path(scratch), seed, backend).write(folder)
    info.save(folder)


def input_files(spec: Table | Arrays) -> list[Path]:
    """Every file whose content decides the dataset."""
    if isinstance(spec, Arrays):
        return [_one_file(spec.path)]
    return [file for files in source_files(spec) for file in files]


def _one_file(path: str) -> Path:
    files = table_files(path)
    if len(files) > 1:
        raise InputError(f"{path} stands for {len(files)} files. Give one file here.")
    return files[0]


def _ingest_arrays(spec: Arrays, folder: Path, scratch: Path, seed: int) -> DatasetInfo:
    path = _one_file(spec.path)
    names = array_names(path)
    views = {v: find_column(getattr(spec, v), names, path, f"source.{v}") for v in ("x1", "x2")}
    roles = find_roles(spec, names, has_label=True)
    labels, rows = LabelCounts(f"{path}: array {roles.get(LABEL)!r}"), 0
    for batch in array_batches(path, {}, {LABEL: roles[LABEL]}) if LABEL in roles else ():
        labels.update(batch.cells[LABEL])
        rows += len(batch.cells)
    further, label_warnings = review_labels([labels], rows, spec)
    spec = spec.model_copy(update={"missing_labels": (*label_marks(spec), *further)})
    staging, widths, count = Staging(spec, roles, scratch, seed), {}, 0
    for batch in array_batches(path, views, roles):
        staging.add(batch)
        count += len(batch.cells)
        widths = {view: batch.cells[view].type.list_size for view in views}
    staging.settle(lambda profile: ".", lambda: False)
    notes, warnings = staging.write(
        folder, lambda batch: (batch.cells.select([*views]), batch.row_names(path.name))
    )
    return DatasetInfo(
        "arrays",
        dict.fromkeys(views, "vector"),
        path.name,
        staging.label_names,
        notes=staging.notes + notes,
        warnings=staging.warnings + label_warnings + warnings,
        reader={"arrays": views, "widths": widths, "rows": count, "drawn_split": staging.drawn},
    )
