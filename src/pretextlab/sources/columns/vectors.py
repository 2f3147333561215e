"""Columns whose cells are lists of numbers: typed, or spelt [1, 2] or [1. 2.] as NumPy does."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells, PlaceOf, as_text, is_text

_VECTOR = re.compile(r"[\[{(]\s*[-+.\dn][-+.,\s\deEnaifNI]*[\]})]")


def vector_width(cell: str) -> int:
    """How many numbers the cell lists, or 0 if it is no list. (12) is how accountants write -12."""
    width = len(cell[1:-1].replace(",", " ").split()) if _VECTOR.fullmatch(cell) else 0
    return width if width > 1 or cell.startswith("[") else 0


def to_vectors(cells: Cells, width: int, name: str, place: PlaceOf) -> pa.Array:
    """Strings or lists as vectors of `width` float32 values, which are NaN for an empty cell."""
    lists = _split(cells) if is_text(cells) else cells
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    filled = lengths > 0
    fits = ~filled | (lengths == width)
    try:
        if fits.all():
            found = np.asarray(pc.list_flatten(lists).cast("float32", safe=False))
            values = np.full((len(filled), width), np.nan, np.float32)
            values[filled] = found.reshape(-1, width)
            values[np.isinf(values)] = np.nan
            return pa.FixedSizeListArray.from_arrays(values.ravel(), width)
    except pa.ArrowInvalid:
        fits = np.array([not each.is_valid or _are_numbers(each.values) for each in lists])
    row = int(np.argmin(fits))
    shown = as_text(cells[row : row + 1])[0].as_py()[:40]
    raise InputError(
        f"{place(row)}: column {name!r} holds {shown!r}, which is no vector of {width} numbers. "
        "Write every number, for example by saving as Parquet."
    )


def as_matrix(vectors: Cells) -> Array:
    """A column of n vectors of one width, as an array (n, width)."""
    return np.asarray(pc.list_flatten(vectors)).reshape(len(vectors), -1)


def _split(cells: Cells) -> Cells:
    inside = pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_trim(cells, "[]{}()"), ",", " "))
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(inside, ""), None, inside))


def _are_numbers(cells: Cells) -> bool:
    try:
        cells.cast("float32")
    except pa.ArrowInvalid:
        return False
    return True
