"""One step as a Dask task, whose log and progress come back to the driver.

Dask starts the task again when its worker is lost, and gives it up after four losses.
"""

import logging
import pickle
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, nullcontext
from threading import Event
from typing import Generic
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Queue, get_client
from distributed.comm.core import CommClosedError

from pretextlab import progress
from pretextlab.errors import RunError, TransientError
from pretextlab.execution.backend import POLL_SECONDS, Result
from pretextlab.execution.lazy import PerProcess, pickled
from pretextlab.execution.on_worker import as_dask_task
from pretextlab.execution.stopping import check_stops
from pretextlab.execution.workers import (
    LONGEST_PAUSE_SECONDS,
    RESOURCE,
    Workers,
    noticing_loss,
    when_done,
)

MAX_STARTS = 4
EVENT_SECONDS = 1.0
logger = logging.getLogger(__name__)


class RemoteEvents:
    """Emits a step's events in the driver, and counts its starts since it last got further."""

    def __init__(self, name: str) -> None:
        self._name, self.starts = name, 0
        self._furthest: dict[str, float] = defaultdict(lambda: -1)

    def hear(self, event: progress.Event) -> None:
        if isinstance(event, progress.Advance) and event.done > self._furthest[event.label]:
            self._furthest[event.label], self.starts = event.done, 1
        progress.relay(event)

    def count_start(self, cause: str = "") -> None:
        self.starts += 1
        self.refuse_endless_starts(MAX_STARTS, cause)

    def refuse_endless_starts(self, most: int, cause: str = "") -> None:
        if self.starts > most:
            raise RunError(
                f"The step {self._name} lost its worker again and again without getting further. "
                f"Give each worker more memory, or each SLURM job a longer walltime.{cause}"
            )


class RemoteStep(Generic[Result]):
    def __init__(self, work: Callable[[], Result], name: str, workers: Workers) -> None:
        self._work, self._name, self._workers = pickled(work), name, workers
        self._events = RemoteEvents(name)

    def result(self, client: Client, *, gpu: bool) -> Result:
        """A lost scheduler is a TransientError, which Prefect retries."""
        while True:
            with (
                noticing_loss(client),
                self._workers.free_gpu(client) if gpu else nullcontext() as address,
            ):
                if (future := self._finished(client, address)) is None:
                    continue
                if (failure := future.exception()) is None:
                    result: Result = future.result()
                    return result
            is_cut_short = isinstance(failure, TransientError | CommClosedError)
            if isinstance(failure, KilledWorker):
                # Dask also counts the workers on which it only queued, or got further.
                self._events.refuse_endless_starts(MAX_STARTS - 1)
            elif is_cut_short and self._events.starts < MAX_STARTS:
                # A worker can be cut off long enough to fail a request, and yet not be given up.
                logger.info("The step %s lost a connection: %s", self._name, failure)
            else:
                raise failure.with_traceback(future.traceback())

    def _finished(self, client: Client, gpu_worker: str | None) -> "Future[Result] | None":
        """The task's future, once it is done. None if the GPU worker has left."""
        key = f"{self._name}-{uuid4().hex}"
        where = {"resources": {RESOURCE: 1}, "workers": [gpu_worker]} if gpu_worker else {}
        self._workers.prepare(client)
        with closing(Queue(key, client=client)) as events:
            future: Future[Result] = client.submit(_run_step, self._work, key, key=key, **where)
            done, started = when_done(future), time.monotonic()
            try:
                finished = False
                while not finished:
                    check_stops()
                    if gpu_worker and gpu_worker not in self._workers.threads(client):
                        future.release()
                        return None
                    self._workers.has_worker(client, gpu=False)
                    _wait(done, client, _pause_after(time.monotonic() - started))
                    finished = done.is_set()
                    if future.cancelled():
                        raise ConnectionError("The scheduler dropped the task.")
                    for event in events.get(batch=True):
                        self._hear(pickle.loads(event))
            except BaseException:
                future.release()
                raise
        return future

    def _hear(self, event: progress.Event | None) -> None:
        """None says that the work has started."""
        if event is not None:
            return self._events.hear(event)
        self._events.count_start()
        if self._events.starts > 1:
            logger.info("A worker or a connection was lost, so %s starts again.", self._name)
        return None


def _pause_after(seconds: float) -> float:
    """Each question costs the driver and the scheduler, so a long step is asked less often."""
    return min(max(seconds / 5, EVENT_SECONDS), LONGEST_PAUSE_SECONDS)


def _wait(done: Event, client: Client, seconds: float) -> None:
    """Wait for `done`, but no longer than `seconds` or than the client runs."""
    deadline = time.monotonic() + seconds
    nap = max(seconds / 10, POLL_SECONDS)  # The delay with which a stop is noticed.
    while not done.wait(nap) and client.status == "running":
        check_stops()
        if time.monotonic() > deadline:
            return


def forwarding(send: progress.Listener) -> progress.Listener:
    """A worker's listener, which sends on the log and the events, and progress now and then."""
    sent: dict[str, float] = {}

    def forward(event: progress.Event) -> None:
        check_stops()
        if isinstance(event, progress.Advance) and not 0 < event.total <= event.done:
            if time.monotonic() < sent.get(event.label, 0) + EVENT_SECONDS:
                return
            sent[event.label] = time.monotonic()
        send(event)

    progress.emit_the_log()
    return forward


def _run_step(work: PerProcess[Callable[[], Result]], key: str) -> Result:
    with (
        as_dask_task(key),
        closing(Queue(key, client=get_client())) as events,
        progress.listening(forwarding(lambda event: events.put(pickle.dumps(event)))),
    ):
        check_stops()
        events.put(pickle.dumps(None))
        return work()()
