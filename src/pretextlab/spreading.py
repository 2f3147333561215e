"""The pieces of one step, side by side: on the cluster's workers, or on this machine's cores."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any, TypeVar

from pretextlab import progress
from pretextlab.global_generators import between_turns
from pretextlab.late_imports import serial_imports
from pretextlab.placing import Parcel, Placer, explaining_deaths
from pretextlab.relay import client_of_this_worker, on_dask_worker, working
from pretextlab.roster import POLL_SECONDS
from pretextlab.stopping import check_stops
from pretextlab.threads import cores, one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")
# Sums are grouped by this alone, so that their rounding is the same with any workers.
MOST_PARTIAL_SUMS = 256
_in_a_piece = ContextVar("in_a_piece", default=False)


def spread(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    label: str,
    *,
    gpu: bool = False,
    about: int = 0,
    priority: int = 0,
) -> Iterator[Result]:
    """`map`, with only a few items and results held at a time. `label` names its progress.

    In a step on a Dask worker, every worker takes part: `function` is pickled once for each, and
    an item that a lost worker held is done again. `gpu` keeps to those that declare one, if any do.
    `about` counts items that are no sequence. `priority` is Dask's: a step has 0.
    """
    count = len(items) if isinstance(items, Sequence) else about
    if (count == 1 and not about) or _in_a_piece.get():
        yield from map(function, items)
        return
    done = 0
    with _on_workers(function, gpu, priority) if on_dask_worker() else _on_cores(function) as pool:
        pending: deque[Any] = deque()

        @between_turns()
        def oldest() -> Result:
            nonlocal done
            while not pool.ended(pending[0]):
                check_stops()
                progress.advance(label, done, count)
            result: Result = pending.popleft().result()
            progress.advance(label, done := done + 1, count)
            return result

        try:
            for item in items:
                pending.append(pool.submit(item))
                while len(pending) > 2 * pool.threads():
                    yield oldest()
            while pending:
                yield oldest()
            if count and done != count:
                progress.advance(label, count, count)
        finally:
            for future in pending:
                future.cancel()


def spread_and_merge(
    function: Callable[[Item], Result],
    merge: Callable[[Result, Result], Result],
    items: Sequence[Item],
    label: str,
) -> Result:
    """`reduce(merge, map(function, items))`. `merge` may write into its first argument."""
    size = math.ceil(len(items) / MOST_PARTIAL_SUMS)
    bundles = [items[start : start + size] for start in range(0, len(items), size)]
    merged: Iterator[Result] = spread(partial(_merged, function, merge), bundles, label)
    return reduce(merge, merged)


def _merged(function: Callable[[Any], Any], merge: Callable[[Any, Any], Any], items: Any) -> Any:
    return reduce(merge, map(function, items))


@dataclass(frozen=True)
class _Pool:
    submit: Callable[[Any], Any]
    threads: Callable[[], int]

    @staticmethod
    def ended(future: Any) -> bool:
        with suppress(TimeoutError):
            future.exception(timeout=POLL_SECONDS)
        return bool(future.done())


@contextmanager
def _on_cores(function: Callable[[Any], Any]) -> Iterator[_Pool]:
    context, threads = copy_context(), _threads(cores())
    with one_blas_thread():
        yield _Pool(
            lambda item: threads.submit(context.copy().run, as_piece, function, item), cores
        )


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    """Shared, so that steps which run side by side hold one piece a core between them."""
    return ThreadPoolExecutor(count, thread_name_prefix="pretextlab-piece")


def as_piece(function: Callable[[Any], Any], item: Any) -> Any:
    """`function(item)`, which spreads no further and reports no progress."""
    token = _in_a_piece.set(True)
    try:
        with serial_imports(), progress.muted(), progress.listening(lambda event: check_stops()):
            return function(item)
    finally:
        _in_a_piece.reset(token)


@contextmanager
def _on_workers(function: Callable[[Any], Any], gpu: bool, priority: int) -> Iterator[_Pool]:
    with client_of_this_worker() as client, explaining_deaths():
        placer = Placer(client, function, gpu=gpu)
        yield _Pool(
            lambda item: placer.submit(_piece_on_worker, Parcel.of(item), priority),
            lambda: sum(placer.threads().values()),
        )


def _piece_on_worker(function: Parcel, item: Parcel, key: str) -> Any:
    with working(key) as check_wanted:

        def wanted(item: Any) -> Any:
            with progress.listening(lambda event: check_wanted()):
                return function.content()(item)

        return as_piece(wanted, item.content())
