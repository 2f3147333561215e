"""Numbers as people write them: either decimal mark, grouped digits, currencies, per cent."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# In a column of numbers these can only mean that there is none.
NO_NUMBER = pa.array(["-", "--", "\u2013", "\u2014", ".", "none", "nan", "inf", "-inf", "infinity"])
_EXPONENT = r"([eE][-+]?\d+)?%?$"
_PATTERNS = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)" + _EXPONENT,
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT,
}
_NOTHING = pa.scalar(None, pa.string())
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())
_LONGEST_NUMBER = 32

# A value that means "missing". Text matches in any letter case, and a number in any spelling.
Mark = str | float


def marks_of(given: Iterable[Mark]) -> list[Mark]:
    """Once each, and with a number as a number, even if it was given as text."""

    def mark(text: str) -> Mark:
        if not re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text):
            return text
        return int(value) if (value := float(text)).is_integer() else value

    return list(dict.fromkeys(mark(str(one)) for one in given))


def without_missing(cells: Any, missing: Sequence[Mark]) -> Any:
    """Null where a cell is empty or holds one of the marks for a missing value."""
    words = ["", *(mark.lower() for mark in missing if isinstance(mark, str))]
    codes = [float(mark) for mark in missing if not isinstance(mark, str)]
    longest = max(_LONGEST_NUMBER if codes else 0, *map(len, words))
    # Changing the case of every long text would take most of the time.
    short = pc.unique(cells.filter(pc.less_equal(pc.utf8_length(cells), longest)))
    is_mark = pc.is_in(pc.utf8_lower(short), pa.array(words))
    if codes:
        values = numbers_among(pc.if_else(is_mark, _NOTHING, short))
        is_mark = pc.or_(is_mark, pc.is_in(values, pa.array(codes)))
    found = short.filter(is_mark)
    return pc.if_else(pc.is_in(cells, found), _NOTHING, cells) if len(found) else cells


def has_codes(missing: Sequence[Mark]) -> bool:
    """Whether a number, such as -999, is a mark for a missing value."""
    return any(str(mark)[-1:].isdigit() for mark in missing)


def plain_numbers(cells: Any) -> Any | None:
    """The float64 values if all are written as a program would, which is the fast case."""
    try:
        values = _as_floats(cells)
    except pa.ArrowInvalid:
        return None
    return finite(values)


def are_plain(cells: Any) -> bool:
    """Whether every cell that is not null is a finite number, written as a program would."""
    try:
        return pc.all(pc.is_finite(_as_floats(cells))).as_py() is not False
    except pa.ArrowInvalid:
        return False


def _as_floats(cells: Any) -> Any:
    if len(cells) > 1000:  # A cast goes on after its first failure, and each failure is slow.
        pc.cast(cells[:100], options=_TO_FLOAT)
    return pc.cast(cells, options=_TO_FLOAT)


def finite(values: Any) -> Any:
    """Null for NaN and infinities."""
    return pc.if_else(pc.is_finite(values), values, None)


def respelled(cells: Any) -> Any:
    """Full-width letters and digits, and unusual spaces, as the usual ones."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    values = pc.unique(cells.drop_null())
    usual = pa.array([unicodedata.normalize("NFKC", value) for value in values.to_pylist()])
    return usual.take(pc.index_in(cells, values))


def undecorated(cells: Any) -> Any:
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), NO_NUMBER), _NOTHING, cells)
    cells = respelled(cells)
    for pattern, replacement in (
        ("^[\u2212\u2013]", "-"),
        (r"\pZ*[$€£¥]\pZ*|^'", ""),
        (r"\pZ+%$", "%"),
        (r"^\(([\d.,]+)\)$", r"-\1"),
        (r"^([\d.,]+)-$", r"-\1"),
        ("[\\pZ'\u2019](\\d{3})\\b", r"\1"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def is_number(bare: Any, decimal: str) -> Any:
    """Which undecorated cells are numbers under this decimal mark. Null where missing."""
    return pc.match_substring_regex(bare, _PATTERNS[decimal])


def parse_numbers(cells: Any, decimal: str) -> tuple[Any, int]:
    """The float64 values, and the first row that holds no number, or -1."""
    if decimal == "." and (values := plain_numbers(cells)) is not None:
        return values, -1
    bare = undecorated(cells)
    valid = is_number(bare, decimal)
    digits = pc.replace_substring_regex(bare, "[,%]" if decimal == "." else "[.%]", "")
    digits = pc.if_else(valid, pc.replace_substring(digits, ",", "."), _NOTHING)
    values = plain_numbers(digits)
    values = pc.if_else(pc.ends_with(bare, "%"), pc.divide(values, 100.0), values)
    return values, pc.index(valid, False).as_py()


def numbers_among(cells: Any) -> Any:
    """The float64 values under the decimal mark that fits more cells, and null for words."""
    with_point, first_word = parse_numbers(cells, ".")
    if first_word < 0:
        return with_point
    with_comma = parse_numbers(cells, ",")[0]
    if with_comma.null_count < with_point.null_count:
        return pc.coalesce(with_comma, with_point)
    return pc.coalesce(with_point, with_comma)
