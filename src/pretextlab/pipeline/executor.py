"""Runs the steps of a pipeline: each once, and independent ones side by side.

A pipeline is plain, blocking Python. `Executor.each` gives every branch a thread, and calling the
executor runs one step, here or on a Dask worker, inside whatever the caller wraps steps in.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from pretextlab import progress
from pretextlab.global_generators import between_turns
from pretextlab.late_imports import serial_imports
from pretextlab.memory import Allowance
from pretextlab.parts.base import Part
from pretextlab.pipeline.results import Stored
from pretextlab.pipeline.site import Site
from pretextlab.relay import has_gpu_worker, on_worker
from pretextlab.stopping import StoppedError as StoppedError
from pretextlab.stopping import check_stops, stops
from pretextlab.threads import cores

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_BRANCHES = 32
SECONDS_TO_STOP = 3.0

_method = ContextVar("method", default="")


@dataclass(frozen=True)
class Call(Generic[Result]):
    """One step, ready to run."""

    step: str
    method: str
    """The method that asked for it first, or nothing for a step of the whole run."""
    inputs: Sequence[Stored]
    work: Callable[[], Result]

    @property
    def title(self) -> str:
        return f"{self.step} {self.method}".strip()


class Wrapper(Protocol):
    def __call__(self, call: Call[Result]) -> Result: ...


def plainly(call: Call[Result]) -> Result:
    return call.work()


def current_method() -> str:
    return _method.get()


class Executor:
    """With `workers`, steps run on the site's cluster. Otherwise one runs here for each core."""

    def __init__(self, site: Site, wrapper: Wrapper = plainly, workers: bool = False) -> None:
        self.site, self.wrapper, self.workers = site, wrapper, workers
        self._results: dict[str, Future[Any]] = {}
        self._guard, self._cores = Lock(), Semaphore(cores())
        self._memory, self._needs = Allowance(), dict[str, float]()

    def __call__(
        self,
        step: Callable[Concatenate[Site, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        return self._once(step, (arguments, named), self.workers)

    def here(
        self,
        step: Callable[Concatenate[Site, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """For a step that reads or writes this machine's files."""
        return self._once(step, (arguments, named), False)

    def expect(self, step: str, method: str, size: float) -> None:
        """On this machine, that step will wait until `size` bytes are free of other steps."""
        title = f"{step} {method}"
        self._needs[title] = max(self._needs.get(title, 0), size)

    @contextmanager
    def for_method(self, name: str) -> Iterator[None]:
        token = _method.set(name)
        try:
            yield
        finally:
            _method.reset(token)

    @between_turns()
    def each(self, branch: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`map`, side by side. The first failure stops the other branches, and is raised."""
        items = list(items)
        if len(items) < 2:
            return list(map(branch, items))
        waiting: SimpleQueue[int] = SimpleQueue()
        for position in range(len(items)):
            waiting.put(position)
        results: dict[int, Result] = {}
        errors: list[BaseException] = []
        stop = Event()

        def work() -> None:
            stops.set((*stops.get(), stop))
            try:
                while not stop.is_set():
                    position = waiting.get_nowait()
                    results[position] = branch(items[position])
            except Empty:
                pass
            except BaseException as error:
                errors.append(error)
                stop.set()

        # Daemons, so that Ctrl-C need not wait for a solver.
        count = min(len(items), MOST_BRANCHES)
        with serial_imports():
            contexts = [copy_context() for _ in range(count)]
        threads = [Thread(target=context.run, args=[work], daemon=True) for context in contexts]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException:
            stop.set()
            _wait_briefly(threads)
            raise
        if errors:
            raise errors[0]
        return [results[position] for position in range(len(items))]

    def both(self, first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
        """Two branches, as `each` runs them."""
        found: list[Any] = self.each(lambda branch: branch(), [first, second])
        return found[0], found[1]

    @between_turns()
    def _once(self, step: Callable[..., Result], given: tuple[Any, Any], workers: bool) -> Result:
        key = repr((step.__module__, step.__name__, _described(given)))
        while True:
            check_stops()
            with self._guard:
                is_first = key not in self._results
                future: Future[Result] = self._results.setdefault(key, Future())
            if is_first:
                break
            # The branch that was running it may have been given up, and this one not.
            if not isinstance(future.exception(), StoppedError):
                return future.result()
        try:
            call = self._call(step, *given, workers)
            need = 0 if workers else self._needs.get(call.title, 0)
            with self._memory.taking(need), nullcontext() if workers else self._cores:
                check_stops()
                future.set_result(self.wrapper(call))
        except BaseException as error:
            if isinstance(error, StoppedError):
                del self._results[key]
            future.set_exception(error)
        return future.result()

    def _call(
        self, step: Callable[..., Result], arguments: Any, named: Any, workers: bool
    ) -> Call[Result]:
        given = [*arguments, *named.values()]
        parts = [one for one in given if isinstance(one, Part)]
        name = getattr(parts[0], "step", step.__name__) if parts else step.__name__
        work = partial(step, Site(self.site.store) if workers else self.site, *arguments, **named)
        if workers:
            needs_gpu = any(part.needs_gpu for part in parts)
            work = partial(_on_cluster, self.site, work, needs_gpu, name)

        def stoppable() -> Result:
            with progress.listening(lambda event: check_stops()):
                return work()

        inputs = [one for one in given if isinstance(one, Stored)]
        return Call(name, _method.get(), inputs, stoppable)


def _on_cluster(site: Site, work: Callable[[], Result], needs_gpu: bool, name: str) -> Result:
    """The client is asked for at each try, since the last one may have lost its scheduler."""
    assert site.client
    client = site.client()
    return on_worker(client, work, gpu=needs_gpu and has_gpu_worker(client), name=name)


def _wait_briefly(threads: Sequence[Thread]) -> None:
    deadline = time.monotonic() + SECONDS_TO_STOP
    for thread in filter(Thread.is_alive, threads):
        thread.join(max(deadline - time.monotonic(), 0))


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    return (value.ref.key, value.digest) if isinstance(value, Stored) else value
