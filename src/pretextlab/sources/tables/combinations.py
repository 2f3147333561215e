"""Notices labels that are combinations of others, as `a|b` is beside `a` and `b`."""

import re
from collections.abc import Collection

from pretextlab.sources.columns.tags import is_bracketed, separators_in, tags_in

_MARKS = re.compile(r"\s*[|;,+/#\n\uff1b\uff0c\u3001]\s*")


def are_joined_tags(cells: Collection[str]) -> bool:
    """Whether these different cells are tags unasked: several join what also occurs alone.

    Paths such as `a|x` beside `a` are classes, since `x` occurs under nothing else.
    """
    marks = {mark for cell in cells for mark in separators_in(cell)}
    if not marks or any(map(is_bracketed, cells)):
        return False
    rows = {frozenset(tags_in(cell.casefold(), [*marks])) for cell in cells}
    alone = {tag for row in rows if len(row) == 1 for tag in row}
    several = [row for row in rows if len(row) > 1]
    recombine = len(set(map(len, rows))) > 1 and len(frozenset().union(*rows)) < len(several)
    # A comma may be part of a name, as in "shipping, handling".
    return recombine or sum(map(alone.issuperset, several)) > ("," in marks)


def combined_cells(names: Collection[str]) -> tuple[set[str], set[str]]:
    """The labels that `names` are made of, and the names that hold several. Empty if none do."""
    alone = {parts[0] for name in names if len(parts := _parts(name, ())) == 1}
    several = {name: parts for name in names if len(parts := _parts(name, alone)) > 1}
    tags = {part for parts in several.values() for part in parts}
    if any(map(alone.issuperset, several.values())) or len(tags) < len(several):
        return tags | {name for name in alone if len(_parts(name, alone)) == 1}, set(several)
    return set(), set()


def _parts(name: str, alone: Collection[str]) -> list[str]:
    """Split a|b, "a, b" or ["a", "b"] into labels. Words are split if each occurs `alone` too."""
    parts = [part.strip("'\" ") for part in _MARKS.split(name.strip("[]"))]
    return (
        name.split() if len(parts) == 1 and all(word in alone for word in name.split()) else parts
    )
