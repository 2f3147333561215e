"""Sends work to a Dask worker, brings its log and progress back, and outlives that worker."""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

from pretextlab import progress
from pretextlab.errors import RunError, TransientError
from pretextlab.late_imports import serial_imports
from pretextlab.placing import Parcel
from pretextlab.roster import POLL_SECONDS, RESOURCE, roster_of
from pretextlab.stopping import StoppedError, check_stops
from pretextlab.threads import at_most

Result = TypeVar("Result")
SHARED_GPU_WORKER = "pretextlab-up"
"""The name of the worker of `up`, whose GPU is also used by runs outside Dask."""
MAX_STARTS = 4
EVENT_SECONDS = 1.0
MAX_SUBMISSIONS = 10
logger = logging.getLogger(__name__)
_own_gpu = ContextVar("own_gpu", default=False)
_dasks_context: ContextVar[Context | None] = ContextVar("dasks_context", default=None)


def on_worker(client: Any, work: Callable[[], Result], *, gpu: bool, name: str = "work") -> Result:
    """With `gpu`, on a worker that declares the resource. A lost scheduler is a TransientError."""
    from distributed import KilledWorker

    history = _History(name)
    while True:
        history.note_submission()
        with (
            noticing_loss(client),
            roster_of(client).free_gpu(client) if gpu else nullcontext() as address,
        ):
            future = _followed(client, work, address, history)
            if future is None:
                continue
            if (failure := future.exception()) is None:
                result: Result = future.result()
                return result
        # Dask gives a task up after four lost workers, even one that only queued on them.
        if not isinstance(failure, KilledWorker):
            raise failure.with_traceback(future.traceback())


def on_every_worker(client: Any, question: Callable[[], Result]) -> list[Result]:
    """At once, even where all threads are busy. So it must be quick."""
    with noticing_loss(client):
        return list(client.run(_answered, question).values())


async def _answered(question: Callable[[], Result]) -> Result:
    with serial_imports():
        return await asyncio.to_thread(question)


def has_gpu_worker(client: Any) -> bool:
    """Whether it has one, or had one that may be replaced."""
    roster = roster_of(client)
    with noticing_loss(client):
        roster.workers(client)
    return roster.had_gpu


def has_own_gpu() -> bool:
    """Whether Dask gave this work a GPU that nothing else uses, so that it needs no lock."""
    return _own_gpu.get()


class _History:
    """Tells work that kills every worker from a training that gets further on each one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._starts = self._submissions = 0
        self._furthest: dict[str, float] = {}

    def note_submission(self) -> None:
        self._submissions += 1
        self._require_hope()

    def hear(self, event: progress.Event | None) -> None:
        """None says that the work has started."""
        if event is None:
            self._starts += 1
            self._require_hope()
            if self._starts > 1:
                logger.info("A worker was lost, so the step %s starts again.", self.name)
        elif isinstance(event, progress.Logged):
            logger.log(event.level, "%s", event.message)
        else:
            if isinstance(event, progress.Advance) and self._is_furthest(event):
                self._starts = self._submissions = 1
            progress.emit(event)

    def _is_furthest(self, event: progress.Advance) -> bool:
        before = self._furthest.get(event.label, -1)
        self._furthest[event.label] = max(before, event.done)
        return event.done > before

    def _require_hope(self) -> None:
        if self._starts > MAX_STARTS or self._submissions > MAX_SUBMISSIONS:
            raise RunError(
                f"The step {self.name} lost its worker again and again without getting further. "
                "Give each worker more memory, or each SLURM job a longer walltime."
            )


def _followed(
    client: Any, work: Callable[[], Any], gpu_worker: str | None, history: _History
) -> Any:
    """The work's future, once it is done. None if the GPU worker has left."""
    from distributed import Queue

    roster, key = roster_of(client), f"{history.name}-{uuid.uuid4().hex}"
    where = {"resources": {RESOURCE: 1}, "workers": [gpu_worker]} if gpu_worker else {}
    with closing(Queue(key, client=client)) as events:
        future = client.submit(_relayed, Parcel.of(work), key, bool(gpu_worker), key=key, **where)
        try:
            finished, heard = False, time.monotonic()
            while not finished:
                check_stops()
                if gpu_worker and gpu_worker not in roster.workers(client):
                    future.release()
                    return None
                roster.has_worker(client, gpu=False)
                with suppress(TimeoutError):
                    future.exception(timeout=POLL_SECONDS)
                if future.cancelled():
                    raise ConnectionError("The scheduler dropped the task.")
                finished = future.done()
                # Each question costs the driver and the scheduler, for every step in hand.
                if finished or time.monotonic() > heard + EVENT_SECONDS:
                    for event in events.get(batch=True):
                        history.hear(pickle.loads(event))
                    heard = time.monotonic()
        except BaseException:
            future.release()
            raise
    return future


@contextmanager
def noticing_loss(client: Any) -> Iterator[None]:
    """A client that has lost its scheduler raises errors of many kinds."""
    try:
        yield
    except (RunError, StoppedError):
        raise
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError):
            raise
        raise TransientError("The connection to the Dask scheduler was lost.") from error


def on_dask_worker() -> bool:
    """Whether this is a step that was sent to a worker."""
    return _dasks_context.get() is not None


@contextmanager
def client_of_this_worker() -> Iterator[Any]:
    """The task gives up its thread meanwhile, so that one worker is enough for its subtasks."""
    from distributed import worker_client

    # The tasks that take the thread inherit this context, and must not get the step's listeners.
    context = (_dasks_context.get() or copy_context()).copy()
    with ExitStack() as stack:
        yield context.run(stack.enter_context, worker_client())


@contextmanager
def without_other_workers() -> Iterator[None]:
    """Pieces that are spread within keep to this machine."""
    token = _dasks_context.set(None)
    try:
        yield
    finally:
        _dasks_context.reset(token)


@contextmanager
def working(key: str) -> Iterator[Callable[[], None]]:
    """Around the Dask task `key`. Yields a check that raises once the task is no longer wanted."""
    from distributed import get_worker

    state = get_worker().state

    def check_wanted() -> None:
        # Dask cannot end a thread. It marks the task once no client wants it, even a killed one.
        if state.tasks[key].state == "cancelled":
            raise StoppedError("The step was given up.")

    token = _dasks_context.set(copy_context())
    try:
        # The machine's other cores may be other workers'.
        with serial_imports(), at_most(state.nthreads):
            yield check_wanted
    finally:
        _dasks_context.reset(token)


def _relayed(work: Parcel, key: str, gpu: bool) -> Any:
    from distributed import Queue, get_client, get_worker

    sent: dict[str, float] = {}

    def forward(event: progress.Event | None) -> None:
        check_wanted()
        if isinstance(event, progress.Advance) and not 0 < event.total <= event.done:
            if time.monotonic() < sent.get(event.label, 0) + EVENT_SECONDS:
                return
            sent[event.label] = time.monotonic()
        events.put(pickle.dumps(event))

    progress.emit_the_log()
    with (
        working(key) as check_wanted,
        closing(Queue(key, client=get_client())) as events,
        progress.listening(forward),
    ):
        token = _own_gpu.set(gpu and get_worker().name != SHARED_GPU_WORKER)
        try:
            forward(None)
            return work.content()()
        finally:
            _own_gpu.reset(token)
