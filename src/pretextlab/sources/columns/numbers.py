"""Numbers as people write them: either decimal mark, grouped digits, currencies, per cent."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells, PlaceOf

# A value that means "missing". Text matches in any letter case, and a number in any spelling.
Mark = str | float
MISSING = ("NA", "N/A", "#N/A", "NaN", "null", "?")
# What a spreadsheet shows for a formula that failed, in any language and in lower case.
FORMULA_ERROR = r"#[^\s#]{2,15}[!?]|##+|#n[/.]?[avdb]|err:\d{3}"
# The clue of a cell that can be read in two ways, such as 1.234 or 03/04/2024.
UNCLEAR = "unclear"

# In a column of numbers these can only mean that there is none.
_NO_NUMBER = f"^(--?|[\u2013\u2014.]|none|nan|[-+]?inf(inity)?|{FORMULA_ERROR})$"
_EXPONENT = r"([eE][-+]?\d+)?%?$"
_PATTERNS = {
    ".": r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)" + _EXPONENT,
    ",": r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT,
}
# A number whose point cannot stand between thousands.
CLEAR_POINT = re.compile(r"[-+]?(?![1-9]\d{0,2}\.\d{3}(?!\d))\d*\.\d+([eE][-+]?\d+)?")
FIRST_ROWS = 30
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())
_LONGEST_NUMBER = 32


def marks_of(given: Iterable[Mark]) -> list[Mark]:
    """The marks for a missing value, once each. One that spells a number becomes that number."""

    def mark(text: str) -> Mark:
        if not re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text):
            return text
        return int(value) if (value := float(text)).is_integer() else value

    return list(dict.fromkeys(mark(str(one)) for one in given))


def without_missing(cells: Cells, missing: Sequence[Mark]) -> Cells:
    """The strings, with null where one is empty or is one of the marks for a missing value."""
    words = ["", *(mark.lower() for mark in missing if isinstance(mark, str))]
    codes = [float(mark) for mark in missing if not isinstance(mark, str)]
    longest = max(_LONGEST_NUMBER if codes else 0, *map(len, words))
    # Changing the case of every long text would take most of the time.
    short = pc.unique(cells.filter(pc.less_equal(pc.utf8_length(cells), longest)))
    is_mark = pc.is_in(pc.utf8_lower(short), pa.array(words))
    if codes:
        values = numbers_among(pc.if_else(is_mark, None, short))
        is_mark = pc.or_(is_mark, pc.is_in(values, pa.array(codes)))
    found = short.filter(is_mark)
    return pc.if_else(pc.is_in(cells, found), None, cells) if len(found) else cells


def has_codes(missing: Sequence[Mark]) -> bool:
    """Whether a number, such as -999, is a mark for a missing value."""
    return any(str(mark)[-1:].isdigit() for mark in missing)


def typed_numbers(cells: Cells, missing: Sequence[Mark]) -> Cells:
    """A numeric column as float64, with null for NaN, infinities and the codes among `missing`."""
    values = _finite(pc.cast(cells, options=_TO_FLOAT))
    codes = pa.array([mark for mark in missing if not isinstance(mark, str)], pa.float64())
    if not len(codes) or cells.type == pa.bool_():
        return values
    if cells.type == pa.float32():  # So that the code is rounded as the cells were.
        codes = codes.cast(pa.float32()).cast(pa.float64())
    return pc.if_else(pc.is_in(values, codes), None, values)


def plain_numbers(cells: Cells) -> Cells | None:
    """The float64 values if all are written as a program would, which is the fast case."""
    try:
        return _finite(_as_floats(cells))
    except pa.ArrowInvalid:
        return None


def are_plain(cells: Cells) -> bool:
    """Whether every cell that is not null is a finite number, written as a program would."""
    try:
        return pc.all(pc.is_finite(_as_floats(cells))).as_py() is not False
    except pa.ArrowInvalid:
        return False


def _as_floats(cells: Cells) -> Cells:
    if len(cells) > 1000:  # A cast goes on after its first failure, and each failure is slow.
        pc.cast(cells[:100], options=_TO_FLOAT)
    return pc.cast(cells, options=_TO_FLOAT)


def _finite(values: Cells) -> Cells:
    return pc.if_else(pc.is_finite(values), values, None)


def normalised(cells: Cells) -> Cells:
    """The strings in Unicode's NFKC: full-width digits and unusual spaces become the usual ones."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    values = pc.unique(cells.drop_null())
    usual = pa.array([unicodedata.normalize("NFKC", value) for value in values.to_pylist()])
    return usual.take(pc.index_in(cells, values))


def undecorated(cells: Cells) -> Cells:
    """The strings without currency signs and digit spacing. Null for `-`, `#DIV/0!` and such."""
    is_no_number = pc.match_substring_regex(cells, _NO_NUMBER, ignore_case=True)
    cells = normalised(pc.if_else(is_no_number, None, cells))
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


def is_number(bare: Cells, decimal: str) -> Cells:
    """Which undecorated cells are numbers under this decimal mark. Null where missing."""
    return pc.match_substring_regex(bare, _PATTERNS[decimal])


def decimal_clues(cells: Cells) -> set[str]:
    """The decimal marks that some of these strings need, and UNCLEAR if one is like 1.234."""
    if any(CLEAR_POINT.fullmatch(cell or "") for cell in cells[:FIRST_ROWS].to_pylist()):
        return {"."}
    has_mark = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    if not len(marked := pc.unique(cells.filter(has_mark))):
        return set()
    bare = undecorated(marked)
    point, comma = is_number(bare, "."), is_number(bare, ",")
    clues = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    clues[UNCLEAR] = pc.and_(point, comma)
    return {clue for clue, found in clues.items() if pc.any(found).as_py()}


def parse_numbers(cells: Cells, decimal: str) -> tuple[Cells, int]:
    """The float64 values of these strings, and the first row that holds a word, or -1."""
    if decimal == "." and (values := plain_numbers(cells)) is not None:
        return values, -1
    bare = undecorated(cells)
    valid = is_number(bare, decimal)
    digits = pc.replace_substring_regex(bare, "[,%]" if decimal == "." else "[.%]", "")
    digits = pc.if_else(valid, pc.replace_substring(digits, ",", "."), None)
    values = plain_numbers(digits)
    values = pc.if_else(pc.ends_with(bare, "%"), pc.divide(values, 100.0), values)
    return values, pc.index(valid, False).as_py()


def to_numbers(cells: Cells, decimal: str, name: str, place: PlaceOf) -> Cells:
    """The float64 values of the strings in the column `name`. A word among them is an error."""
    values, row = parse_numbers(cells, decimal)
    if row >= 0:
        raise InputError(
            f"{place(row)}: column {name!r} holds {cells[row].as_py()[:40]!r}, which is no "
            f"number with the decimal mark {decimal!r}. Correct it, or leave it empty."
        )
    return values


def numbers_among(cells: Cells) -> Cells:
    """The float64 values under the decimal mark that fits more cells, and null for words."""
    with_point, first_word = parse_numbers(cells, ".")
    if first_word < 0:
        return with_point
    with_comma = parse_numbers(cells, ",")[0]
    if with_comma.null_count < with_point.null_count:
        return pc.coalesce(with_comma, with_point)
    return pc.coalesce(with_point, with_comma)
