"""Many small linear-algebra problems at once: a thread for each, rather than all on each."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import islice
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from pretextlab.global_generators import between_turns
from pretextlab.limits import core_limit

Item = TypeVar("Item")
Result = TypeVar("Result")
_guard = Lock()
_holders: list[Any] = []
_most_cores = ContextVar("most_cores", default=2**16)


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


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a pool that all callers share. `function` must not call this itself."""
    context = copy_context()
    with one_blas_thread():
        results = _pool(cores()).map(lambda item: context.copy().run(function, item), items)
        while True:
            with between_turns():
                found = list(islice(results, 1))
            if not found:
                return
            yield found.pop()


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="pretextlab")
