"""Events from long work. The library emits them; the terminal, Prefect and MLflow listen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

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
    pixels: Array  # (height, width, channels), uint8


Event = Advance | Losses | Picture
_listeners: list[Callable[[Event], None]] = []


def emit(event: Event) -> None:
    for listener in tuple(_listeners):
        listener(event)


def advance(label: str, done: float, total: float) -> None:
    emit(Advance(label, done, total))


@contextmanager
def listening(listener: Callable[[Event], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
