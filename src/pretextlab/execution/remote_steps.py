"""One step as a Dask task, whose log and progress come back to the driver.

Dask starts the task again when its worker is lost, and gives it up after four losses.
"""

import logging
import pickle
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from typing import Generic
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Queue, get_client

from pretextlab import progress
from pretextlab.errors import RunError
from pretextlab.execution.backend import POLL_SECONDS, Result
from pretextlab.execution.lazy import PerProcess, pickled
from pretextlab.execution.on_worker import as_dask_task
from pretextlab.execution.stopping import check_stops
from pretextlab.execution.workers import RESOURCE, Workers, noticing_loss

MAX_STARTS = 4
EVENT_SECONDS = 1.0
logger = logging.getLogger(__name__)


class RemoteStep(Generic[Result]):
    def __init__(self, work: Callable[[], Result], name: str, workers: Workers) -> None:
        self._work, self._name, self._workers = pickled(work), name, workers
        self._starts = 0
        """Since it last got further: a training may need many workers, one after another."""
        self._furthest: dict[str, float] = defaultdict(lambda: -1)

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
            if not isinstance(failure, KilledWorker):
                raise failure.with_traceback(future.traceback())
            # Dask also counts the workers on which it only queued, or got further.
            self._refuse_endless_starts(MAX_STARTS - 1)

    def _finished(self, client: Client, gpu_worker: str | None) -> "Future[Result] | None":
        """The task's future, once it is done. None if the GPU worker has left."""
        key = f"{self._name}-{uuid4().hex}"
        where = {"resources": {RESOURCE: 1}, "workers": [gpu_worker]} if gpu_worker else {}
        self._workers.prepare(client)
        with closing(Queue(key, client=client)) as events:
            future: Future[Result] = client.submit(_forwarding, self._work, key, key=key, **where)
            try:
                finished, heard = False, time.monotonic()
                while not finished:
                    check_stops()
                    if gpu_worker and gpu_worker not in self._workers.threads(client):
                        future.release()
                        return None
                    self._workers.has_worker(client, gpu=False)
                    with suppress(TimeoutError):
                        future.exception(timeout=POLL_SECONDS)
                    if future.cancelled():
                        raise ConnectionError("The scheduler dropped the task.")
                    finished = future.done()
                    # Each question costs the driver and the scheduler, for every step in hand.
                    if finished or time.monotonic() > heard + EVENT_SECONDS:
                        for event in events.get(batch=True):
                            self._hear(pickle.loads(event))
                        heard = time.monotonic()
            except BaseException:
                future.release()
                raise
        return future

    def _hear(self, event: progress.Event | None) -> None:
        """None says that the work has started."""
        if event is None:
            self._starts += 1
            self._refuse_endless_starts(MAX_STARTS)
            if self._starts > 1:
                logger.info("A worker was lost, so the step %s starts again.", self._name)
        elif isinstance(event, progress.Logged):
            logging.getLogger(event.logger).log(event.level, "%s", event.message)
        else:
            if isinstance(event, progress.Advance) and event.done > self._furthest[event.label]:
                self._furthest[event.label], self._starts = event.done, 1
            progress.emit(event)

    def _refuse_endless_starts(self, most: int) -> None:
        if self._starts > most:
            raise RunError(
                f"The step {self._name} lost its worker again and again without getting further. "
                "Give each worker more memory, or each SLURM job a longer walltime."
            )


def _forwarding(work: PerProcess[Callable[[], Result]], key: str) -> Result:
    sent: dict[str, float] = {}

    def forward(event: progress.Event | None) -> None:
        check_stops()
        if isinstance(event, progress.Advance) and not 0 < event.total <= event.done:
            if time.monotonic() < sent.get(event.label, 0) + EVENT_SECONDS:
                return
            sent[event.label] = time.monotonic()
        events.put(pickle.dumps(event))

    progress.emit_the_log()
    with (
        as_dask_task(key),
        closing(Queue(key, client=get_client())) as events,
        progress.listening(forward),
    ):
        forward(None)
        return work()()
