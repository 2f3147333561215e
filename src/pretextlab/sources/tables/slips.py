"""Notices a rare label that is a frequent one mistyped, as `biling` is beside many `billing`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_text
from pretextlab.sources.tables.read import Batch

_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\S")
_JOINT = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")
_KEYS = "qwertyuiop asdfghjkl zxcvbnm"
_VOWELS = set("aeiouy")
_LONGEST = 100
_EDGE = r"[^\pL\pN _-]"


def require_no_slip(
    sizes: Mapping[str, int],
    place: str,
    columns: Iterable[tuple[Batch, str]] = (),
    remedy: str = "set `source.check_spelling: false`",
) -> None:
    """Ask about the first label that looks like a slip, given how many rows have each.

    The message names its line if one of the `columns` has it, and else `place`.
    """
    if not (slips := find_slips(sizes)):
        return
    typed, meant = next(iter(slips.items()))
    pattern = rf"(^|{_EDGE}) *\Q{typed}\E *($|{_EDGE})"
    for batch, name in columns:
        found = pc.match_substring_regex(as_text(batch.cells[name]), pattern, ignore_case=True)
        if (row := pc.index(found, True).as_py()) >= 0:
            place = batch.place(row)
            break
    others = ", ".join(f"{it!r} for {slips[it]!r}" for it in [*slips][1:10])
    raise InputError(
        f"{place} has the label {typed!r}, which {sizes[typed]:,} of the rows have, and "
        f"{sizes[meant]:,} have {meant!r}. Did you mean {meant!r}? Then correct it"
        f"{f', and likewise {others}' if others else ''}. If it is a label of its own, {remedy}."
    )


def find_slips(sizes: Mapping[str, int]) -> dict[str, str]:
    """Each label that looks like a slip, with the one that was probably meant."""
    alike, found = defaultdict[str, list[str]](list), dict[str, str]()
    names = sorted((it for it in sizes if len(it) <= _LONGEST), key=sizes.__getitem__, reverse=True)
    for name in names:
        size, keys = sizes[name], _with_a_letter_less(name)
        for other in dict.fromkeys(it for key in keys for it in alike.get(key, ())):
            is_rare = sizes[other] >= size * (5 if size < 4 else 50)
            if is_rare and name not in found and _is_mistyped(name, other):
                found[name] = other
        # A name without a letter, such as a code, has many like it and is no slip of any.
        for key in keys if size > 5 and re.search(r"[^\W\d_]{3}", name) else ():
            alike[key] += [name] * (len(alike[key]) < 20)
    return found


def _with_a_letter_less(name: str) -> list[str]:
    """Two names that are one keystroke apart share one of these."""
    name = _JOINT.sub("", name).casefold()
    return [name, *(name[:at] + name[at + 1 :] for at in range(len(name)))]


def _is_mistyped(typed: str, meant: str) -> bool:
    """Whether they differ in one word by one keystroke, or only in what joins their words."""
    if typed.casefold() == meant.casefold():  # Only where letter case is meant to count.
        return False
    if _JOINT.sub("", typed).casefold() == _JOINT.sub("", meant).casefold():
        return len(meant) > 4
    words = [[it.lower() for it in _WORD.findall(name)] for name in (typed, meant)]
    differing = [pair for pair in zip(*words, strict=False) if pair[0] != pair[1]]
    return len(words[0]) == len(words[1]) and len(differing) == 1 and _is_a_keystroke(*differing[0])


def _is_a_keystroke(typed: str, meant: str) -> bool:
    """Short words, codes, Roman numerals and scripts without letter case differ so on purpose."""
    if len(meant) < 3 or not meant.islower() or set(meant) <= set("ivx") or len(set(meant)) < 2:
        return False
    at = next(at for at in count() if typed[at : at + 1] != meant[at : at + 1])
    own, other = typed[at:], meant[at:]
    if own[:2] == other[1::-1] and own[2:] == other[2:]:  # Swapped letters
        return True
    if at == 0:  # As in atypical, or Gambia and Zambia
        return False
    if own[1:] == other:  # One too many, which may be doubled
        return len(meant) > 4 or (len(meant) > 3 and own[0] == typed[at - 1])
    if own == other[1:]:
        return len(meant) > 4
    pair = own[:1] + other[:1]
    is_easy = set(pair) <= _VOWELS or pair in _KEYS or pair[::-1] in _KEYS
    return own[1:] == other[1:] and len(meant) > (4 if is_easy else 6)
