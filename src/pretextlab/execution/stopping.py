"""Giving up work that is no longer wanted. Work that waits or reports progress checks for it."""

from contextvars import ContextVar
from threading import Event

stops: ContextVar[tuple[Event, ...]] = ContextVar("stops", default=())


class StoppedError(Exception):
    """This branch was given up, after Ctrl-C or because another one failed."""


def check_stops() -> None:
    if any(stop.is_set() for stop in stops.get()):
        raise StoppedError("The step was given up.")
