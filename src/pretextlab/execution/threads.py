"""How many cores the current work may use, and how many threads its linear algebra."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, lru_cache
from threading import Lock, local
from typing import Any

from threadpoolctl import ThreadpoolController

from pretextlab.execution.imports import importing
from pretextlab.execution.limits import core_limit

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


@cache
def _load_scipys_blas() -> None:
    """A library that loads after a limit was set would keep all its threads."""
    with importing:
        import scipy.linalg  # noqa: F401


@lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is repeated only when more `modules` are loaded."""
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """A limit of BLAS threads holds for the whole process, so the last block to leave lifts it."""

    def __init__(self, threads: int | None) -> None:
        self._threads, self._guard = threads, Lock()
        self._holders: list[ExitStack] = []

    @contextmanager
    def held(self) -> Iterator[None]:
        _load_scipys_blas()
        with self._guard:
            self._holders.append(ExitStack())
            if len(self._holders) == 1:
                limit = _blas_libraries(len(sys.modules)).limit(limits=self._threads)
                self._holders[0].enter_context(limit)
        try:
            yield
        finally:
            with self._guard:
                self._holders.pop().close()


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
