"""Events from long work. The library emits them; the terminal, Prefect and MLflow listen.

A listener hears its own context only, so steps that run side by side keep their events apart.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The command line starts without NumPy and SciPy.
    from pretextlab.arrays import Array


@dataclass(frozen=True)
class Advance:
    label: str
    done: float
    total: float


@dataclass(frozen=True)
class Losses:
    step: int
    values: dict[str, float]


@dataclass(frozen=True)
class Picture:
    name: str
    step: int
    pixels: "Array"  # (height, width, channels), uint8


@dataclass(frozen=True)
class Facts:
    """About how the work is done, such as its device."""

    values: dict[str, float | str]


@dataclass(frozen=True)
class Logged:
    level: int
    message: str


Event = Advance | Losses | Picture | Facts | Logged
Listener = Callable[[Event], None]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def emit(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


def advance(label: str, done: float, total: float) -> None:
    emit(Advance(label, done, total))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """No listener from outside hears the events within."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)


class _LogAsEvents(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        emit(Logged(record.levelno, record.getMessage()))


_LOG_AS_EVENTS = _LogAsEvents()


def emit_the_log() -> None:
    """From now on the library's log reaches listeners, as `Logged` events."""
    library = logging.getLogger("pretextlab")
    library.addHandler(_LOG_AS_EVENTS)
    library.setLevel(min(library.getEffectiveLevel(), logging.INFO))
