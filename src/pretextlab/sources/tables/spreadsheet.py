"""What a spreadsheet does to a cell that passes through it."""

import re
from unicodedata import normalize

import pyarrow.compute as pc

from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.dates import CLOCK, looks_like_date

NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
ANY_DATE = "a date"
_DECORATION = re.compile(r"[$€£¥ ]")
_SAME = {"true": "1", "false": "0", "nan": "", "#n/a": "", "na": ""}
# Longer whole numbers come back in scientific notation, with six digits.
_LARGEST_EXACT = 1e11


def as_spreadsheet_text(cell: str) -> str:
    """The cell with an apostrophe before it, if a spreadsheet would run it as a formula."""
    may_be_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if may_be_formula and not NUMBER.fullmatch(cell.strip()) else cell


def without_guard(cells: Cells) -> Cells:
    """The strings without the apostrophe of `as_spreadsheet_text`."""
    return pc.replace_substring_regex(cells, r"^'+\s*([-=+@])", r"\1")


def plain_cell(cell: str) -> str:
    """A form that is the same before and after a spreadsheet has saved the cell.

    It is one for 1.50 and 1,5, for TRUE and True, and for all dates.
    """
    text = " ".join(normalize("NFKC", cell).lstrip("' ").casefold().split())
    if looks_like_date(text) or re.fullmatch(CLOCK, text):
        return ANY_DATE
    if not NUMBER.fullmatch(digits := _DECORATION.sub("", text)):
        return _SAME.get(text, text)
    whole, _, fraction = digits.replace(",", ".").rpartition(".")
    try:
        value = float(f"{whole.replace('.', '')}.{fraction}" if whole else digits.replace(",", "."))
    except ValueError:
        return text
    # 1,234 may be 1234 or 1.234, so those two are spelt alike.
    while value.is_integer() and 1000 <= abs(value) < _LARGEST_EXACT:
        value /= 1000
    is_exact = abs(value) < _LARGEST_EXACT and value == round(value, 3)
    return f"{value:.11g}" if is_exact else f"{value:.6g}"
