"""Takes the rows of a sheet from their source."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.columns.cells import as_text_table
from pretextlab.sources.columns.numbers import Mark
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.tables.current_labels import current_labels
from pretextlab.sources.tables.layout import USUAL_LABEL
from pretextlab.sources.tables.names import NoSuchLabelError, match
from pretextlab.sources.tables.predicted_labels import PREDICTION
from pretextlab.sources.tables.records import LABEL_TEXT
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, row_id
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.sources.tables.source_table import SourceTable

_Source = TypeVar("_Source", bound=Table | Arrays | ImageSettings)


def allowing_no_labels(source: _Source) -> _Source:
    """The source itself, or one that reads no labels if its label column does not exist yet."""
    try:
        if isinstance(source, ImageSettings):
            with importing:
                from pretextlab.sources.images.labels import label_columns
                from pretextlab.sources.images.table import open_image_table

            with open_image_table(source) as images:
                label_columns(images)
        # Lines that start with their label all have one, so these are plain texts.
        elif isinstance(source, Table) and SourceTable(source).widest.separator == LABEL_TEXT:
            raise NoSuchLabelError
    except NoSuchLabelError:
        if getattr(source, "labels", None):
            raise
        without = {"task": "none"} if isinstance(source, ImageSettings) else {"label": None}
        return source.model_copy(update=without)  # type: ignore[return-value]
    return source


def chosen_rows(
    source: Table | Arrays | ImageSettings,
    rows: Sequence[int],
    label: str | None = None,
    *,
    marks: Sequence[Mark] | None = None,
    preview_side: int = 0,
) -> Sheet:
    """The sheet for the rows at these positions (ROW): a row id, every column, and an empty label.

    Args:
        label: Names the column to fill in, where the source has no labels yet.
        marks: With these, which mean "no label", that column holds the labels as they were typed.
        preview_side: With it, an image gets a preview of at most so many pixels a side.
    """
    if isinstance(source, Arrays):
        raise InputError(f"{source.path} has no rows to show. Give a table, texts or images.")
    positions = np.asarray(rows, np.int64)
    if isinstance(source, Table):
        return _table_rows(source, positions, label, marks)
    return _image_rows(source, positions, label, marks is not None, preview_side)


def _table_rows(
    source: Table, positions: Array, label: str | None, marks: Sequence[Mark] | None
) -> Sheet:
    table, found = SourceTable(source), dict[int, tuple[dict[str, str], str | None]]()
    as_spelt = table.batches(keep_empty=True, trim=False, typed=True)
    unlabelled = ((batch, pa.nulls(len(batch.cells))) for _, batch in as_spelt)
    for batch, labels in unlabelled if marks is None else current_labels(table, marks):
        wanted = np.flatnonzero(np.isin(batch.positions, positions))
        cells = as_text_table(batch.cells.take(wanted)).to_pylist()
        both = zip(cells, labels.take(wanted).to_pylist(), strict=True)
        found |= dict(zip(batch.positions[wanted].tolist(), both, strict=True))
        if len(found) == len(positions):
            break
    _require_rows(positions, list(found), source.path)
    name = table.roles.get(LABEL) or label or table.own_label or USUAL_LABEL
    inputs = [it for it in table.names if it not in match(name, table.names)]
    rows = [found[position][0] for position in positions.tolist()]
    checksums = [checksum_of_cells(row[it] for it in inputs) for row in rows]
    columns = {it: pa.array([row[it] for row in rows], pa.string()) for it in table.names}
    return _sheet(positions, checksums, columns, name, [found[it][1] for it in positions.tolist()])


def _image_rows(
    source: ImageSettings, positions: Array, label: str | None, are_labelled: bool, side: int
) -> Sheet:
    with importing:
        from pretextlab.sources.images.labels import label_columns, merged_labels
        from pretextlab.sources.images.names import name_cells
        from pretextlab.sources.images.table import open_image_table
        from pretextlab.sources.sheets.previews import preview_of

    with open_image_table(source) as images:
        _require_rows(positions, np.arange(len(images.names)), source.path)
        names, files = [images.names[row] for row in positions], images.files
        checksums = list(map(images.checksum, positions))
        if files.column is None:
            columns = {images.image_column: name_cells(names)}
        else:
            columns = {images.image_column: pa.array(map(files.read, names), pa.binary())}
        previews = [preview_of(files.read(name), side) for name in names if side]
        sources, labels = label_columns(images), [None] * len(names)
        if are_labelled:
            labels = merged_labels(images, sources)[0].take(positions).to_pylist()
    if (own := images.own) and not own.roles:
        columns |= own.cells_of(names)
    # What the paths say, such as a folder's name, is in the sheet already.
    typed = [it.name for it in sources if not it.table.roles and it.name != PREDICTION]
    named = source.label if isinstance(source.label, str) else None
    name = typed[0] if typed else label or named or USUAL_LABEL
    return _sheet(positions, checksums, columns, name, labels, previews)


def _sheet(
    positions: Array,
    checksums: list[str],
    columns: dict[str, pa.Array],
    label: str,
    labels: Sequence[str | None],
    previews: Sequence[bytes] = (),
) -> Sheet:
    ids = pa.array(map(row_id, positions.tolist(), checksums), pa.string())
    label = next(iter(match(label, list(columns))), label)
    filled = pa.array(labels, pa.string()).fill_null("")
    return Sheet(pa.table({ROW_ID: ids} | columns | {label: filled}), label, previews)


def _require_rows(positions: Array, present: Array | list[int], place: object) -> None:
    if len(lacking := np.setdiff1d(positions, present)):
        raise InputError(f"{place} has no row {lacking[0]}. Has it changed since it was read?")
