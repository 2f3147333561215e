"""Rows that are Python objects: texts, records, arrays and DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells, as_strings, is_numeric
from pretextlab.sources.columns.notation import Notation
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.schema import Schema
from pretextlab.sources.tables.names import canonical, listing, unique_names
from pretextlab.sources.tables.new_rows import require_widths, views_of
from pretextlab.sources.tables.npz import as_vectors
from pretextlab.sources.tables.read import keeps_its_type

if TYPE_CHECKING:
    import pandas as pd

GIVEN = "The given data"
# What a user passes as X: a DataFrame, an array, an Arrow table, or a list of texts, records or
# images. These share no type, and are told apart by what they can do.
GivenData: TypeAlias = Any


def table_rows(data: GivenData, info: DatasetInfo) -> pa.Table:
    """A dataset's input columns, from texts, a DataFrame, Arrow, records, columns or an array."""
    schema = info.schema
    if info.modality == "arrays":
        return _given_views(data, schema)
    given, columns = _given_columns(data, info), {}
    for name in schema.names:
        if (values := given.get(name, given.get(canonical(name)))) is None:
            raise InputError(f"{GIVEN} lacks the column {name!r}. Give {listing(schema.names)}.")
        column = as_column(values)
        is_typed = is_numeric(column) or keeps_its_type(column.type)
        columns[name] = column if is_typed else as_strings(column)
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"{GIVEN} has columns of {sorted(lengths)} values. Make them match.")
    cells, notation = pa.table(columns), Notation()
    schema.collect_clues(cells, notation)
    return schema.apply(cells, lambda row: f"{GIVEN}, row {row}", notation)


def as_column(values: Iterable[object]) -> Cells:
    """An Arrow column with null for None, NaN and pandas' other gaps. Mixed values become text."""
    column: Cells = values
    if not isinstance(values, pa.ChunkedArray):
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
            column = pa.array([spelt(value) for value in values], pa.string())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # As text, a float32 would come back as the nearest decimal and not as itself.
    return column.cast(pa.float64()) if pa.types.is_floating(column.type) else column


def spelt(value: object) -> str | None:
    """A value as text, and None for a gap. A whole float is spelt as the integer."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if value is None or str(value) in ("nan", "NaT", "<NA>"):
        return None
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def named_columns(frame: "pd.DataFrame") -> dict[str, "pd.Series"]:
    """A DataFrame's columns, under the names that a file's would get."""
    names = unique_names([str(name) for name in frame.columns])
    return dict(zip(names, (column for _, column in frame.items()), strict=True))


def _given_columns(data: GivenData, info: DatasetInfo) -> dict[str, Iterable[object]]:
    """Each column under its own name, and under that name's canonical form."""
    inputs = info.schema.names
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
    # One record may be given alone.
    columns = {
        str(name): [values]
        if isinstance(values, str | bytes) or not np.iterable(values)
        else values
        for name, values in data.items()
    }
    return {canonical(name): values for name, values in columns.items()} | columns


def _columns_of_rows(rows: list[GivenData], info: DatasetInfo) -> dict[str, Iterable[object]]:
    if not rows:
        return {name: [] for name in info.schema.names}
    if isinstance(rows[0], Mapping):
        keys = {key: None for row in rows for key in row}
        return {key: [row.get(key) for row in rows] for key in keys}
    rows = [row if isinstance(row, list | tuple | np.ndarray) else [row] for row in rows]
    if len(widths := {len(row) for row in rows}) > 1:
        raise _wrong_width(min(widths - {len(info.schema.names)}), info.schema)
    return _by_position([[row[at] for row in rows] for at in range(len(rows[0]))], info)


def _by_position(
    columns: Sequence[Iterable[object]], info: DatasetInfo
) -> dict[str, Iterable[object]]:
    """Names unnamed columns: they are the inputs, or all that the data had beside its labels."""
    others = [name for name in info.schema.header if name != info.label_names.get(LABEL)]
    for names in (info.schema.names, others):
        if names and len(names) == len(columns):
            return dict(zip(names, columns, strict=True))
    raise _wrong_width(len(columns), info.schema)


def _wrong_width(width: int, schema: Schema) -> InputError:
    return InputError(
        f"{GIVEN} has a row of {width} values. Give {len(schema.names)}: {listing(schema.names)}."
    )


def _given_views(data: GivenData, schema: Schema) -> pa.Table:
    """Takes both views by name, or one array that holds them side by side."""
    views = views_of(schema)
    if isinstance(data, pa.Table):
        data = data.to_pydict()
    names = list(data.keys()) if hasattr(data, "keys") else []
    keys = [view.name if view.name in names else view.array for view in views]
    if all(key in names for key in keys):
        arrays = [np.array(list(data[key])) for key in keys]
    else:
        both, width = np.asarray(data), sum(view.width for view in views)
        if both.ndim != 2 or both.shape[1] != width:
            raise InputError(
                f"{GIVEN} has shape {both.shape}. Give x1 and x2 by name, or side by side in "
                f"{width} columns."
            )
        arrays = np.split(both, [views[0].width], axis=1)
    rows = pa.table([as_vectors(it.reshape(len(it), -1), GIVEN) for it in arrays], schema.names)
    require_widths(rows, schema, GIVEN)
    return rows
