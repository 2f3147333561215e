"""The one way from a kind to its class: built in, an entry point, or `module:Class`.

A part's module is imported only when a spec names it.
"""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, reduce
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from pydantic import BeforeValidator

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts import code
from pretextlab.parts.base import Family, Part

# Each of these packages lists its own parts in BUILT_IN, as kind -> "module:Class".
_PACKAGES: dict[Family, str] = {
    "source": "pretextlab.sources",
    "encoder": "pretextlab.encoders",
    "view": "pretextlab.encoders.pretext.views",
    "pairing": "pretextlab.encoders.pretext.pairing",
    "learner": "pretextlab.encoders.pretext.learners",
    "head": "pretextlab.heads",
}
_outside_allowed = ContextVar("outside_allowed", default=True)


class OutsideCodeError(Exception):
    """A part from outside the package was named where only built-in ones may be."""


def built_in(family: Family) -> dict[str, str]:
    package = _PACKAGES[family]
    with importing:
        listed = import_module(package).BUILT_IN
    return {kind: f"{package}.{at}" for kind, at in listed.items()}


def find(family: Family, kind: str) -> type[Part]:
    target = built_in(family).get(kind)
    module, _, name = (target or "").partition(":")
    with importing:
        found = getattr(import_module(module), name) if target else import_outside(kind, family)
    if not (isinstance(found, type) and issubclass(found, Part) and found.family == family):
        raise InputError(f"{kind!r} is no {family}. Derive it from pretextlab.{family.title()}")
    if inspect.isabstract(found):
        lacking = " and ".join(sorted(found.__abstractmethods__))
        raise InputError(
            f"{kind!r} lacks {lacking}. docs/own-method.md shows what a {family} needs"
        )
    return found


def import_outside(kind: str, family: Family | None = None) -> Any:
    """What `module:Class` names, or an entry point of `family`."""
    if not _outside_allowed.get():
        raise OutsideCodeError(kind)
    module, _, name = (_outside(family, kind) if family else kind).partition(":")
    try:
        with importing:
            return reduce(getattr, name.split("."), code.import_current(module))
    except Exception as error:
        raise InputError(
            f"{kind!r} cannot be imported ({type(error).__name__}: {error}). Put its module "
            "beside the spec or in the current folder, or install it, on Dask workers too"
        ) from error


def resolve(family: Family, given: Any) -> Part:
    """The validated part, from its settings or from an instance."""
    tag = "given" if family == "pairing" else "kind"
    if isinstance(given, Part) and given.family == family:
        if code.is_built_in(type(given)):
            return given
        path = f"{type(given).__module__}:{type(given).__qualname__}"
        if code.is_interactive(type(given)):
            return given.model_copy(update={tag: path})
        named = getattr(given, tag)
        given = given.given_settings() | {tag: named if named in _entry_points(family) else path}
    if not isinstance(given, dict):
        raise InputError(f"{given!r:.80} does not fit. Write a mapping such as {{{tag}: ...}}")
    if not isinstance(kind := given.get(tag), str):
        raise InputError(f"`{tag}` is missing. Add it; docs/spec.md lists the kinds")
    part = find(family, kind).model_validate({k: v for k, v in given.items() if k != tag})
    # Set afterwards, since a class from outside need not know the name that it goes by.
    return part.model_copy(update={tag: kind})


def any_of(family: Family) -> BeforeValidator:
    """For a field that takes any part of a family."""
    return BeforeValidator(partial(resolve, family))


def unpickled(family: Family, settings: dict[str, Any], folders: Sequence[str]) -> Part:
    code.search_in(folders)
    return resolve(family, settings)


@contextmanager
def outside_code(*, allowed: bool) -> Iterator[None]:
    token = _outside_allowed.set(allowed)
    try:
        yield
    finally:
        _outside_allowed.reset(token)


def _entry_points(family: Family) -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=f"pretextlab.{family}s")}


def _outside(family: Family, kind: str) -> str:
    if ":" in kind:
        return kind
    if kind not in (installed := _entry_points(family)):
        known = ", ".join(map(repr, [*built_in(family), *installed]))
        raise InputError(f"unknown kind {kind!r}. Use one of {known}, or your own as module:Class")
    return installed[kind]
