"""Column names: how they are cleaned, compared and looked up."""

import re
from collections.abc import Sequence
from typing import TypeAlias
from unicodedata import normalize

from pretextlab.errors import InputError

# A name, or a position from 0. -1 is the last.
Column: TypeAlias = int | str


def canonical(name: str) -> str:
    """The name in the form in which names are compared: no letter case, underscores or padding."""
    return re.sub(r"[\s_]+", " ", normalize("NFC", name)).strip().casefold()


def unique_names(cells: Sequence[str]) -> list[str]:
    """A name for every column. An unnamed one goes by its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells):
        # A leading @ is kept for the dataset's own columns.
        name = " ".join(normalize("NFC", cell).split()).lstrip("@") or str(position)
        while name in names:
            name = f"{name}.{position}"
        names[name] = None
    return list(names)


def match(column: Column, names: Sequence[str]) -> list[str]:
    """The names that `column` may mean: by name first, and then by position (-1 is last)."""
    if isinstance(column, str):
        if column in names:
            return [column]
        wanted = canonical(column.lstrip("@"))
        found = [name for name in names if canonical(name) == wanted]
        if found or not re.fullmatch(r"-?\d{1,9}", column):
            return found
    return [names[int(column)]] if -len(names) <= int(column) < len(names) else []


class NoSuchLabelError(InputError):
    """The column that `source.label` names is not there."""


def find_column(column: Column, names: Sequence[str], place: object, setting: str) -> str:
    """The one of `names` that `column` means. `place` and `setting` are for the error."""
    found = match(column, names)
    if len(found) > 1 or (found and any(_is_copy(name, found[0], names) for name in names)):
        raise InputError(
            f"{place} has several columns called {column!r}. Rename one, so that `{setting}` "
            "is clear."
        )
    if not found:
        raise (NoSuchLabelError if setting == "source.label" else InputError)(
            f"{place} has no column {column!r} for `{setting}`. Its columns are {listing(names)}. "
            "Give one of these names, or a position from 0."
        )
    return found[0]


def _is_copy(name: str, original: str, names: Sequence[str]) -> bool:
    """Whether `unique_names` made `name` from a second column called `original`."""
    return name.startswith(f"{original}.") and name == f"{original}.{names.index(name)}"


def printable(name: str) -> str:
    """A file's name, with an escape for each byte that is not UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def listing(values: Sequence[str], limit: int = 12) -> str:
    """The first few values in quotes, for a message."""
    shown = ", ".join(repr(value[:40]) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit} more"


def counted(columns: Sequence[str]) -> str:
    """Such as "2 columns, 'a', 'b'", for a message."""
    noun = "column" if len(columns) == 1 else "columns"
    return f"{len(columns):,} {noun}, {listing(columns)}"
