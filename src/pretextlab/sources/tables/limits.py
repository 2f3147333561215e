"""What is too large to read. Below these, time and memory grow in proportion to the cells."""

from pretextlab.errors import InputError

MAX_FIELD = 1_000_000
MAX_ROW = 4_000_000
MAX_COLUMNS = 50_000
MAX_CLASSES = 10_000
MAX_TAGS = 10_000
# Whole numbers with more different values are quantities, unless `source.task` says otherwise.
MAX_NUMBERED_CLASSES = 20
# Characters of a JSON document, and cells of a sheet: both are held whole.
MAX_DOCUMENT = 100_000_000
MAX_SHEET = 20_000_000


def too_long(place: str, what: str) -> InputError:
    """The error for a row or a field, as `what` says, that is beyond its limit."""
    limit = MAX_ROW if what == "row" else MAX_FIELD
    return InputError(
        f"{place}: a {what} is longer than the limit of {limit:,} characters. "
        "Look for a quote that is not closed, or shorten it."
    )


def require_width(place: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{place} has more than the limit of {MAX_COLUMNS:,} columns. Save the numbers as one "
            "column of vectors in Parquet, or as arrays in an .npz file."
        )
