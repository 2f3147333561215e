"""Classes that the user names: from a file or from Python, and as the words that stand for them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

from pretextlab.errors import InputError
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.text import Text

# Each class's name, and its description or None.
Described: TypeAlias = Mapping[str, str | None]

_FORM = "Write a class's name on each line and, if you like, a colon and its description."
# A name may hold colons that no space follows, as in "LOC:city: a town".
_NAME_WITH_COLONS = re.compile(r"([^:]*(?::[^\s:]+)+):(?:\s+|$)(.*)")
_COLON = re.compile("[:\uff1a]")
# A name such as 3 or B12, which says nothing beside its description.
_CODE = re.compile(r"[A-Za-z]?[\d\W]*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def read_classes(path: Path, shown: str) -> Described:
    """Read a file with a name on each line, and after a colon its description."""
    if not path.is_file():
        raise InputError(f"{shown} is not a file. --classes takes one. {_FORM}")
    found = []
    for number, line in Text(path).lines():
        line = line.strip()
        if len(line) > 1 and line[0] == line[-1] == '"':  # A spreadsheet quotes cells with commas.
            line = line[1:-1].replace('""', '"').strip()
        if line:
            whole = _NAME_WITH_COLONS.fullmatch(line)
            name, description, *_ = whole.groups() if whole else [*_COLON.split(line, 1), ""]
            found.append((f"line {number}", name.strip(), description.strip()))
    return _checked(found, shown, _FORM)


def given_classes(given: Iterable[object], owner: str) -> Described:
    """Check a list of names, or a mapping from name to description. They are returned as texts."""
    form = "Give a list of names, or a dict from name to description."
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{owner} is {given!r:.60}. {form}")
    pairs = given.items() if isinstance(given, Mapping) else ((name, None) for name in given)
    entries = (
        (f"position {at}", _as_text(name), _as_text(description))
        for at, (name, description) in enumerate(pairs)
    )
    return _checked(entries, owner, form)


def _as_text(value: object) -> str:
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing else str(value)


def _checked(entries: Iterable[tuple[str, str, str]], owner: str, form: str) -> Described:
    """Refuse an empty name, a repeated one, and fewer than two.

    Args:
        entries: For each class its place, such as "line 3", its name and its description.
        owner: What lists them, for messages.
        form: A sentence on how to list them.
    """
    found: dict[str, str | None] = {}
    places: dict[str, str] = {}
    for place, name, description in entries:
        if not name.strip():
            raise InputError(f"In {owner}, the name of the class at {place} is empty. {form}")
        if (first := places.setdefault(_key(name), place)) != place:
            raise InputError(
                f"In {owner}, the class {name!r} at {place} repeats the one at {first}. Remove "
                "one, or give it another name."
            )
        found[name] = description.strip() or None
    if len(found) < 2:
        what = f"only the class {listing([*found])}" if found else "no class"
        raise InputError(f"{owner} names {what}, and at least two are needed. {form}")
    return found


def spelt_as_labels(classes: Described, labels: Sequence[str], title: str) -> Described:
    """`classes`, with each name as the `labels` of the data `title` spell it, if any does."""
    names = {_key(name): name for name in classes}
    spelt: dict[str, str] = {}
    # Of two labels for one name, the one that is spelt just like it counts.
    for label in sorted(labels, key=lambda label: label not in classes):
        if _key(label) in names:
            spelt.setdefault(names[_key(label)], label)
    require_named(labels, [*spelt.values()], title)
    return {spelt.get(name, name): description for name, description in classes.items()}


def require_named(labels: Iterable[object], names: Iterable[object], owner: str) -> None:
    """Refuse the `labels` that are not among the classes' `names`."""
    known = set(names)
    if others := [str(label) for label in dict.fromkeys(labels) if label not in known]:
        raise InputError(
            f"{owner} has labels that are not among the named classes: {listing(others)}. Add "
            "them to the classes, or correct them."
        )


def words_for(classes: Described) -> dict[str, str]:
    """What a model reads for each class: its name in plain words, and then its description."""
    # Among PlayMusic and GetWeather a capital starts a word. In a lone WordPress it does not.
    has_humps = sum(bool(_HUMP.search(name)) for name in classes) > len(classes) / 2
    found = {}
    for name, description in classes.items():
        words = re.sub(r"_|(?<=\w)-(?=\w)", " ", _HUMP.sub(" ", name) if has_humps else name)
        words = " ".join(words.split())
        if description and (_CODE.fullmatch(words) or f"{description}:".startswith(f"{words}:")):
            found[name] = description
        else:
            found[name] = f"{words}: {description}" if description else words
    return found


def _key(name: str) -> str:
    """Equal for names that differ only in form, such as `Card arrival` and `card_arrival`."""
    return " ".join(normalize("NFKC", name).replace("_", " ").split()).rstrip(".").casefold()
