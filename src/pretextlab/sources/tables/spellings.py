"""Decides which spellings are one class, or one tag."""

import re
from collections.abc import Sequence
from unicodedata import normalize


def usual_spellings(
    spellings: Sequence[str],
    keep_case: bool,
    numbers: Sequence[float | None] | None = None,
    decimal: str = ".",
) -> dict[str, str]:
    """The name for each of `spellings`: the first of those that differ from it only in form.

    Where they are whole `numbers`, with this `decimal` mark, those of one value are one.
    """
    keys = [" ".join(normalize("NFKC", value).split()).rstrip(".") for value in spellings]
    keys = keys if keep_case else [key.casefold() for key in keys]
    shown = spellings
    if numbers is not None:
        keys = [key if n is None else str(int(n)) for key, n in zip(keys, numbers, strict=True)]
        # pandas writes 1.0 for 1 once a column has a gap.
        needless = rf"(?<=\d){re.escape(decimal)}0*$"
        shown = [re.sub(needless, "", spelling) for spelling in spellings]
    usual: dict[str, str] = {}
    return {
        spelling: usual.setdefault(key, normalize("NFC", name))
        for spelling, key, name in zip(spellings, keys, shown, strict=True)
    }
