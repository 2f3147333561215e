"""The pieces of one `Backend.map` as Dask tasks. Dask does a lost worker's pieces again."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Event
from typing import Generic
from uuid import uuid4

from distributed import Client, Future, KilledWorker

from pretextlab.errors import RunError, TransientError
from pretextlab.execution.backend import POLL_SECONDS, Piece, Result, as_piece
from pretextlab.execution.lazy import PerProcess, pickled
from pretextlab.execution.on_worker import as_dask_task
from pretextlab.execution.threads import one_blas_thread
from pretextlab.execution.workers import LONGEST_PAUSE_SECONDS, Workers, noticing_loss, when_done


@dataclass
class _Submitted(Generic[Piece, Result]):
    piece: PerProcess[Piece]
    future: "Future[Result] | None" = None
    worker: str = ""
    done: Event | None = None
    """Set when `future` is done. Only a piece that has been waited for in vain has one."""


class DaskPool(Generic[Piece, Result]):
    """`client` gives a client that has a worker, and a new one once a lost scheduler is back."""

    def __init__(
        self,
        function: Callable[[Piece], Result],
        client: Callable[[], Client],
        workers: Workers,
        *,
        gpu: bool,
        priority: int,
    ) -> None:
        self._function, self._client, self._workers = pickled(function), client, workers
        self._gpu, self._priority, self._threads = gpu, priority, 1
        self._pending: deque[_Submitted[Piece, Result]] = deque()
        self._sent_function: Future[object] | None = None
        self._next_look = 0.0

    def threads(self) -> int:
        return self._threads

    def submit(self, piece: Piece) -> None:
        self._pending.append(_Submitted(pickled(piece)))
        client = self._client()
        with suppress(TransientError), noticing_loss(client):
            self._send(client)

    def poll(self) -> list[Result]:
        first = self._pending[0]
        # Waiting on an event costs nothing, where each look at the cluster costs a millisecond.
        if first.done and time.monotonic() < self._next_look and not first.done.wait(POLL_SECONDS):
            return []
        client, failure = self._client(), None
        with suppress(TransientError), noticing_loss(client), suppress(TimeoutError):
            self._send(client)
            future, self._next_look = first.future, time.monotonic() + LONGEST_PAUSE_SECONDS
            assert future is not None
            if not (first.done or future.done()):
                first.done = when_done(future)
            if (failure := future.exception(timeout=POLL_SECONDS)) is None:
                result = future.result()
                self._pending.popleft()
                return [result]
            failure = failure.with_traceback(future.traceback())
        if isinstance(failure, KilledWorker):
            raise RunError(
                "Dask workers died again and again on one piece of the work, most likely for want "
                "of memory. Give each worker more memory, or fewer threads."
            ) from failure
        if failure is not None:
            raise failure
        return []

    def cancel(self) -> None:
        for one in self._pending:
            if one.future is not None:
                one.future.release()

    def _send(self, client: Client) -> None:
        """Submit the pieces that are new, or that went with their scheduler."""
        if self._sent_function is None or self._sent_function.client is not client:
            self._workers.prepare(client)
            # Unlike scattered data, what travels with a task outlives a worker.
            self._sent_function = client.submit(_identity, self._function, pure=False)
            for one in self._pending:
                one.future = one.done = None
        if not (unsent := [one for one in self._pending if one.future is None]):
            return
        if not (threads := self._workers.threads(client, gpu=self._gpu)):
            raise ConnectionError("The scheduler has no worker.")
        self._threads = sum(threads.values())
        # Left to itself, Dask sends every piece to where the function is, and steals them slowly.
        busy = Counter(one.worker for one in self._pending if one.future and not one.future.done())
        for one in unsent:
            one.worker, key = (
                min(threads, key=lambda at: busy[at] / threads[at]),
                f"piece-{uuid4()}",
            )
            busy[one.worker] += 1
            where = {"key": key, "workers": [one.worker], "allow_other_workers": True}
            one.future = client.submit(
                _run_piece, self._sent_function, one.piece, key, priority=self._priority, **where
            )


def _identity(value: object) -> object:
    return value


def _run_piece(
    function: PerProcess[Callable[[Piece], Result]], piece: PerProcess[Piece], key: str
) -> Result:
    with as_dask_task(key), one_blas_thread():
        return as_piece(function(), piece())
