"""Arrow columns as they come from a file or a DataFrame, and their spelling as text."""

import json
import re
from collections.abc import Callable
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = pa.Array | pa.ChunkedArray
# Names the place of a row for a message, such as "data.csv, line 7".
PlaceOf: TypeAlias = Callable[[int], str]

# What may pad a cell: blanks, the NULs of fixed-width exports, and a stray byte-order mark.
EDGE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\ufeff"
# Enough to tell a row of names from a row of values.
LOOSE_NUMBER = re.compile(r"[-+\u2212]?[$€£]?[.,]?\d[\d.,\s']*([eE][-+]?\d+)?%?")


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_numeric(cells: Cells) -> bool:
    """Whether the column's type is an integer, a float or a boolean."""
    kind = cells.type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_())


def is_vector(kind: pa.DataType) -> bool:
    """Whether this type is a list of integers or floats."""
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    numbers = (pa.types.is_floating, pa.types.is_integer)
    return isinstance(kind, lists) and any(is_one(kind.value_type) for is_one in numbers)


def as_text(cells: Cells) -> Cells:
    """The column as strings. One that holds strings already is returned as it is."""
    return cells if is_text(cells) else as_strings(cells, trim=False)


def as_text_table(rows: pa.Table) -> pa.Table:
    if all(map(pa.types.is_string, rows.schema.types)):
        return rows
    return pa.table(list(map(as_text, rows.columns)), rows.column_names)


def as_strings(cells: Cells, trim: bool = True) -> Cells:
    """Any column as strings, with "" for null. Floats keep every digit, and a vector is [1, 2]."""
    if is_vector(cells.type):
        inside = pc.binary_join(cells.cast(pa.list_(pa.string())), ", ")
        return pc.binary_join_element_wise("[", inside, "]", "").fill_null("")
    try:
        text = pc.cast(cells, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = cells.to_pylist()
        spelt = (
            "" if v is None else json.dumps(v, default=str, ensure_ascii=False) for v in values
        )
        text = pa.array(spelt, "string")
    return pc.utf8_trim(text.fill_null(""), EDGE) if trim else text.fill_null("")


def matched_fields(texts: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups of `pattern`, each null where it took no part in a match of a whole text."""
    found = pc.extract_regex(texts, f"^{pattern}$")
    return {
        field.name: pc.if_else(pc.equal(group, ""), None, group)
        for field, group in zip(found.type, found.flatten(), strict=True)
    }
