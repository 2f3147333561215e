"""How many cores the current work may use, and how many threads its linear algebra."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, lru_cache
from threading import Lock, local
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

from pretextlab.execution.imports import importing
from pretextlab.execution.limits import core_limit

_most_cores = ContextVar("most_cores", default=2**16)
_guard = Lock()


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


@cache
def _load_scipys_blas() -> None:
    """A library that loads after a limit was set would keep all its threads."""
    with importing:
        import scipy.linalg  # noqa: F401


@lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is repeated only when more `modules` are loaded."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _in_control() -> Iterator[None]:
    """threadpoolctl silently ignores the limits of every thread but the first that has set one."""
    with _guard:
        OpenBLASController.clear_controlling_thread(force=True)
        try:
            yield
        finally:
            OpenBLASController.clear_controlling_thread()


class _SharedLimit:
    """A limit of BLAS threads holds for the whole process, so the last block to leave lifts it."""

    def __init__(self, threads: int | None) -> None:
        self._threads, self._holders = threads, 0

    @contextmanager
    def held(self) -> Iterator[None]:
        _load_scipys_blas()
        with _in_control():
            if not self._holders:
                self._limit = _blas_libraries(len(sys.modules)).limit(limits=self._threads)
            self._holders += 1
        try:
            yield
        finally:
            with _in_control():
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


_ONE_THREAD, _AS_FOUND = _SharedLimit(1), _SharedLimit(None)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small problems side by side, each of which would otherwise take every core."""
    with _ONE_THREAD.held():
        yield


@contextmanager
def restoring_blas_threads() -> Iterator[None]:
    """Around a run: scikit-learn sets limits too, and overlapping ones can leave one behind."""
    with _AS_FOUND.held():
        yield
