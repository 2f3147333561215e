"""From the `kind` in a spec to what it names: a built-in class, an entry point or `module:Class`.

A part's module is imported only when a spec names it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import reduce
from importlib import import_module
from importlib.metadata import entry_points
from threading import current_thread, main_thread
from typing import Any, Literal

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts import code

NetworkFamily = Literal["objective", "augmentation", "backbone", "optimizer"]
Family = Literal["source", "encoder", "view", "pairing", "learner", "head", NetworkFamily]

# Each of these packages lists its own parts in BUILT_IN, as kind -> "module:Class".
_PACKAGES: dict[Family, str] = {
    "source": "pretextlab.sources",
    "encoder": "pretextlab.encoders",
    "view": "pretextlab.encoders.pretext.views",
    "pairing": "pretextlab.encoders.pretext.pairing",
    "learner": "pretextlab.encoders.pretext.learners",
    "head": "pretextlab.heads",
    "objective": "pretextlab.encoders.networks.objectives",
    "augmentation": "pretextlab.encoders.networks.augmentations",
    "backbone": "pretextlab.encoders.networks.backbones",
    "optimizer": "pretextlab.encoders.networks.optimizers",
}
_outside_allowed = ContextVar("outside_allowed", default=True)


class OutsideCodeError(Exception):
    """A part from outside the package was named where only built-in ones may be."""


def built_in(family: Family) -> dict[str, str]:
    """The built-in kinds of a family, each with the `module:Class` that it stands for."""
    package = _PACKAGES[family]
    with importing:
        listed = import_module(package).BUILT_IN
    return {kind: f"{package}.{path}" for kind, path in listed.items()}


def installed(family: Family) -> dict[str, str]:
    """The kinds that other packages add through entry points, each with its `module:Class`."""
    return {point.name: point.value for point in entry_points(group=f"pretextlab.{family}s")}


def import_kind(family: Family, kind: str) -> Any:
    """Import what `kind` names. If it is not built in, it may be any object."""
    if (path := built_in(family).get(kind)) is None:
        return import_outside(kind, family)
    module, _, name = path.partition(":")
    with importing:
        return getattr(import_module(module), name)


def import_outside(kind: str, family: Family | None = None) -> Any:
    """Import the user's object that `module:Class` names, or an entry point of `family`."""
    if not _outside_allowed.get():
        raise OutsideCodeError(kind)
    path = _entry_point(family, kind) if family and ":" not in kind else kind
    module, _, name = path.partition(":")
    # No step runs beside the main thread. The module may be a script that starts a run as it is
    # imported, whose steps would wait for the lock for ever.
    lock = nullcontext() if current_thread() is main_thread() else importing
    try:
        with lock:
            return reduce(getattr, name.split("."), code.import_current(module))
    except Exception as error:
        raise InputError(
            f"{kind!r} cannot be imported ({type(error).__name__}: {error}). Put its module "
            "beside the spec or in the current folder, or install it, on Dask workers too"
        ) from error


@contextmanager
def outside_code(*, allowed: bool) -> Iterator[None]:
    """Unless `allowed`, a kind that is not built in raises `OutsideCodeError` within this block."""
    token = _outside_allowed.set(allowed)
    try:
        yield
    finally:
        _outside_allowed.reset(token)


def _entry_point(family: Family, kind: str) -> str:
    if kind not in (paths := installed(family)):
        known = ", ".join(map(repr, [*built_in(family), *paths]))
        raise InputError(f"unknown kind {kind!r}. Use one of {known}, or your own as module:Class")
    return paths[kind]
