"""The workers that a Dask client has just now, and the wait for one when it has none."""

import logging
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Lock

from distributed import Client

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.execution.backend import POLL_SECONDS
from pretextlab.execution.on_worker import Cancellations
from pretextlab.execution.stopping import StoppedError, check_stops

RESOURCE = "GPU"
SCHEDULER_LOST = (
    "The connection to the Dask scheduler was lost. Check that the scheduler and its workers are "
    "running, then try again."
)
FRESH_SECONDS = 1.0
REMINDER_SECONDS = 60.0
logger = logging.getLogger(__name__)


def minutes_to_wait() -> float:
    text = os.environ.get("PRETEXTLAB_WAIT_MINUTES", "240")
    try:
        return float(text)
    except ValueError:
        raise InputError(f"PRETEXTLAB_WAIT_MINUTES is {text!r}. Set it to a number.") from None


class Workers:
    """Shared by a run's steps, so that they ask the scheduler once and wait as one."""

    def __init__(self) -> None:
        self.had_gpu = False
        """A GPU worker that has left is waited for: the others would take far longer."""
        self.why_none: Callable[[], str] = lambda: "none is connected to the scheduler"
        """May raise, where waiting is of no use."""
        self._lock = Lock()
        self._threads: dict[str, int] = {}
        self._gpus: dict[str, float] = {}
        self._memory: dict[str, float] = {}
        self._asked = self._reminded = float("-inf")
        self._missing_since: dict[bool, float] = {}
        self._trainings: Counter[str] = Counter()
        self._prepared: Client | None = None

    def prepare(self, client: Client) -> None:
        """Gives its workers, and those that join later, what our tasks need."""
        with self._lock:
            if client is not self._prepared:
                client.register_plugin(Cancellations())
                self._prepared = client

    def threads(self, client: Client, *, gpu: bool = False) -> dict[str, int]:
        """Of each worker, by its address. With `gpu`, of those that declare one, if any do."""
        if client.status != "running":
            raise ConnectionError(f"The Dask client is {client.status}.")
        with self._lock:
            if time.monotonic() > self._asked + FRESH_SECONDS:
                self._refresh(client)
            with_gpu = {at: n for at, n in self._threads.items() if gpu and self._gpus[at] >= 1}
            return with_gpu or self._threads

    def memory(self, client: Client) -> list[float]:
        """Each worker's limit in bytes, or 0 if it has none."""
        if not (addresses := self.threads(client)):
            raise ConnectionError("The scheduler has no worker.")
        return [self._memory[at] for at in addresses]

    def _refresh(self, client: Client) -> None:
        # `scheduler_info` is heavier, and hides a lost scheduler. So it only describes newcomers.
        threads = client.nthreads()
        if not threads.keys() <= self._gpus.keys():
            for at, one in client.scheduler_info(n_workers=-1)["workers"].items():
                self._gpus[at] = one["resources"].get(RESOURCE, 0)
                self._memory[at] = one["memory_limit"] or 0
        self._threads = {at: count for at, count in threads.items() if at in self._gpus}
        self._asked = time.monotonic()
        self.had_gpu |= any(count >= 1 for count in self._gpus.values())

    def has_worker(self, client: Client, *, gpu: bool) -> bool:
        """While there is none, this says so now and then, and in the end raises."""
        present = any(self._gpus[at] >= gpu for at in self.threads(client))
        now = time.monotonic()
        with self._lock:
            if present:
                self._missing_since.pop(gpu, None)
                return True
            waited = (now - self._missing_since.setdefault(gpu, now)) / 60
            if remind := now > self._reminded + REMINDER_SECONDS:
                self._reminded = now
        wanted, why, limit = "GPU worker" if gpu else "worker", self.why_none(), minutes_to_wait()
        if waited > limit:
            raise RunError(
                f"No {wanted} came within {limit:g} minutes: {why}. Raise "
                "PRETEXTLAB_WAIT_MINUTES, or repeat the command later: finished steps are kept."
            )
        if remind:
            logger.info("Waiting for a %s (%.0f of %g minutes): %s.", wanted, waited, limit, why)
        return False

    @contextmanager
    def free_gpu(self, client: Client) -> Iterator[str]:
        """Hold a place on a GPU worker, and give its address.

        Dask alone would queue a training behind another, while the GPU next to it stood idle.
        """
        while (address := self._take_gpu(client)) is None:
            check_stops()
            self.has_worker(client, gpu=True)
            time.sleep(POLL_SECONDS)
        try:
            yield address
        finally:
            with self._lock:
                self._trainings[address] -= 1

    def _take_gpu(self, client: Client) -> str | None:
        addresses = self.threads(client)
        with self._lock:
            free = [at for at in addresses if self._gpus[at] - self._trainings[at] >= 1]
            if not free:
                return None
            # At random, so that runs which share a cluster do not all begin at one worker.
            address = random.choice(free)
            self._trainings[address] += 1
            return address


@contextmanager
def noticing_loss(client: Client) -> Iterator[None]:
    """A client that has lost its scheduler raises errors of many kinds. This makes them one."""
    try:
        yield
    except (RunError, StoppedError):
        raise
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise TransientError(SCHEDULER_LOST) from error
