"""Notices labels that are combinations of others, as `a|b` is beside `a` and `b`."""

import re
from collections.abc import Collection

_MARKS = re.compile(r"\s*[|;,+/#\n\uff1b\uff0c\u3001]\s*")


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
