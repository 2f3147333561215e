"""The spellings that one category gets on its way through spreadsheets and DataFrames."""

import re
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.sources.columns.cells import Cells

# TRUE and FALSE, as spreadsheets export them in their users' languages.
_TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_FLAGS = dict.fromkeys(_TRUE, "1") | dict.fromkeys(_FALSE, "0")
_ANSWERS = _FLAGS | {"yes": "1", "no": "0"}
# 01234, '01234 and 1234.0. Three zeros after the mark may be thousands, and so stay.
_WHOLE = r"^'?0*(\d+)([.,]00?)?$"
_NUMBER = re.compile(r"'?([-+]?\d+([.,]\d+)?(e[-+]?\d+)?)")


def flags_as_digits(cells: Cells) -> Cells:
    """The strings, with 1 for TRUE and 0 for FALSE."""
    found = pc.index_in(pc.utf8_lower(cells), pa.array(_FLAGS))
    return pc.coalesce(pa.array(_FLAGS.values()).take(found), cells)


def standard_spellings(values: pa.Array) -> pa.Array:
    """The strings, with 1 for TRUE and 1.0, and with 1234 for 01234."""
    return pc.replace_substring_regex(flags_as_digits(values), _WHOLE, r"\1")


def differ_by_zeros(values: Iterable[str]) -> bool:
    """Whether two of these codes, such as 01 and 001, would become one without leading zeros."""
    codes = {value for value in values if value.isdecimal()}
    return len({code.lstrip("0") for code in codes}) < len(codes)


def as_known(values: pa.Array, known: Sequence[str]) -> pa.Array:
    """The strings, with a `known` category in place of each that is another spelling of it.

    Numbers are compared by their value, and yes and no count as 1 and 0. All are in lower case.
    """
    is_known = pc.is_in(values, pa.array(known, pa.string()))
    if not known or pc.all(is_known).as_py():
        return values
    # Of two with the same meaning the first, and more frequent, is taken.
    by_meaning = {_meaning(value): value for value in reversed(known)}
    by_meaning.pop(None, None)
    if not by_meaning:
        return values
    found = [by_meaning.get(_meaning(value), value) for value in values.to_pylist()]
    return pc.if_else(is_known, values, pa.array(found, pa.string()))


def _meaning(value: str) -> int | float | None:
    """The number that a category spells, if it does."""
    if not (found := _NUMBER.fullmatch(_ANSWERS.get(value, value))) or len(value) > 30:
        return None
    # As floats, long codes would lose the digits that tell them apart.
    return float(found[1].replace(",", ".")) if found[2] or found[3] else int(found[1])
