"""Columns whose cells are lists of numbers: [1, 2], or [1. 2.] as NumPy prints them."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.tables.read import Batch

_VECTOR = re.compile(r"[\[{(]\s*[-+.\dn][-+.,\s\deEnaifNI]*[\]})]")


def vector_width(cell: str) -> int:
    """0 if it is no list of at least two numbers. (12) is how accountants write -12."""
    width = len(cell[1:-1].replace(",", " ").split()) if _VECTOR.fullmatch(cell) else 0
    return width if width > 1 or cell.startswith("[") else 0


def to_vectors(cells: Any, width: int, name: str, batch: Batch) -> Any:
    """(n, width) float32, with NaN throughout for an empty cell."""
    inside = pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_trim(cells, "[]{}()"), ",", " "))
    filled = np.asarray(pc.not_equal(inside, "").fill_null(False))
    lists = pc.ascii_split_whitespace(inside.filter(filled))
    values = np.full((len(filled), width), np.nan, np.float32)
    fits = np.asarray(pc.list_value_length(lists)) == width
    try:
        if fits.all():
            values[filled] = np.asarray(pc.list_flatten(lists).cast("float32")).reshape(-1, width)
            values[np.isinf(values)] = np.nan
            return pa.FixedSizeListArray.from_arrays(values.ravel(), width)
    except pa.ArrowInvalid:
        fits = np.array([_are_numbers(each.values) for each in lists])
    row = int(np.flatnonzero(filled)[np.argmin(fits)])
    raise InputError(
        f"{batch.place(row)}: column {name!r} holds {cells[row].as_py()[:40]!r}, which is no "
        f"vector of {width} numbers. Write every number, for example by saving as Parquet."
    )


def as_matrix(vectors: Any) -> Array:
    return np.asarray(pc.list_flatten(vectors)).reshape(len(vectors), -1)


def _are_numbers(cells: Any) -> bool:
    try:
        cells.cast("float32")
    except pa.ArrowInvalid:
        return False
    return True
