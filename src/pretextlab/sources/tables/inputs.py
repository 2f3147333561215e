"""Converts the cells of input columns to their kind."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.dataset import ColumnKind
from pretextlab.sources.tables.numbers import (
    has_codes,
    parse_numbers,
    plain_numbers,
    respelled,
    without_missing,
)
from pretextlab.sources.tables.read import Batch, as_text, is_text
from pretextlab.sources.tables.vectors import to_vectors


def convert(batch: Batch, inputs: Mapping[str, ColumnKind], reader: Mapping[str, Any]) -> pa.Table:
    """Text stays as it is, numbers become float64, and categories lose their letter case."""
    columns, are_codes = {}, has_codes(reader["missing"])
    for name, kind in inputs.items():
        cells = batch.cells[name]
        is_simple = kind == "number" and (reader["decimals"][name] == "." or not is_text(cells))
        if is_simple and not are_codes and (values := plain_numbers(cells)) is not None:
            columns[name] = values
            continue
        cells = as_text(cells)
        if kind != "text":
            cells = without_missing(cells, reader["missing"])
        if kind == "number":
            cells = to_numbers(cells, reader["decimals"][name], name, batch)
        elif kind == "vector":
            cells = to_vectors(cells, reader["widths"][name], name, batch)
        elif kind == "category":
            cells = pc.utf8_lower(respelled(cells))
        columns[name] = cells
    return pa.table(columns)


def to_numbers(cells: Any, decimal: str, name: str, batch: Batch) -> Any:
    values, row = parse_numbers(cells, decimal)
    if row >= 0:
        raise InputError(
            f"{batch.place(row)}: column {name!r} holds {cells[row].as_py()[:40]!r}, which is no "
            f"number with the decimal mark {decimal!r}. Correct it, or leave it empty."
        )
    return values
