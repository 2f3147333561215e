"""The version check that every stored format goes through."""

from collections.abc import Mapping
from typing import Any

from pretextlab.errors import InputError


def require_format(header: Mapping[str, Any], newest: int, place: object) -> None:
    found = header.get("format")
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{place} has format {found!r}, and this pretextlab reads formats up to {newest}. "
            "Upgrade pretextlab to open it."
        )
