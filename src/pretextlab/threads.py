"""Many small linear-algebra problems at once: a thread for each, rather than all on each."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
_guard = Lock()
_holders: list[Any] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a pool that all callers share. `function` must not call this itself."""
    with one_blas_thread():
        yield from _pool().map(function, items)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="pretextlab")
