"""Finds the image that a table's cell or a list's line refers to."""

import unicodedata
from collections.abc import Iterable, Sequence
from posixpath import normpath, splitext

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.images.files import is_image
from pretextlab.sources.tables.names import printable


class NameIndex:
    """Looks up images by a whole path, a path's end, or either without its suffix or case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._whole = {_normalised(name): name for name in names}
        self._endings: dict[str, list[str]] = {}
        for path, name in self._whole.items():
            parts = path.casefold().split("/")
            for start in range(len(parts)):
                self._endings.setdefault(splitext("/".join(parts[start:]))[0], []).append(name)

    def candidates(self, reference: str, base: str = "") -> list[str]:
        """The images that `reference` may mean. It is first tried as relative to folder `base`."""
        path = _normalised(reference)
        for whole in (normpath(f"{base or '.'}/{path}"), path):
            if whole in self._whole:
                return [self._whole[whole]]
        stem, suffix = splitext(path.casefold()) if is_image(path) else (path.casefold(), "")
        if found := self._endings.get(stem):
            return [name for name in found if name.casefold().endswith(suffix)]
        # A path from another machine, which ends in one of ours.
        tails = (path.split("/", cut)[-1] for cut in range(1, path.count("/") + 1))
        return next(([self._whole[tail]] for tail in tails if tail in self._whole), [])

    def find(self, reference: str, place: str, base: str = "") -> str | None:
        """The one image that `reference` means, or None. Several are an error at `place`."""
        found = self.candidates(reference, base)
        if len(found) > 1:
            raise InputError(
                f"{place}: {reference!r} could be {found[0]} or {found[1]}. Write its whole path."
            )
        return found[0] if found else None


def name_cells(names: Iterable[str]) -> pa.Array:
    """File names as a column of strings, with escapes for bytes that are no UTF-8."""
    return pa.array(map(printable, names), pa.string())


def _normalised(name: str) -> str:
    # macOS stores accents decomposed, and Windows writes backslashes.
    return normpath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")))
