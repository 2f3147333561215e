"""Finds the image that a table's cell or a list's line refers to."""

import unicodedata
from collections.abc import Sequence
from posixpath import normpath, splitext

from pretextlab.errors import InputError
from pretextlab.sources.images.files import is_image


def _plain(name: str) -> str:
    # macOS stores accents decomposed, and Windows writes backslashes.
    return normpath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")))


class NameIndex:
    """A reference may be a whole path, a path's end, or either without its suffix or case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._whole = {_plain(name): name for name in names}
        self._endings: dict[str, list[str]] = {}
        for plain, name in self._whole.items():
            parts = plain.casefold().split("/")
            for start in range(len(parts)):
                self._endings.setdefault(splitext("/".join(parts[start:]))[0], []).append(name)

    def candidates(self, reference: str, base: str = "") -> list[str]:
        """`base` is the folder that the reference is relative to, if that is known."""
        plain = _plain(reference)
        for whole in (normpath(f"{base or '.'}/{plain}"), plain):
            if whole in self._whole:
                return [self._whole[whole]]
        stem, suffix = splitext(plain.casefold()) if is_image(plain) else (plain.casefold(), "")
        if found := self._endings.get(stem):
            return [name for name in found if name.casefold().endswith(suffix)]
        # A path from another machine, which ends in one of ours.
        tails = (plain.split("/", cut)[-1] for cut in range(1, plain.count("/") + 1))
        return next(([self._whole[tail]] for tail in tails if tail in self._whole), [])

    def find(self, reference: str, place: str, base: str = "") -> str | None:
        found = self.candidates(reference, base)
        if len(found) > 1:
            raise InputError(
                f"{place}: {reference!r} could be {found[0]} or {found[1]}. Write its whole path."
            )
        return found[0] if found else None
