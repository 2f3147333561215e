"""Rows to label: a sheet that shows them as the source has them, and that `source.labels` reads."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.decode import suffix_of
from pretextlab.sources.images.image_table import checksum_of_image
from pretextlab.sources.images.label_search import find_catalog, images_root
from pretextlab.sources.images.parquet import open_images
from pretextlab.sources.images.source import ImageSource
from pretextlab.sources.tables.names import NoSuchLabelError, match
from pretextlab.sources.tables.records import LABEL_TEXT
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, row_id
from pretextlab.sources.tables.source import Arrays, Table
from pretextlab.sources.tables.source_table import USUAL_LABEL, SourceTable
from pretextlab.sources.tables.spreadsheet import NUMBER

_Source = TypeVar("_Source", bound=Table | Arrays | ImageSource)


def allowing_no_labels(source: _Source) -> _Source:
    """The source itself, or one that reads no labels if its label column does not exist yet."""
    try:
        if isinstance(source, ImageSource):
            with open_images(images_root(source), column=source.image) as files:
                find_catalog(files, source)
        # Lines that start with their label all have one, so these are plain texts.
        elif isinstance(source, Table) and SourceTable(source).widest.separator == LABEL_TEXT:
            raise NoSuchLabelError
    except NoSuchLabelError:
        if getattr(source, "labels", None):
            raise
        without = {"task": "none"} if isinstance(source, ImageSource) else {"label": None}
        return source.model_copy(update=without)  # type: ignore[return-value]
    return source


def chosen_rows(
    source: Table | Arrays | ImageSource, rows: Sequence[int], label: str | None = None
) -> pa.Table:
    """The rows at these values of ROW, in this order: a row id, every column, and an empty label.

    `label` names the column to fill in, where the source has no labels yet.
    """
    if isinstance(source, Arrays):
        raise InputError(f"{source.path} has no rows to show. Give a table, texts or images.")
    positions = np.asarray(rows, np.int64)
    if isinstance(source, Table):
        ids, columns, name = _table_rows(source, positions, label)
    else:
        ids, columns, name = _image_rows(source, positions, label)
    name = next(iter(match(name, list(columns))), name)
    return pa.table({ROW_ID: pa.array(ids, pa.string())} | columns | {name: [""] * len(ids)})


def _table_rows(
    source: Table, positions: Any, label: str | None
) -> tuple[list[str], dict[str, Any], str]:
    table, found = SourceTable(source), dict[int, dict[str, str]]()
    for _, batch in table.batches(keep_empty=True, trim=False):
        wanted = np.flatnonzero(np.isin(batch.positions, positions))
        cells = batch.cells.take(wanted).to_pylist()
        found |= dict(zip(batch.positions[wanted].tolist(), cells, strict=True))
    _require(positions, sum(file.n_rows for file in table.files), source.path)
    name = table.roles.get(LABEL) or label or table.own_label or USUAL_LABEL
    own = match(name, table.names)
    rows = [found[position] for position in positions.tolist()]
    checks = [checksum_of_cells(row[n] for n in table.names if n not in own) for row in rows]
    columns = {n: pa.array([row[n] for row in rows], pa.string()) for n in table.names}
    return list(map(row_id, positions.tolist(), checks)), columns, name


def _image_rows(
    source: ImageSource, positions: Any, label: str | None
) -> tuple[list[str], dict[str, Any], str]:
    with open_images(images_root(source), column=source.image) as files:
        catalog, own = find_catalog(files, source)
        order = catalog.order or catalog.names
        _require(positions, len(order), source.path)
        names = [order[position] for position in positions]
        checks = [checksum_of_image(files, name) for name in names]
        columns = {"path": pa.array([n.encode(errors="replace").decode() for n in names], "string")}
        if files.column is not None:
            columns = {files.column: pa.array(map(files.read, names), pa.binary())}
    if own is not None:
        cells = pa.concat_tables(batch.cells for batch in own.batches)
        row_of = {image: row for row, image in enumerate(own.images)}
        rows = pa.array(map(row_of.get, names), pa.int64())
        columns |= {name: cells[name].take(rows).fill_null("") for name in own.columns}
    named = source.label if isinstance(source.label, str) else None
    name = catalog.label_column or label or named or USUAL_LABEL
    return list(map(row_id, positions.tolist(), checks)), columns, name


def _require(positions: Any, count: int, place: object) -> None:
    if len(outside := positions[(positions < 0) | (positions >= count)]):
        raise InputError(f"{place} has {count:,} rows, and so no row {outside[0]}.")


def write_sheet(rows: pa.Table, out: Path) -> None:
    """As Parquet, or as CSV for a spreadsheet, with any images as files in a folder beside it."""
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


def _saved_images(images: Any, ids: Any, out: Path) -> Any:
    folder = out.with_name(f"{out.stem}_images")
    folder.mkdir(exist_ok=True)
    paths = []
    for name, image in zip(ids.to_pylist(), images.to_pylist(), strict=True):
        paths.append(f"{folder.name}/{name}{suffix_of(image) or ''}")
        (out.parent / paths[-1]).write_bytes(image)
    return pa.array(paths, pa.string())


def as_spreadsheet_text(cell: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(
        cell.strip()
    )
    return f"'{cell}" if is_formula else cell
