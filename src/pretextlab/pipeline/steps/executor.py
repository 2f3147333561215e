"""Runs the steps of a pipeline: each once, and independent ones side by side.

A pipeline is plain, blocking Python. `Executor.each` gives every branch a thread, and calling the
executor runs one step, here or on a Dask worker, inside whatever the caller wraps steps in.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from threading import Lock, Semaphore
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from pretextlab import progress
from pretextlab.execution.backend import Backend
from pretextlab.execution.branches import in_branches
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.memory import MemoryBudget
from pretextlab.execution.stopping import StoppedError, check_stops
from pretextlab.execution.threads import cores
from pretextlab.parts.base import Part
from pretextlab.pipeline.steps.results import Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.store import Store

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

_method = ContextVar("method", default="")


@dataclass(frozen=True)
class StepCall(Generic[Result]):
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
    def __call__(self, call: StepCall[Result]) -> Result: ...


def plainly(call: StepCall[Result]) -> Result:
    return call.work()


def current_method() -> str:
    return _method.get()


class Executor:
    """Steps run on the workspace's backend. On this machine, one runs for each core."""

    def __init__(self, workspace: Workspace, wrapper: Wrapper = plainly) -> None:
        self.workspace, self.wrapper = workspace, wrapper
        self._results: dict[str, Future[Any]] = {}
        self._guard, self._cores = Lock(), Semaphore(cores())
        self._memory, self._needs = MemoryBudget(), dict[str, float]()

    def __call__(
        self,
        step: Callable[Concatenate[Workspace, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        return self._once(step, (arguments, named), self.workspace.backend)

    def here(
        self,
        step: Callable[Concatenate[Workspace, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """For a step that reads or writes this machine's files."""
        return self._once(step, (arguments, named), self.workspace.backend.local())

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

    def each(self, branch: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`map`, side by side. The first failure stops the other branches, and is raised."""
        return in_branches(branch, items)

    def both(self, first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
        """Two branches, as `each` runs them."""
        found: list[Any] = self.each(lambda branch: branch(), [first, second])
        return found[0], found[1]

    @between_turns()
    def _once(
        self, step: Callable[..., Result], given: tuple[Any, Any], backend: Backend
    ) -> Result:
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
            call = self._call(step, *given, backend)
            need = 0 if backend.is_cluster else self._needs.get(call.title, 0)
            with self._memory.taking(need), nullcontext() if backend.is_cluster else self._cores:
                check_stops()
                future.set_result(self.wrapper(call))
        except BaseException as error:
            if isinstance(error, StoppedError):
                del self._results[key]
            future.set_exception(error)
        return future.result()

    def _call(
        self, step: Callable[..., Result], arguments: Any, named: Any, backend: Backend
    ) -> StepCall[Result]:
        given = [*arguments, *named.values()]
        parts = [one for one in given if isinstance(one, Part)]
        name = getattr(parts[0], "step", step.__name__) if parts else step.__name__
        work = partial(_with_workspace, self.workspace.store, step, arguments, named)
        needs_gpu = any(part.needs_gpu for part in parts)

        def stoppable() -> Result:
            with progress.listening(lambda event: check_stops()):
                return backend.run(work, name=name, gpu=needs_gpu)

        inputs = [one for one in given if isinstance(one, Stored)]
        return StepCall(name, _method.get(), inputs, stoppable)


def _with_workspace(
    store: Store, step: Callable[..., Result], arguments: Any, named: Any, backend: Backend
) -> Result:
    return step(Workspace(store, backend), *arguments, **named)


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    return (value.ref.key, value.digest) if isinstance(value, Stored) else value
