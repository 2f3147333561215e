"""Writes the sheet of rows that a user labels, which `source.labels` then reads back."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.decode import suffix_of
from pretextlab.sources.images.labels import label_columns
from pretextlab.sources.images.names import name_cells
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.images.table import open_image_table
from pretextlab.sources.tables.names import NoSuchLabelError, match
from pretextlab.sources.tables.records import LABEL_TEXT
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, row_id
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.sources.tables.source_table import USUAL_LABEL, SourceTable
from pretextlab.sources.tables.spreadsheet import as_spreadsheet_text

_Source = TypeVar("_Source", bound=Table | Arrays | ImageSettings)


class _SheetContent(NamedTuple):
    checksums: list[str]
    columns: dict[str, pa.Array]
    label: str
    """The name of the column to fill in."""


def allowing_no_labels(source: _Source) -> _Source:
    """The source itself, or one that reads no labels if its label column does not exist yet."""
    try:
        if isinstance(source, ImageSettings):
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
    source: Table | Arrays | ImageSettings, rows: Sequence[int], label: str | None = None
) -> pa.Table:
    """The sheet for the rows at these positions (ROW): a row id, every column, and an empty label.

    `label` names the column to fill in, where the source has no labels yet.
    """
    if isinstance(source, Arrays):
        raise InputError(f"{source.path} has no rows to show. Give a table, texts or images.")
    positions = np.asarray(rows, np.int64)
    if isinstance(source, Table):
        checksums, columns, name = _table_rows(source, positions, label)
    else:
        checksums, columns, name = _image_rows(source, positions, label)
    ids = list(map(row_id, positions.tolist(), checksums))
    name = next(iter(match(name, list(columns))), name)
    return pa.table({ROW_ID: pa.array(ids, pa.string())} | columns | {name: [""] * len(ids)})


def _table_rows(source: Table, positions: Array, label: str | None) -> _SheetContent:
    table, found = SourceTable(source), dict[int, dict[str, str]]()
    for _, batch in table.batches(keep_empty=True, trim=False):
        wanted = np.flatnonzero(np.isin(batch.positions, positions))
        cells = batch.cells.take(wanted).to_pylist()
        found |= dict(zip(batch.positions[wanted].tolist(), cells, strict=True))
    _require_rows(positions, sum(file.n_rows for file in table.files), source.path)
    name = table.roles.get(LABEL) or label or table.own_label or USUAL_LABEL
    own = match(name, table.names)
    rows = [found[position] for position in positions.tolist()]
    checks = [checksum_of_cells(row[n] for n in table.names if n not in own) for row in rows]
    columns = {n: pa.array([row[n] for row in rows], pa.string()) for n in table.names}
    return _SheetContent(checks, columns, name)


def _image_rows(source: ImageSettings, positions: Array, label: str | None) -> _SheetContent:
    with open_image_table(source) as images:
        _require_rows(positions, len(images.names), source.path)
        names, files = [images.names[row] for row in positions], images.files
        checksums = list(map(images.checksum, positions))
        if files.column is None:
            columns = {images.image_column: name_cells(names)}
        else:
            columns = {images.image_column: pa.array(map(files.read, names), pa.binary())}
    # What the paths say, such as a folder's name, is in the sheet already.
    labels = [column.name for column in label_columns(images) if not column.table.roles]
    if (own := images.own) and not own.roles:
        row_of = {image: row for row, image in enumerate(own.images)}
        rows = pa.array(map(row_of.get, names), pa.int64())
        columns |= {name: own.cells(name).take(rows).fill_null("") for name in own.columns}
    named = source.label if isinstance(source.label, str) else None
    return _SheetContent(checksums, columns, labels[0] if labels else label or named or USUAL_LABEL)


def _require_rows(positions: Array, count: int, place: object) -> None:
    if len(outside := positions[(positions < 0) | (positions >= count)]):
        raise InputError(f"{place} has {count:,} rows, and so no row {outside[0]}.")


def write_sheet(rows: pa.Table, out: Path) -> None:
    """Write Parquet, or else CSV with any images as files in a folder beside it."""
    try:
        if out.suffix.lower() == ".parquet":
            pq.write_table(rows, out)
            return
        columns = [
            _saved_images(column, rows[ROW_ID], out) if column.type == pa.binary() else column
            for column in rows.columns
        ]
        lines = [rows.column_names, *zip(*(c.to_pylist() for c in columns), strict=True)]
        # Without a byte-order mark, Excel would take UTF-8 for the system's code page.
        with out.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(map(as_spreadsheet_text, line) for line in lines)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Change --out.") from None


def _saved_images(images: pa.ChunkedArray, ids: pa.ChunkedArray, out: Path) -> pa.Array:
    """Save each image under its row's id, and return the paths relative to the sheet."""
    folder = out.with_name(f"{out.stem}_images")
    folder.mkdir(exist_ok=True)
    paths = []
    for name, image in zip(ids.to_pylist(), images.to_pylist(), strict=True):
        paths.append(f"{folder.name}/{name}{suffix_of(image) or ''}")
        (out.parent / paths[-1]).write_bytes(image)
    return pa.array(paths, pa.string())
