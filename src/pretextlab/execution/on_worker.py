"""What a task of ours does on a Dask worker: it notices being cancelled, and frees its thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import Context, copy_context
from functools import partial
from threading import Event

from distributed import Client, WorkerPlugin, get_worker, worker_client

from pretextlab.execution.stopping import stops
from pretextlab.execution.threads import at_most, this_thread


class Cancellations(WorkerPlugin):
    """Dask cannot end a thread. It releases a task once no client wants it, even a killed one."""

    name = "pretextlab-cancellations"
    idempotent = True

    def __init__(self) -> None:
        self.stops: dict[object, Event] = {}

    def transition(self, key: object, start: str, finish: str, **kwargs: object) -> None:
        if finish == "executing":
            self.stops[key] = Event()
        elif finish == "forgotten":
            self.stops.pop(key, None)
        elif stop := self.stops.get(key):
            if finish == "released":
                stop.set()
            elif finish == "waiting":  # It is wanted again.
                stop.clear()


@contextmanager
def as_dask_task(key: str) -> Iterator[None]:
    """Within this, `check_stops` raises once the task `key` is cancelled."""
    worker = get_worker()
    cancellations = worker.plugins[Cancellations.name]
    assert isinstance(cancellations, Cancellations)
    this_thread.waiting = partial(_client_of_this_worker, copy_context())
    token = stops.set((cancellations.stops[key],))
    try:
        # The machine's other cores may be other workers'.
        with at_most(worker.identity()["nthreads"]):
            yield
    finally:
        del this_thread.waiting
        stops.reset(token)


@contextmanager
def _client_of_this_worker(dasks: Context) -> Iterator[Client]:
    """The task gives up its thread meanwhile, so that one worker is enough for its pieces."""
    with ExitStack() as stack:
        # The tasks that take the thread inherit the context, and must not get our listeners.
        yield dasks.copy().run(stack.enter_context, worker_client())
