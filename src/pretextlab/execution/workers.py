"""The workers that a Dask client has just now, and the wait for one when it has none."""

import logging
import os
import random
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import zip_longest
from threading import Event, RLock

from distributed import Client, Future

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.execution.backend import POLL_SECONDS, Result
from pretextlab.execution.on_worker import Cancellations
from pretextlab.execution.stopping import StoppedError, check_stops

RESOURCE = "GPU"
SCHEDULER_LOST = (
    "The connection to the Dask scheduler was lost. Check that the scheduler and its workers are "
    "running, then try again."
)
FRESH_SECONDS = 1.0
REMINDER_SECONDS = 60.0
# Between two looks at the cluster, while long work is waited for.
LONGEST_PAUSE_SECONDS = 10.0
logger = logging.getLogger(__name__)


def minutes_to_wait() -> float:
    return _number("PRETEXTLAB_WAIT_MINUTES", "240")


def node_seconds() -> float:
    """How long a node of a training may be silent, and how long its replacement is waited for."""
    return _number("PRETEXTLAB_NODE_SECONDS", "60")


def _number(variable: str, default: str) -> float:
    text = os.environ.get(variable, default)
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{variable} is {text!r}. Set it to a number.") from None


class Workers:
    """Shared by a run's steps, so that they ask the scheduler once and wait as one."""

    def __init__(self) -> None:
        self.had_gpu = False
        """A GPU worker that has left is waited for: the others would take far longer."""
        self.why_none: Callable[[], str] = lambda: "none is connected to the scheduler"
        """May raise, where waiting is of no use."""
        self.requested: int | None = None
        """How many workers the run has asked SLURM for."""
        self._lock = RLock()
        self._threads: dict[str, int] = {}
        self._gpus: dict[str, float] = {}
        self._memory: dict[str, float] = {}
        self._asked = self._reminded = float("-inf")
        self._missing_since: dict[str, float] = {}
        self._fullest: list[float] = []  # the GPUs of each worker, at its best, most first
        self._taken: Counter[tuple[str, bool]] = Counter()  # by address, and whether of its GPUs
        self._prepared: Client | None = None

    def prepare(self, client: Client) -> None:
        """Gives its workers, and those that join later, what our tasks need."""
        # A model travels with its task on purpose.
        warnings.filterwarnings("ignore", "Sending large graph")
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
        now = sorted((self._gpus[at] for at in self._threads), reverse=True)
        self._fullest = [max(pair) for pair in zip_longest(now, self._fullest, fillvalue=0)]

    def most_seen(self, gpus: int) -> int:
        """The most workers with at least `gpus` GPUs that were there at one time."""
        return sum(count >= gpus for count in self._fullest)

    def fewest_gpus(self) -> int:
        """The fewest GPUs that a worker declares, of those that declare any. Else 0."""
        return int(min((count for count in self._fullest if count >= 1), default=0))

    def has_worker(self, client: Client, *, gpu: bool) -> bool:
        """While there is none, this says so now and then, and in the end raises."""
        present = any(self._gpus[at] >= gpu for at in self.threads(client))
        self.note_wait("GPU worker" if gpu else "worker", present)
        return present

    def note_wait(self, wanted: str, is_over: bool) -> None:
        """Say now and then what is waited for, and raise once that has taken too long."""
        now = time.monotonic()
        with self._lock:
            if is_over:
                self._missing_since.pop(wanted, None)
                return
            waited = (now - self._missing_since.setdefault(wanted, now)) / 60
            if remind := now > self._reminded + REMINDER_SECONDS:
                self._reminded = now
        why, limit = self.why_none(), minutes_to_wait()
        if waited > limit:
            raise RunError(
                f"No {wanted} came within {limit:g} minutes: {why}. Raise "
                "PRETEXTLAB_WAIT_MINUTES, or repeat the command later: finished steps are kept."
            )
        if remind:
            logger.info("Waiting for a %s (%.0f of %g minutes): %s.", wanted, waited, limit, why)

    @contextmanager
    def free_gpu(self, client: Client) -> Iterator[str]:
        """Hold a place on a GPU worker, and give its address.

        Dask alone would queue a training behind another, while the GPU next to it stood idle.
        """
        while True:
            with self.reserving(client, 1, lambda places: [*filter(places.get, places)][:1]) as at:
                if at:
                    yield at[0]
                    return
            check_stops()
            self.has_worker(client, gpu=True)
            time.sleep(POLL_SECONDS)

    def places(self, client: Client, gpus: int) -> dict[str, bool]:
        """The workers with at least `gpus` GPUs, and whether this run leaves so many free.

        With 0 these are all workers, each with one place for a training on its cores.
        """
        addresses = [at for at in self.threads(client) if self._gpus[at] >= gpus]
        # At random, so that runs which share a cluster do not all begin at one worker.
        return {
            at: self._taken[at, gpus > 0] + (gpus or 1) <= (self._gpus[at] if gpus else 1)
            for at in random.sample(addresses, len(addresses))
        }

    @contextmanager
    def reserving(
        self, client: Client, gpus: int, choose: Callable[[dict[str, bool]], list[str]]
    ) -> Iterator[list[str]]:
        """Hold `gpus` GPUs on each worker that `choose` picks from `places`, all at once."""
        with self._lock:
            chosen = choose(self.places(client, gpus))
            taken = {(at, gpus > 0): gpus or 1 for at in chosen}
            self._taken.update(taken)
        try:
            yield chosen
        finally:
            with self._lock:
                self._taken.subtract(taken)


def when_done(future: "Future[Result]") -> Event:
    """An event to wait on. Each wait on the future itself wakes the client's event loop."""
    done = Event()
    future.add_done_callback(lambda _: done.set())
    return done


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
