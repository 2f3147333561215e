"""What the readers of all labelling tools give."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

# A row of an export: its line, and its cells by name.
Row: TypeAlias = tuple[int, dict[str, str]]
# The names that one annotation chose, or None if it marks regions.
Answer: TypeAlias = frozenset[str] | None


@dataclass
class Entry:
    """A row of an export. Those of one `task` with equal `cells` become one row of the table."""

    number: int
    task: str
    cells: dict[str, str]
    """The data that was shown for labelling."""
    bookkeeping: dict[str, str]
    """What the tool added. It is read only where a setting names it."""
    answers: list[tuple[str, Answer]] = field(default_factory=list)
    """Each with the name of the control that gave it."""


def divided(
    row: dict[str, str], is_bookkeeping: Callable[[str], object]
) -> tuple[dict[str, str], dict[str, str]]:
    """A row's data, and its bookkeeping."""
    added = {name: cell for name, cell in row.items() if is_bookkeeping(name)}
    return {name: cell for name, cell in row.items() if name not in added}, added


def items_in(cell: str) -> list[Any] | None:
    """The items of a JSON list, or a JSON object as the only one. None for any other cell."""
    if not cell.startswith(("[", "{")):
        return None
    try:
        value = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list) else [value]
