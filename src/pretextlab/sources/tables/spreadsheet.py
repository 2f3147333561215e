"""What a spreadsheet does to a cell that passes through it."""

import re
from unicodedata import normalize

from pretextlab.sources.tables.profile import DATE

NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_SAME = {"true": "1", "false": "0", "nan": "", "#n/a": "", "na": ""}
# Longer whole numbers come back in scientific notation, with six digits.
_LARGEST_EXACT = 1e11


def plain_cell(cell: str) -> str:
    """The same for a cell before and after: 1.50 and 1,5, or TRUE and True. All dates are alike."""
    text = " ".join(normalize("NFKC", cell).lstrip("' ").casefold().split())
    if len(text) < 50 and DATE.fullmatch(text):
        return "date"
    if not NUMBER.fullmatch(text):
        return _SAME.get(text, text)
    try:
        value = float(text.replace(",", "" if "." in text else "."))
    except ValueError:
        return text
    return str(int(value)) if value.is_integer() and abs(value) < _LARGEST_EXACT else f"{value:.6g}"
