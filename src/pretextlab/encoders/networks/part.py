"""What a network's objective, augmentation, backbone and optimizer share, and how one is found."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pretextlab.errors import InputError
from pretextlab.parts import code, kinds
from pretextlab.parts.base import Part
from pretextlab.parts.kinds import NetworkFamily
from pretextlab.parts.overlay import Document
from pretextlab.parts.registry import require_part


class NetworkPart(Part):
    """The base of the four sorts of part that make up a self-supervised method."""

    defaults: ClassVar[Document] = {}
    """Settings of `joint_embedding` that an objective or a backbone needs. A spec's own win."""

    kind: str = ""

    @property
    def is_built_in(self) -> bool:
        """Whether all the code that it runs is this package's."""
        return code.is_built_in(type(self))

    def given_settings(self) -> dict[str, object]:
        settings = super().given_settings()
        if settings["kind"] and not code.is_interactive(type(self)):
            return settings
        return settings | {"kind": type(self)}


def as_settings(given: object) -> dict[str, Any]:
    """A part's settings as a mapping, from a name, a class, an instance, or a list for a chain.

    `kind` is then a name, or in Python the class or function itself.
    """
    if isinstance(given, NetworkPart):
        return given.given_settings()
    if isinstance(given, list | tuple):
        return {"kind": "chain", "of": [as_settings(one) for one in given]}
    return dict(given) if isinstance(given, Mapping) else {"kind": given}


def locate(family: NetworkFamily, kind: object) -> tuple[str, Any]:
    """The name that `kind` has in a spec, and the class or function that it stands for."""
    if isinstance(kind, str):
        return kind, kinds.import_kind(family, kind)
    if not callable(kind):
        raise InputError(f"{kind!r:.80} is no {family}. Write a name, or a mapping with `kind`")
    module, name = kind.__module__, getattr(kind, "__qualname__", "<unnamed>")
    path = f"{module}:{name}"
    # By its name where it has one, so that it is its module's current code that runs.
    has_name = "<" not in name and not code.has_no_file(module)
    return path, kinds.import_outside(path) if has_name else kind


def resolve_part(family: NetworkFamily, given: object) -> Part:
    """The validated part, from any form that `as_settings` takes."""
    settings = as_settings(given)
    name, found = locate(family, settings.get("kind"))
    return require_part(family, name, found).from_settings(settings | {"kind": name})
