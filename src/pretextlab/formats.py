"""The version check that every stored format goes through."""

from collections.abc import Mapping

from pretextlab.errors import InputError


def require_format(header: Mapping[str, object], newest: int, place: object) -> None:
    """Raise InputError, naming `place`, unless the header's `format` is from 1 to `newest`."""
    found = header.get("format")
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{place} has format {found!r}, and this pretextlab reads formats up to {newest}. "
            "Upgrade pretextlab to open it."
        )
