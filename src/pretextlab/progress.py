"""Events from long work. The library emits them; the terminal, Prefect and MLflow listen.

A listener hears only the events of its own context (see `contextvars`), so steps that run side
by side keep their events apart.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The command line starts without NumPy and SciPy.
    from pretextlab.arrays import Array


@dataclass(frozen=True, eq=False)
class Activity:
    """Work in hand, such as a step. Two with the same title are different activities."""

    title: str
    parent: "Activity | None"
    """The activity that this one is a part of."""


@dataclass(frozen=True)
class ActivityStarted:
    activity: Activity


@dataclass(frozen=True)
class ActivityEnded:
    """It has finished or failed."""

    activity: Activity


@dataclass(frozen=True)
class Advance:
    """How far the work called `label` has come. `total` is 0 where it is not known."""

    label: str
    done: float
    total: float


@dataclass(frozen=True)
class Losses:
    """A training's losses at one of its steps, by name."""

    step: int
    values: dict[str, float]


@dataclass(frozen=True)
class Picture:
    """An image that a training draws at one of its steps, such as a sample of its output."""

    name: str
    step: int
    pixels: "Array"  # (height, width, channels), uint8


@dataclass(frozen=True)
class Facts:
    """Facts about how the work is done, such as its device."""

    values: dict[str, float | str]


@dataclass(frozen=True)
class Logged:
    """A record of the library's log."""

    level: int
    message: str
    logger: str = "pretextlab"


Event = ActivityStarted | ActivityEnded | Advance | Losses | Picture | Facts | Logged
Listener = Callable[[Event], None]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
_activity: ContextVar[Activity | None] = ContextVar("activity", default=None)


def emit(event: Event) -> None:
    for listener in _listeners.get():
        listener(event)


def relay(event: Event) -> None:
    """Pass on an event of another process: a record of its log to this log, and others as such."""
    if isinstance(event, Logged):
        logging.getLogger(event.logger).log(event.level, "%s", event.message)
    else:
        emit(event)


def advance(label: str, done: float, total: float) -> None:
    emit(Advance(label, done, total))


@contextmanager
def working_on(title: str) -> Iterator[None]:
    """Name the work of this block. The terminal shows the name for as long as the block runs."""
    activity = Activity(title, _activity.get())
    token = _activity.set(activity)
    try:
        emit(ActivityStarted(activity))
        yield
    finally:
        _activity.reset(token)
        emit(ActivityEnded(activity))


def current_activity() -> Activity | None:
    """The innermost `working_on` of this context. A listener can ask whose event it hears."""
    return _activity.get()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener` with each event of this block, in the thread that emits it."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Keep the events of this block from the listeners outside it."""
    token = _listeners.set(())
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def withholding(kind: type[Event]) -> Iterator[None]:
    """Keep this block's events of one kind from the listeners outside it."""
    outside = _listeners.get()

    def pass_on(event: Event) -> None:
        for listener in () if isinstance(event, kind) else outside:
            listener(event)

    with muted(), listening(pass_on):
        yield


class _LogAsEvents(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        emit(Logged(record.levelno, record.getMessage(), record.name))


_LOG_AS_EVENTS = _LogAsEvents()


def emit_the_log() -> None:
    """From now on the library's log reaches listeners, as `Logged` events."""
    library = logging.getLogger("pretextlab")
    library.addHandler(_LOG_AS_EVENTS)
    library.setLevel(min(library.getEffectiveLevel(), logging.INFO))
