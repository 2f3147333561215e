"""Reads new rows in the way that a dataset's own rows were read, for embedding."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.tables.collection import aligned
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.inputs import convert
from pretextlab.sources.tables.layout import SEPARATORS, Hints
from pretextlab.sources.tables.lines import read_lines
from pretextlab.sources.tables.names import canonical, find_column, listing, match
from pretextlab.sources.tables.npz import array_batches, array_names, as_vectors
from pretextlab.sources.tables.numbers import without_missing
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.read import Batch, TableFile, as_strings, open_table
from pretextlab.sources.tables.records import BLANKS, LABEL_TEXT

_GIVEN = "The given data"


def read_new_rows(path: str | Path, info: DatasetInfo) -> Iterator[pa.Table]:
    """The input columns in the files' order, and NAME: the row's identifier, or FILE:LINE."""
    files = table_files(path)
    for file in files:
        shown = file.name if len(files) == 1 else str(file)
        for batch, rows in (_array_rows if info.modality == "arrays" else _table_rows)(file, info):
            names = pa.array([f"{shown}:{number}" for number in batch.numbers.tolist()])
            if (key := info.reader.get("key")) in batch.cells.column_names:
                names = pc.if_else(pc.equal(batch.cells[key], ""), names, batch.cells[key])
            yield rows.append_column(NAME, names)


def _array_rows(path: Path, info: DatasetInfo) -> Iterator[tuple[Batch, pa.Table]]:
    names = array_names(path)
    views = {
        v: find_column(n, names, path, f"source.{v}") for v, n in info.reader["arrays"].items()
    }
    for batch in array_batches(path, views, {}):
        yield batch, _checked_widths(batch.cells, info, str(path))


def _checked_widths(rows: pa.Table, info: DatasetInfo, place: str) -> pa.Table:
    for view, width in info.reader["widths"].items():
        if (found := rows[view].type.list_size) != width:
            raise InputError(
                f"{place}: {view} has {found} values a row, and the run's has {width}."
            )
    return rows


def _table_rows(path: Path, info: DatasetInfo) -> Iterator[tuple[Batch, pa.Table]]:
    inputs, reader = list(info.inputs), _reader(info)
    known, is_prose = reader.get("separator"), list(info.inputs.values()) == ["text"]
    hints = Hints(
        None if known in (None, BLANKS, LABEL_TEXT, *SEPARATORS) else known,
        encoding=reader.get("encoding"),
        names=tuple(inputs),
        usual_header=reader.get("header", False) and not is_prose,
    )
    file = open_table(path, hints)
    columns = reader.get("columns", ["label", *inputs])
    unnamed = path.suffix == ".txt" and file.separator and not match(inputs[0], file.names)
    if is_prose and (unnamed or not file.has_header):
        # Prose has commas and first words of its own, so only tabs or the run's form are trusted.
        like_the_run = len(file.names) == len(columns) and file.separator == known
        tabbed = file.separator == "\t" and len(file.names) > 1
        if not (tabbed or (like_the_run and not reader.get("header"))):
            file = _Sentences(path, inputs[0], file.encoding)
    if file.has_header or len(file.names) != len(columns):
        columns = inputs
        if file.has_header and reader.get("key"):
            columns = [*inputs, reader["key"]]
    profiles = [Profile(name) for name, kind in info.inputs.items() if kind == "number"]
    for batch in aligned(file, columns, set(columns) - set(inputs)):
        # The new file may use another decimal mark than the run's.
        for profile in profiles:
            profile.update(without_missing(batch.cells[profile.name], reader["missing"]), batch)
        marks = {mark for profile in profiles for mark in ".," if mark in profile.examples}
        if file.separator is None:
            marks = marks or {"."}
        if len(marks) == 1:
            reader["decimals"] = dict.fromkeys(reader["decimals"], marks.pop())
        yield batch, convert(batch, info.inputs, reader)


def _reader(info: DatasetInfo) -> dict[str, Any]:
    """Built-in data sets store no reading settings."""
    numbers = [name for name, kind in info.inputs.items() if kind == "number"]
    return {"missing": ["nan"], "decimals": dict.fromkeys(numbers, "."), **info.reader}


class _Sentences(TableFile):
    """One text a line."""

    def __init__(self, path: Path, name: str, encoding: str) -> None:
        super().__init__(path, encoding)
        self.names = [name]

    def batches(self) -> Iterator[Batch]:
        lines = read_lines(self.path, self.encoding)
        return self._batched((number, [line]) for number, line in lines if line.strip())


def table_rows(data: Any, info: DatasetInfo) -> pa.Table:
    """The input columns from strings, a DataFrame, an Arrow table, records, columns or an array."""
    if info.modality == "arrays":
        return _given_views(data, info)
    given = _given_columns(data, list(info.inputs))
    columns, reader = {}, _reader(info)
    for name in info.inputs:
        if (values := given.get(name, given.get(canonical(name)))) is None:
            raise InputError(f"{_GIVEN} lacks the column {name!r}. Give {listing([*info.inputs])}.")
        columns[name] = _strings(values)
        if not any(isinstance(value, str) and "," in value for value in values):
            reader["decimals"] = reader["decimals"] | {name: "."}
    cells = pa.table(columns)
    return convert(Batch(cells, Path(_GIVEN), np.arange(len(cells)), "row"), info.inputs, reader)


def _given_columns(data: Any, inputs: list[str]) -> dict[str, list[Any]]:
    if isinstance(data, pa.Table):
        data = data.to_pydict()
    elif hasattr(data, "columns"):  # A DataFrame, whose marks for a gap are many.
        named = {canonical(str(name)) for name in data.columns} & set(map(canonical, inputs))
        data = data.astype(object).where(data.notna(), None)
        by_position = not named and (len(inputs) == 1 or all(isinstance(n, int) for n in data))
        data = data.to_numpy() if by_position else data.to_dict("list")
    if not isinstance(data, Mapping):
        rows: list[Any] = [data] if isinstance(data, str) else list(data)
        if rows and isinstance(rows[0], Mapping):
            keys = {key: None for row in rows for key in row}
            data = {key: [row.get(key) for row in rows] for key in keys}
        else:
            rows = [[row] if np.ndim(row) == 0 else row for row in rows]
            if wrong := [len(row) for row in rows if len(row) != len(inputs)]:
                raise InputError(
                    f"{_GIVEN} has a row of {wrong[0]} values. Give {len(inputs)}: "
                    f"{listing(inputs)}."
                )
            data = {name: [row[at] for row in rows] for at, name in enumerate(inputs)}
    columns = {str(k): [v] if np.isscalar(v) else list(v) for k, v in data.items()}
    return {canonical(name): values for name, values in columns.items()} | columns


def _strings(values: list[Any]) -> Any:
    # NaN is the one value that differs from itself.
    return as_strings(pa.array([None if v is None or v != v else str(v) for v in values], "string"))


def _given_views(data: Any, info: DatasetInfo) -> pa.Table:
    """Takes both views by name, or one array that holds them side by side."""
    widths, arrays = info.reader["widths"], info.reader["arrays"]
    if isinstance(data, pa.Table):
        data = data.to_pydict()
    names = list(data.keys()) if hasattr(data, "keys") else []
    if all(view in names or arrays[view] in names for view in widths):
        views = [np.array(list(data[v if v in names else arrays[v]])) for v in widths]
    else:
        both = np.asarray(data)
        if both.ndim != 2 or both.shape[1] != sum(widths.values()):
            raise InputError(
                f"{_GIVEN} has shape {both.shape}. Give x1 and x2 by name, or side by side in "
                f"{sum(widths.values())} columns."
            )
        views = np.split(both, [widths["x1"]], axis=1)
    columns = [as_vectors(view.reshape(len(view), -1), _GIVEN) for view in views]
    return _checked_widths(pa.table(columns, list(widths)), info, _GIVEN)
