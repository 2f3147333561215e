"""The key by which a file of labels finds rows that have no identifier of their own.

It is a row's position and a checksum of its content, such as r17-9f3a01c2b4. A spreadsheet leaves
that alone, whatever it does to the other cells, and the checksum finds a row that has moved.
A bare position is taken on trust. A line that stands for copies of a row too has all their ids.
"""

import hashlib
import re
from collections.abc import Iterable

from pretextlab.errors import InputError

# Its ending marks it as an identifier, should the file of labels be read as data.
ROW_ID = "source_row_id"
# What a sheet shows of the model's opinion. They are never read.
GUESS, CONFIDENCE = "model_guess", "model_confidence"
_FORM = re.compile(r"r(\d{1,18})-([0-9a-f]{10})|(\d{1,18})")


def checksum(content: bytes) -> str:
    """Ten hexadecimal digits."""
    return hashlib.blake2b(content, digest_size=5).hexdigest()


def checksum_of_cells(cells: Iterable[str]) -> str:
    """A row's checksum. It stays the same if an empty column is added or columns are reordered."""
    return checksum("\0".join(sorted(filter(None, map(str.strip, cells)))).encode())


def row_id(position: int, check: str) -> str:
    return f"r{position}-{check}"


def is_row_id(cell: str) -> bool:
    return bool(_FORM.fullmatch(cell.lower()))


def parse_row_id(cell: str, place: object) -> tuple[int, str | None]:
    """The row's position, and its checksum or None. `place` names the cell in an error."""
    found = _FORM.fullmatch(cell.lower())
    if found is None:
        raise InputError(
            f"{place}: {cell[:40]!r} is no {ROW_ID}. Leave that column as it was written, or give "
            "the row's position from 0."
        )
    return int(found[1] or found[3]), found[2]
