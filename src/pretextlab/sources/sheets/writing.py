"""Writes a sheet in the format that its file's ending names."""

import csv
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.sheets import label_studio, workbook
from pretextlab.sources.sheets.doccano import write_lines
from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.tables.row_ids import ROW_ID
from pretextlab.sources.tables.spreadsheet import as_spreadsheet_text


def _write_csv(sheet: Sheet, out: Path) -> None:
    """Images from Parquet become files in a folder beside it."""
    rows = sheet.rows
    columns = [
        _saved_images(column, rows[ROW_ID], out) if column.type == pa.binary() else column
        for column in rows.columns
    ]
    lines = [rows.column_names, *zip(*(c.to_pylist() for c in columns), strict=True)]
    # Without a byte-order mark, Excel would take UTF-8 for the system's code page.
    with out.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([as_spreadsheet_text(str(it)) for it in row] for row in lines)


def _saved_images(images: pa.ChunkedArray, ids: pa.ChunkedArray, out: Path) -> pa.Array:
    """Save each image under its row's id, and return the paths relative to the sheet."""
    with importing:
        from pretextlab.sources.images.decode import suffix_of

    folder = out.with_name(f"{out.stem}_images")
    folder.mkdir(exist_ok=True)
    paths = []
    for name, image in zip(ids.to_pylist(), images.to_pylist(), strict=True):
        paths.append(f"{folder.name}/{name.split()[0]}{suffix_of(image) or ''}")
        (out.parent / paths[-1]).write_bytes(image)
    return pa.array(paths, pa.string())


_WRITERS: dict[str, Callable[[Sheet, Path], None]] = {
    ".csv": _write_csv,
    ".xlsx": workbook.write_workbook,
    ".parquet": lambda sheet, out: pq.write_table(sheet.rows, out),
    ".json": label_studio.write_tasks,
    ".jsonl": write_lines,
}
SUFFIXES = tuple(_WRITERS)
# For the formats that show images themselves, the `preview_side` of `chosen_rows`.
PREVIEW_SIDES = {".xlsx": workbook.THUMBNAIL_SIDE, ".json": label_studio.IMAGE_SIDE}


def write_sheet(sheet: Sheet, out: Path) -> None:
    try:
        _WRITERS[out.suffix.lower()](sheet, out)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Change --out.") from None
