"""Reads a user's table or arrays into a dataset folder."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.schema import Schema, VectorColumn
from pretextlab.sources.tables.files import one_file
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import find_column
from pretextlab.sources.tables.npz import array_batches, array_names
from pretextlab.sources.tables.reading import TableReading
from pretextlab.sources.tables.settings import ArraysSettings, TableSettings
from pretextlab.sources.tables.slips import require_no_slip
from pretextlab.sources.tables.source_table import find_roles
from pretextlab.sources.tables.staging import Staging


@dataclass(frozen=True)
class Survey:
    """What one pass over a table shows, without storing its rows."""

    info: DatasetInfo
    rows: int
    labelled: int
    class_sizes: list[int] | None
    """The number of rows in each class, or with each tag. None where the labels are numbers."""
    task: str | None


def survey_table(spec: TableSettings) -> Survey:
    """Looks at every cell and stores nothing. The rows are not split, nor searched for repeats."""
    reading = TableReading(spec, None, 0)
    labels, rows = reading.staging.labels.get(LABEL), reading.staging.rows
    labelled = labels.profile.filled if labels else 0
    notes = [*reading.info.notes, f"{rows:,} rows, {labelled:,} of them labelled."]
    sizes: list[int] | None = []
    if labels is not None:
        sizes = None if labels.task == "numbers" else [*labels.sizes().values()]
    return Survey(
        replace(reading.info, notes=notes), rows, labelled, sizes, labels.task if labels else None
    )


def ingest_table(
    spec: TableSettings | ArraysSettings, folder: Path, seed: int, backend: Backend = LOCAL
) -> None:
    """Write the dataset of a table, or of an .npz file, into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    # When one piece fails, others may still be writing.
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        if isinstance(spec, ArraysSettings):
            info = _ingest_arrays(spec, folder, Path(scratch), seed)
        else:
            info = TableReading(spec, Path(scratch), seed, backend).write(folder)
    info.save(folder)


def _ingest_arrays(spec: ArraysSettings, folder: Path, scratch: Path, seed: int) -> DatasetInfo:
    path = one_file(spec.path)
    names = array_names(path)
    views = {v: find_column(getattr(spec, v), names, path, f"source.{v}") for v in ("x1", "x2")}
    roles = find_roles(spec, names, has_label=True)
    labels, rows = LabelCounts(f"{path}: array {roles.get(LABEL)!r}"), 0
    batches = partial(array_batches, path, are_tags=spec.task == "tags")
    for batch in batches({}, {LABEL: roles[LABEL]}) if LABEL in roles else ():
        labels.update(batch.cells[LABEL])
        rows += len(batch.cells)
    further, label_warnings = review_labels([labels], rows, spec)
    spec = spec.model_copy(update={"missing_labels": (*label_marks(spec), *further)})
    staging, widths = Staging(spec, roles, scratch, seed), {}
    for batch in batches(views, roles):
        staging.add(batch)
        widths = {view: batch.cells[view].type.list_size for view in views}
    staging.decide_labels(lambda profile: ".", lambda: False)
    if spec.check_spelling and LABEL in staging.labels:
        require_no_slip(staging.labels[LABEL].sizes(), labels.place)
    written = staging.write(
        folder, lambda batch: (batch.cells.select([*views]), batch.row_names(path.name))
    )
    schema = Schema(tuple(VectorColumn(v, width=widths[v], array=views[v]) for v in views))
    return DatasetInfo(
        "arrays",
        schema.features,
        path.name,
        staging.label_names,
        notes=staging.notes + written.notes,
        warnings=staging.warnings + label_warnings + written.warnings,
        schema=schema,
        source_rows=staging.rows,
        drawn_split=staging.drawn,
    )
