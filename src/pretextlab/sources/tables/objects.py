"""Rows that are Python objects: texts, records, arrays and DataFrames."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.tables.inputs import convert
from pretextlab.sources.tables.names import canonical, listing, unique_names
from pretextlab.sources.tables.new_rows import checked_widths, reader_of
from pretextlab.sources.tables.npz import as_vectors
from pretextlab.sources.tables.numbers import finite, has_codes
from pretextlab.sources.tables.read import Batch, as_strings

GIVEN = "The given data"


def table_rows(data: Any, info: DatasetInfo) -> pa.Table:
    """The input columns from strings, a DataFrame, an Arrow table, records, columns or an array."""
    if info.modality == "arrays":
        return _given_views(data, info)
    given, reader, columns = _given_columns(data, info), reader_of(info), {}
    for name, kind in info.inputs.items():
        if (values := given.get(name, given.get(canonical(name)))) is None:
            raise InputError(f"{GIVEN} lacks the column {name!r}. Give {listing([*info.inputs])}.")
        columns[name] = _converted(as_column(values), name, kind, reader)
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"{GIVEN} has columns of {sorted(lengths)} values. Make them match.")
    return pa.table(columns)


def _converted(column: Any, name: str, kind: Any, reader: dict[str, Any]) -> Any:
    marks_are_words = not has_codes(reader["missing"])
    if kind == "number" and is_numeric(column) and (marks_are_words or column.type == pa.bool_()):
        return finite(column.cast(pa.float64(), safe=False))
    cells, positions = as_strings(column), np.arange(len(column))
    if kind == "number" and not any("," in cell for cell in cells.to_pylist()):
        reader = reader | {"decimals": {name: "."}}
    batch = Batch(pa.table({name: cells}), Path(GIVEN), positions, positions, "row")
    return convert(batch, {name: kind}, reader)[name]


def is_numeric(column: Any) -> bool:
    kind = column.type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_())


def as_column(values: Any) -> Any:
    """An Arrow column with null for None, NaN and pandas' other gaps. Mixed values become text."""
    if isinstance(values, pa.ChunkedArray):
        column = values
    else:
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            column = pa.array([spelt(value) for value in values], pa.string())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # As text, a float32 would come back as the nearest decimal and not as itself.
    return column.cast(pa.float64()) if pa.types.is_floating(column.type) else column


def spelt(value: Any) -> str | None:
    """A value as text, and None for a gap. A whole float is spelt as the integer."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return None
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def named_columns(frame: Any) -> dict[str, Any]:
    """A DataFrame's columns, under the names that a file's would get."""
    names = unique_names([str(name) for name in frame.columns])
    return dict(zip(names, (column for _, column in frame.items()), strict=True))


def _given_columns(data: Any, info: DatasetInfo) -> dict[str, Any]:
    inputs = list(info.inputs)
    if isinstance(data, pa.Table):
        data = dict(zip(data.column_names, data.columns, strict=True))
    elif hasattr(data, "columns"):
        numbered = all(isinstance(name, int) for name in data.columns)
        data = named_columns(data)
        named = set(map(canonical, data)) & set(map(canonical, inputs))
        if not named and (len(inputs) == 1 or numbered):
            data = _by_position(list(data.values()), info)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        data = _by_position(list(data.T), info)
    if not isinstance(data, Mapping):
        data = _columns_of_rows([data] if isinstance(data, str) else list(data), info)
    columns = {str(k): [v] if v is None or np.isscalar(v) else v for k, v in data.items()}
    return {canonical(name): values for name, values in columns.items()} | columns


def _columns_of_rows(rows: list[Any], info: DatasetInfo) -> dict[str, Any]:
    if not rows:
        return {name: [] for name in info.inputs}
    if isinstance(rows[0], Mapping):
        keys = {key: None for row in rows for key in row}
        return {key: [row.get(key) for row in rows] for key in keys}
    rows = [row if isinstance(row, list | tuple | np.ndarray) else [row] for row in rows]
    if len(widths := {len(row) for row in rows}) > 1:
        raise _wrong_width(min(widths - {len(info.inputs)}), info)
    return _by_position([[row[at] for row in rows] for at in range(len(rows[0]))], info)


def _by_position(columns: Sequence[Any], info: DatasetInfo) -> dict[str, Any]:
    """The columns are the inputs, or all that the data had beside its labels."""
    others = [
        name for name in info.reader.get("columns", ()) if name != info.label_names.get(LABEL)
    ]
    for names in (list(info.inputs), others):
        if names and len(names) == len(columns):
            return dict(zip(names, columns, strict=True))
    raise _wrong_width(len(columns), info)


def _wrong_width(width: int, info: DatasetInfo) -> InputError:
    return InputError(
        f"{GIVEN} has a row of {width} values. Give {len(info.inputs)}: {listing([*info.inputs])}."
    )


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
                f"{GIVEN} has shape {both.shape}. Give x1 and x2 by name, or side by side in "
                f"{sum(widths.values())} columns."
            )
        views = np.split(both, [widths["x1"]], axis=1)
    columns = [as_vectors(view.reshape(len(view), -1), GIVEN) for view in views]
    return checked_widths(pa.table(columns, list(widths)), info, GIVEN)
