"""A Dask cluster as the solvers see it: its memory, and work that outlives a lost worker."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from dask.delayed import delayed
from dask.sizeof import sizeof
from distributed import Client, KilledWorker, as_completed
from distributed.comm.core import CommClosedError

from pretextlab.errors import RunError, TransientError
from pretextlab.execution.memory import machine_memory
from pretextlab.progress import advance
from pretextlab.ridge.solvers.auto import Memory

logger = logging.getLogger(__name__)

SECONDS_TO_WAIT_FOR_A_WORKER = 120
ATTEMPTS = 4
MERGED_AT_ONCE = 4
Result = TypeVar("Result")


class Opaque:
    """Hides a value from Dask, which would otherwise look for tasks and keys inside it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return int(sizeof(self.value))


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client = client
        if client.status != "running":
            raise TransientError(
                f"The Dask client is {client.status}: its scheduler is gone or was never reached. "
                "Start the scheduler and connect again."
            )
        with self.explaining_failures():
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
        self, function: Callable[[Any, Any], Any], shared: Any, items: list[Any]
    ) -> Iterator[Any]:
        """function(shared, item) for each item, in order. `shared` travels through Dask."""
        futures: dict[int, Any] = {}

        def result(at: int) -> Any:
            if at not in futures:
                sent = self.send(shared)
                for later in range(at, len(items)):
                    task = Opaque((function, items[later]))
                    futures[later] = self.client.submit(_ridge_task, sent, task, pure=False)
            return futures.pop(at).result()

        for at in range(len(items)):
            yield self.retrying(result, at)

    def compute(self, result: Any, steps: list[Any], label: str) -> tuple[Any, list[Any]]:
        """Futures of delayed objects, once all `steps` are done. The first failure stops them."""
        with self.explaining_failures():
            future, *step_futures = self.client.compute([result, *steps])
            advance(label, 0, len(steps))
            for done, step in enumerate(as_completed(step_futures, loop=self.client.loop), 1):
                if step.status in ("error", "cancelled"):
                    try:
                        step.result()
                    finally:
                        self.client.cancel([future, *step_futures])
                advance(label, done, len(steps))
        return future, step_futures

    def send(self, value: Any) -> Any:
        """A future of Opaque(value). It dies with its worker, so use it inside `retrying`."""
        return self.client.scatter(
            [Opaque(value)], hash=False, timeout=SECONDS_TO_WAIT_FOR_A_WORKER
        )[0]

    def retrying(self, attempt: Callable[..., Result], *arguments: Any) -> Result:
        with self.explaining_failures():
            for _ in range(ATTEMPTS - 1):
                try:
                    return attempt(*arguments)
                except (CancelledError, OSError):
                    if self.client.status != "running":
                        raise
                    logger.info("A worker was lost with data that had been sent to it; resending.")
            return attempt(*arguments)

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise RunError(
                "Dask workers died again and again on one task, most likely for want of memory. "
                "Give each worker more memory, or split the data into smaller parts."
            ) from error
        except (CancelledError, OSError) as error:
            broken = isinstance(error, CancelledError | CommClosedError | TimeoutError)
            if not broken and self.client.status == "running":
                raise
            raise TransientError(
                "The Dask cluster was lost in mid-fit. Check that its scheduler and workers are "
                "running, then try again."
            ) from error


def tree_reduce(merge: Callable[..., Any], level: list[Any]) -> Any:
    """Delayed objects merged a few at a time, in an order that no timing can change."""
    while len(level) > 1:
        starts = range(0, len(level), MERGED_AT_ONCE)
        level = [delayed(merge)(*level[at : at + MERGED_AT_ONCE]) for at in starts]
    return level[0]


def _ridge_task(shared: Opaque, task: Opaque) -> Any:
    function, item = task.value
    return function(shared.value, item)
