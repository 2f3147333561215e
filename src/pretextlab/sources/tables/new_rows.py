"""Reads new rows in the way that a dataset's own rows were read, for embedding."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.tables.collection import aligned
from pretextlab.sources.tables.delimited import Delimited
from pretextlab.sources.tables.files import shown_name, table_files
from pretextlab.sources.tables.folders import TextFiles, open_tables
from pretextlab.sources.tables.inputs import convert
from pretextlab.sources.tables.layout import SEPARATORS, Hints, Layout
from pretextlab.sources.tables.names import find_column, match
from pretextlab.sources.tables.npz import array_batches, array_names
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch, TableFile
from pretextlab.sources.tables.records import BLANKS, LABEL_TEXT, LINES


def read_new_rows(path: str | Path, info: DatasetInfo) -> Iterator[pa.Table]:
    """The input columns and NAME for every row, empty ones too, in the files' order."""
    paths, key = table_files(path), info.reader.get("key")
    if info.modality == "arrays":
        found = chain.from_iterable(_array_rows(file, info) for file in paths)
    else:
        files = open_new_tables(path, paths, info)
        found = chain.from_iterable(_table_rows(file, info) for file in files)
        paths = [file.path for file in files]
        key = "file" if isinstance(files[0], TextFiles) else key
    for batch, rows in found:
        yield _named(rows, batch, shown_name(batch.path, paths), key)


def open_new_tables(given: str | Path, paths: list[Path], info: DatasetInfo) -> list[TableFile]:
    layout = None if "text" in info.inputs.values() else "table"
    return open_tables(given, paths, _hints(info), layout)


def read_new_table(file: TableFile, file_name: str, info: DatasetInfo) -> Iterator[pa.Table]:
    """As `read_new_rows`, for one of several tables."""
    for batch, rows in _table_rows(file, info):
        yield _named(rows, batch, file_name, info.reader.get("key"))


def _named(rows: pa.Table, batch: Batch, file_name: str, key: str | None) -> pa.Table:
    identifiers = batch.cells[key] if key in batch.cells.column_names else None
    return rows.append_column(NAME, batch.row_names(file_name, identifiers))


def _array_rows(path: Path, info: DatasetInfo) -> Iterator[tuple[Batch, pa.Table]]:
    names = array_names(path)
    views = {
        v: find_column(n, names, path, f"source.{v}") for v, n in info.reader["arrays"].items()
    }
    for batch in array_batches(path, views, {}):
        yield batch, checked_widths(batch.cells, info, str(path))


def checked_widths(rows: pa.Table, info: DatasetInfo, place: str) -> pa.Table:
    for view, width in info.reader["widths"].items():
        if (found := rows[view].type.list_size) != width:
            raise InputError(
                f"{place}: {view} has {found} values a row, and the run's has {width}."
            )
    return rows


def _hints(info: DatasetInfo) -> Hints:
    known, is_prose = info.reader.get("separator"), list(info.inputs.values()) == ["text"]
    return Hints(
        None if known in (None, BLANKS, LABEL_TEXT, LINES, *SEPARATORS) else known,
        encoding=info.reader.get("encoding"),
        names=tuple(info.inputs),
        usual_header=info.reader.get("header", False) and not is_prose,
    )


def _table_rows(file: TableFile, info: DatasetInfo) -> Iterator[tuple[Batch, pa.Table]]:
    inputs, reader, path = list(info.inputs), reader_of(info), file.path
    known, is_prose = reader.get("separator"), list(info.inputs.values()) == ["text"]
    if is_prose and isinstance(file, TextFiles):
        for batch in file.batches():
            yield batch, pa.table([batch.cells["text"]], inputs)
        return
    columns = reader.get("columns", ["label", *inputs])
    unnamed = path.suffix == ".txt" and file.separator and not match(inputs[0], file.names)
    if is_prose and file.text and file.separator and (unnamed or not file.has_header):
        # Prose has commas and first words of its own, so only tabs or the run's form are trusted.
        like_the_run = len(file.names) == len(columns) and file.separator == known
        tabbed = file.separator == "\t" and len(file.names) > 1 and known != LINES
        if not (tabbed or (like_the_run and not reader.get("header"))):
            file = Delimited(file.text, Layout(LINES, 1, None, inputs))
    if file.has_header or len(file.names) != len(columns):
        columns = inputs
        if file.has_header and reader.get("key") not in (None, *inputs):
            columns = [*inputs, reader["key"]]
    profiles = [Profile(name) for name, kind in info.inputs.items() if kind == "number"]
    for batch in aligned(file, columns, set(columns) - set(inputs), keep_empty=True):
        # The new file may use another decimal mark than the run's.
        for profile in profiles:
            profile.read(batch.cells[profile.name], reader["missing"], batch)
        marks = {mark for profile in profiles for mark in ".," if mark in profile.examples}
        if file.separator is None:
            marks = marks or {"."}
        if len(marks) == 1:
            reader["decimals"] = dict.fromkeys(reader["decimals"], marks.pop())
        yield batch, convert(batch, info.inputs, reader)


def reader_of(info: DatasetInfo) -> dict[str, Any]:
    """Built-in data sets store no reading settings."""
    numbers = [name for name, kind in info.inputs.items() if kind == "number"]
    return {"missing": ["nan"], "decimals": dict.fromkeys(numbers, "."), **info.reader}
