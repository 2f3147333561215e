"""Sends a function to a cluster once, and each of its pieces to the least busy worker."""

import pickle
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from uuid import uuid4

from pretextlab.errors import RunError
from pretextlab.roster import FRESH_SECONDS, RESOURCE


class Parcel:
    """Travels as bytes, which the scheduler need not open, and is unpacked once where it lands."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._lock, self._unpacked = packed, Lock(), list[Any]()

    @classmethod
    def of(cls, content: Any) -> "Parcel":
        from distributed.protocol.pickle import dumps

        return cls(dumps(content))

    def __reduce__(self) -> Any:
        return Parcel, (self._packed,)

    def content(self) -> Any:
        with self._lock:
            self._unpacked = self._unpacked or [pickle.loads(self._packed)]
        return self._unpacked[0]


class Placer:
    """`gpu` keeps to the workers that declare one, if any do."""

    def __init__(self, client: Any, function: Callable[[Any], Any], *, gpu: bool = False) -> None:
        self._client, self._gpu = client, gpu
        self._placed: dict[Any, str] = {}
        self._threads, self._asked = dict[str, int](), float("-inf")
        # Unlike scattered data, what travels with a task outlives a worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        self._function = client.submit(_delivered, Parcel.of(function), pure=False)

    def threads(self) -> dict[str, int]:
        if time.monotonic() > self._asked + FRESH_SECONDS:
            self._threads, self._asked = threads_of(self._client, gpu=self._gpu), time.monotonic()
        return self._threads

    def submit(
        self, task: Callable[[Parcel, Parcel, str], Any], item: Parcel, priority: int = 0
    ) -> Any:
        """The future of `task(function, item, its key)`."""
        # Left to itself, Dask sends every piece to where the function is, and steals them slowly.
        self._placed = {future: at for future, at in self._placed.items() if not future.done()}
        busy, threads, key = Counter(self._placed.values()), self.threads(), f"piece-{uuid4().hex}"
        address = min(threads, key=lambda at: busy[at] / threads[at])
        where = {"key": key, "workers": [address], "allow_other_workers": True}
        future = self._client.submit(task, self._function, item, key, priority=priority, **where)
        self._placed[future] = address
        return future


def threads_of(client: Any, *, gpu: bool = False) -> dict[str, int]:
    """Of each worker, by its address."""
    if not (found := client.sync(client.scheduler.identity, n_workers=-1)["workers"]):
        raise ConnectionError("The scheduler has no worker.")
    with_gpu = {at: one for at, one in found.items() if gpu and RESOURCE in one["resources"]}
    return {at: one["nthreads"] for at, one in (with_gpu or found).items()}


@contextmanager
def explaining_deaths() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise RunError(
            "Dask workers died again and again on one piece of the work, most likely for want of "
            "memory. Give each worker more memory, or fewer threads."
        ) from error


def _delivered(parcel: Parcel) -> Parcel:
    return parcel
