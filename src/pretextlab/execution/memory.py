"""This machine's memory, and sharing it among the steps that run side by side."""

import ctypes
import math
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import Condition

import psutil

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.execution.limits import memory_limit
from pretextlab.execution.stopping import check_stops

VARIABLE = "PRETEXTLAB_MEMORY_GB"


def stated_memory() -> float | None:
    """The bytes that the user says one process may take."""
    if not (given := os.environ.get(VARIABLE)):
        return None
    try:
        gigabytes = float(given)
    except ValueError:
        gigabytes = math.nan
    if not 0 < gigabytes < math.inf:
        raise InputError(f"{VARIABLE} is {given!r}. Set it to a number, such as 64, or unset it.")
    return 1e9 * gigabytes


def machine_memory() -> float:
    return stated_memory() or min(psutil.virtual_memory().total, memory_limit())


def in_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


def release_freed_memory() -> None:
    """Give back to the system what the allocators keep of freed arrays.

    glibc keeps them for the thread that made them, so the peaks of all threads would add up.
    """
    for release in _release_functions():
        release()


@cache
def _release_functions() -> list[Callable[[], object]]:
    """One for each allocator. Without glibc, `libc_ver` searches the interpreter's whole file."""
    with importing:
        import pyarrow

    functions: list[Callable[[], object]] = [lambda: pyarrow.default_memory_pool().release_unused()]
    if platform.libc_ver()[0] == "glibc":
        functions.append(partial(ctypes.CDLL(None).malloc_trim, 0))
    return functions


class MemoryBudget:
    """Lets work start once its bytes fit beside the work in hand. Work that is alone always may."""

    def __init__(self) -> None:
        self._taken: list[float] = []
        self._freed = Condition()

    @contextmanager
    def taking(self, size: float) -> Iterator[None]:
        with self._freed:
            while size and any(self._taken) and sum(self._taken) + size > machine_memory():
                check_stops()
                self._freed.wait(1)
            self._taken.append(size)
        try:
            yield
        finally:
            with self._freed:
                self._taken.remove(size)
                self._freed.notify_all()
