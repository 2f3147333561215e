"""What the solvers need of a Dask cluster beyond `Backend.map`.

`Backend.map` sends its arguments inside the tasks and brings every result back. Ridge must send
large matrices without the copies that this takes, and leave rows on the workers between steps.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from dask.delayed import Delayed, delayed
from distributed import Client, Future, KilledWorker, as_completed

from pretextlab.errors import RunError, TransientError
from pretextlab.execution.memory import machine_memory
from pretextlab.execution.workers import noticing_loss
from pretextlab.progress import advance
from pretextlab.ridge.solvers.auto import Memory
from pretextlab.ridge.solvers.workers import Item, Result, Shared

logger = logging.getLogger(__name__)

DaskClient: TypeAlias = Client
SECONDS_TO_WAIT_FOR_A_WORKER = 120
ATTEMPTS = 4


class Cluster:
    """A Dask client that has a worker, with the memory and the threads of its workers."""

    def __init__(self, client: Client) -> None:
        self.client = client
        if client.status != "running":
            raise TransientError(
                f"The Dask client is {client.status}: its scheduler is gone or was never reached. "
                "Start the scheduler and connect again."
            )
        with noticing_loss(client):
            try:
                client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_A_WORKER)
            except TimeoutError as error:
                raise TransientError(
                    f"No worker joined the Dask scheduler in {SECONDS_TO_WAIT_FOR_A_WORKER} s. "
                    "Start one with `dask worker ADDRESS`."
                ) from error
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [worker["memory_limit"] or machine_memory() for worker in workers]
        threads = [worker["nthreads"] for worker in workers]
        self.memory = Memory(min(limits), sum(limits), max(threads))
        self.n_threads: int = sum(threads)

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """Yield function(shared, item) for each item, in order. `shared` is sent once."""
        futures: dict[int, Future[Result]] = {}

        def result(at: int) -> Result:
            if at not in futures:
                sent = self.send(shared)
                for later in range(at, len(items)):
                    task = partial(_ridge_task, function, items[later])
                    futures[later] = self.client.submit(task, sent, pure=False)
            return futures.pop(at).result()

        for at in range(len(items)):
            yield self.retrying(partial(result, at))

    def compute(
        self, result: Delayed, steps: Sequence[Delayed], label: str
    ) -> "tuple[Future[Result], list[Future[Item]]]":
        """Wait for `steps`, reporting progress as `label`. Return futures of `result` and of them.

        The first step that fails cancels the others, and its error is raised.
        """
        with self.explaining_failures():
            # Dask warns of tasks that carry much data. Only such data outlives a lost worker.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future, *step_futures = self.client.compute([result, *steps])
            advance(label, 0, len(steps))
            for done, step in enumerate(as_completed(step_futures, loop=self.client.loop), 1):
                if step.status in ("error", "cancelled"):
                    failure, traceback = step.exception(), step.traceback()
                    self.client.cancel([future, *step_futures])
                    if isinstance(failure, KilledWorker):
                        raise failure
                    break
                advance(label, done, len(steps))
            else:
                return future, step_futures
        # Raised out here, so that a step's own OSError is not taken for a lost connection.
        raise failure.with_traceback(traceback)

    def send(self, value: Shared) -> "Future[Shared]":
        """Put a value on a worker. It is lost with that worker, so use it inside `retrying`."""
        sent: Future[Shared]
        [sent] = self.client.scatter([value], hash=False, timeout=SECONDS_TO_WAIT_FOR_A_WORKER)
        return sent

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt`, and again if a worker is lost with what the attempt had sent to it."""
        with self.explaining_failures():
            for _ in range(ATTEMPTS - 1):
                try:
                    return attempt()
                except (CancelledError, OSError):
                    if self.client.status != "running":
                        raise
                    logger.info("A worker was lost with data that had been sent to it; resending.")
            return attempt()

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn Dask's errors for a lost scheduler and for dying workers into our messages."""
        try:
            with noticing_loss(self.client):
                yield
        except KilledWorker as error:
            raise RunError(
                "Dask workers died again and again on one task, most likely for want of memory. "
                "Give each worker more memory, or split the data into smaller parts."
            ) from error


def tree_reduce(merge: Callable[[Result, Result], Result], values: Sequence[Delayed]) -> Delayed:
    """Merge delayed values in an order that no timing can change.

    They are merged two at a time, so that few of them wait in memory for their turn.
    """
    if len(values) == 1:
        return values[0]
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    merged: Delayed = delayed(merge)(*(tree_reduce(merge, half) for half in halves))
    return merged


def _ridge_task(function: Callable[[Shared, Item], Result], item: Item, shared: Shared) -> Result:
    return function(shared, item)
