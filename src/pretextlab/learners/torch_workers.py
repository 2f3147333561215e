"""Sends training to a Dask worker that has a GPU, and brings its progress back."""

import pickle
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pretextlab import progress

Result = TypeVar("Result")
RESOURCE = "GPU"


def on_gpu_worker(work: Callable[[], Result], client: Callable[[], Any] | None) -> Result:
    """Run `work` on a worker started with `--resources GPU=1`, or here if there is none."""
    cluster = client() if client else None
    if cluster is None or not has_gpu_worker(cluster):
        return work()
    from distributed import Queue

    events = Queue(f"pretextlab-{uuid.uuid4().hex}", client=cluster)
    future = cluster.submit(_relayed, work, events.name, resources={RESOURCE: 1}, pure=False)
    try:
        finished = False
        while not finished:
            finished = future.done()
            for event in events.get(batch=True):
                progress.emit(pickle.loads(event))
            if not finished:
                _wait_briefly(future)
        result: Result = future.result()
        return result
    finally:
        future.cancel()
        events.close()


def has_gpu_worker(cluster: Any) -> bool:
    workers = cluster.sync(cluster.scheduler.identity)["workers"].values()
    return any(worker["resources"].get(RESOURCE, 0) >= 1 for worker in workers)


def _wait_briefly(future: Any) -> None:
    with suppress(TimeoutError):
        future.exception(timeout=0.25)


def _relayed(work: Callable[[], Result], name: str) -> Result:
    from distributed import Queue, get_client

    events, thread = Queue(name, client=get_client()), threading.get_ident()

    def relay(event: progress.Event) -> None:
        # Listeners are shared by the process, which may run other tasks too.
        if threading.get_ident() == thread:
            events.put(pickle.dumps(event))

    with progress.listening(relay):
        return work()
