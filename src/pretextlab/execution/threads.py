"""How many cores the current work may use, and how many threads its linear algebra."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Lock, local
from typing import Any

from threadpoolctl import threadpool_limits

from pretextlab.execution.limits import core_limit

_guard = Lock()
_holders: list[threadpool_limits | None] = []
_most_cores = ContextVar("most_cores", default=2**16)


class _DaskTask(local):
    waiting: Callable[[], AbstractContextManager[Any]] = nullcontext
    """For a block that waits for other tasks. On a Dask worker it leaves the thread to them, and
    gives the worker's client."""


this_thread = _DaskTask()


def cores() -> int:
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(found or 1, core_limit(), _most_cores.get()))


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Work within takes the machine to have no more cores than this."""
    token = _most_cores.set(count)
    try:
        yield
    finally:
        _most_cores.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so the last block to leave lifts it."""
    with _guard:
        _holders.append(None if _holders else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _guard:
            if limit := _holders.pop():
                limit.restore_original_limits()
