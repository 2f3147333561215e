"""Branches of a pipeline: plain, blocking Python that waits for its steps side by side."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Event, Thread

from pretextlab.execution.backend import Piece, Result
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.stopping import stops

MOST_BRANCHES = 32
SECONDS_TO_STOP = 3.0


@between_turns()
def in_branches(branch: Callable[[Piece], Result], items: Iterable[Piece]) -> list[Result]:
    """`map`, with a thread for each item. The first failure stops the others, and is raised."""
    items = list(items)
    if len(items) < 2:
        return list(map(branch, items))
    waiting: SimpleQueue[int] = SimpleQueue()
    for position in range(len(items)):
        waiting.put(position)
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    stop = Event()

    def work() -> None:
        stops.set((*stops.get(), stop))
        try:
            while not stop.is_set():
                position = waiting.get_nowait()
                results[position] = branch(items[position])
        except Empty:
            pass
        except BaseException as error:
            errors.append(error)
            stop.set()

    # Daemons, so that Ctrl-C need not wait for a solver.
    count = min(len(items), MOST_BRANCHES)
    threads = [Thread(target=copy_context().run, args=[work], daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException:
        stop.set()
        _wait_briefly(threads)
        raise
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(items))]


def _wait_briefly(threads: Sequence[Thread]) -> None:
    deadline = time.monotonic() + SECONDS_TO_STOP
    for thread in filter(Thread.is_alive, threads):
        thread.join(max(deadline - time.monotonic(), 0))
