"""The workers that a Dask client has just now, and the wait for one when it has none."""

import logging
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from pretextlab.errors import InputError, RunError
from pretextlab.stopping import check_stops

RESOURCE = "GPU"
POLL_SECONDS = 0.25
FRESH_SECONDS = 1.0
REMINDER_SECONDS = 60.0
logger = logging.getLogger(__name__)


def minutes_to_wait() -> float:
    text = os.environ.get("PRETEXTLAB_WAIT_MINUTES", "240")
    try:
        return float(text)
    except ValueError:
        raise InputError(f"PRETEXTLAB_WAIT_MINUTES is {text!r}. Set it to a number.") from None


class Roster:
    """Shared by a run's steps, so that they ask the scheduler once and wait as one."""

    def __init__(self) -> None:
        self.had_gpu = False
        """A GPU worker that has left is waited for: the others would take far longer."""
        self.why_none: Callable[[], str] = lambda: "none is connected to the scheduler"
        """May raise, where waiting is of no use."""
        self._lock = Lock()
        self._gpus: dict[str, float] = {}
        self._asked = self._reminded = float("-inf")
        self._missing_since: dict[bool, float] = {}
        self._trainings: Counter[str] = Counter()

    def workers(self, client: Any) -> dict[str, float]:
        """The address of each, and how many GPUs it declares."""
        if client.status != "running":
            raise ConnectionError(f"The Dask client is {client.status}.")
        with self._lock:
            if time.monotonic() > self._asked + FRESH_SECONDS:
                found = client.sync(client.scheduler.identity, n_workers=-1)["workers"]
                self._gpus = {at: one["resources"].get(RESOURCE, 0) for at, one in found.items()}
                self._asked = time.monotonic()
                self.had_gpu |= any(count >= 1 for count in self._gpus.values())
            return self._gpus

    def has_worker(self, client: Any, *, gpu: bool) -> bool:
        """While there is none, this says so now and then, and in the end raises."""
        present = any(count >= gpu for count in self.workers(client).values())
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
    def free_gpu(self, client: Any) -> Iterator[str]:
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

    def _take_gpu(self, client: Any) -> str | None:
        workers = self.workers(client)
        with self._lock:
            free = [at for at, count in workers.items() if count - self._trainings[at] >= 1]
            if not free:
                return None
            # At random, so that runs which share a cluster do not all begin at one worker.
            address = random.choice(free)
            self._trainings[address] += 1
            return address


rosters: WeakKeyDictionary[Any, Roster] = WeakKeyDictionary()


def roster_of(client: Any) -> Roster:
    return rosters.setdefault(client, Roster())
