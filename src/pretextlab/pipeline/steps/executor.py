"""Runs the steps of a pipeline: each once, and independent ones side by side.

A pipeline is plain, blocking Python. `Executor.each` gives every branch a thread, and calling the
executor runs one step, here or on a Dask worker, inside whatever the caller wraps steps in.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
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
Positional = Sequence[object]
Named = Mapping[str, object]

_method = ContextVar("method", default="")
_job = ContextVar("job", default="")


@dataclass(frozen=True)
class StepCall(Generic[Result]):
    """One step, ready to run."""

    step: str
    """The step's name."""
    method: str
    """The method that asked for it first, or nothing for a step of the whole run."""
    inputs: Sequence[Stored]
    """The results of earlier steps among its arguments."""
    work: Callable[[], Result]
    job: str = ""
    """The point of a sweep or the set of a benchmark that asked for it first."""

    @property
    def title(self) -> str:
        return " ".join(filter(None, [self.step, self.method, self.job and f"({self.job})"]))


class Wrapper(Protocol):
    """Runs a step's `work`, for instance as a Prefect task."""

    def __call__(self, call: StepCall[Result]) -> Result: ...


def run_directly(call: StepCall[Result]) -> Result:
    return call.work()


def current_method() -> str:
    """Return the name that the enclosing `Executor.for_method` gave, or an empty string."""
    return _method.get()


class Executor:
    """Runs steps on the workspace's backend. On this machine, one runs at a time for each core.

    A step is a function whose first argument is a `Workspace`: `run(embed, data, labels, encoder)`
    calls `embed(workspace, data, labels, encoder)`. A second call with equal arguments waits for
    the first, and gets its result.
    """

    def __init__(self, workspace: Workspace, wrapper: Wrapper = run_directly) -> None:
        self.workspace, self.wrapper = workspace, wrapper
        self._results: dict[str, Future[Any]] = {}
        self._guard, self._cores = Lock(), Semaphore(cores())
        self._memory, self._needs = MemoryBudget(), dict[tuple[str, str, str], float]()

    def __call__(
        self,
        step: Callable[Concatenate[Workspace, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        return self._once(step, arguments, named, self.workspace.backend)

    def here(
        self,
        step: Callable[Concatenate[Workspace, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        """Run a step in this process, even with a cluster, since it uses this machine's files."""
        return self._once(step, arguments, named, self.workspace.backend.local())

    def expect(self, step: str, method: str, size: float) -> None:
        """Declare that a step needs `size` bytes. On this machine it waits until they are free."""
        key = step, method, _job.get()
        self._needs[key] = max(self._needs.get(key, 0), size)

    def for_method(self, name: str) -> AbstractContextManager[None]:
        """Show and log the steps within under the method `name`."""
        return _named(_method, name)

    def for_job(self, name: str) -> AbstractContextManager[None]:
        """Show the steps within under the point or the set `name`."""
        return _named(_job, name)

    def each(self, branch: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `branch` on all items at once. The first failure stops the others, and is raised."""
        return in_branches(branch, items)

    def both(self, first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
        """Run two branches as `each` does, and return both results."""
        found: list[Any] = self.each(lambda branch: branch(), [first, second])
        return found[0], found[1]

    @between_turns()
    def _once(
        self, step: Callable[..., Result], arguments: Positional, named: Named, backend: Backend
    ) -> Result:
        key = repr((step.__module__, step.__name__, _described((arguments, named))))
        while True:
            check_stops()
            with self._guard:
                is_first = key not in self._results
                future: Future[Result] = self._results.setdefault(key, Future())
            if is_first:
                break
            # If the branch that ran the step was stopped, this one runs it again.
            if not isinstance(future.exception(), StoppedError):
                return future.result()
        try:
            call = self._call(step, arguments, named, backend)
            need = (
                0 if backend.is_cluster else self._needs.get((call.step, call.method, call.job), 0)
            )
            with self._memory.taking(need), nullcontext() if backend.is_cluster else self._cores:
                check_stops()
                with progress.working_on(call.title):
                    result = self.wrapper(call)
                future.set_result(result)
        except BaseException as error:
            if isinstance(error, StoppedError):
                del self._results[key]
            future.set_exception(error)
        return future.result()

    def _call(
        self, step: Callable[..., Result], arguments: Positional, named: Named, backend: Backend
    ) -> StepCall[Result]:
        given = [*arguments, *named.values()]
        parts = [one for one in given if isinstance(one, Part)]
        name = getattr(parts[0], "step", step.__name__) if parts else step.__name__
        work = partial(_with_workspace, self.workspace.store, step, arguments, named)
        needs_gpu = any(part.needs_gpu for part in parts)

        def stoppable() -> Result:
            with progress.listening(lambda event: check_stops()):
                # Such a step only directs workers, and must outlive each of them.
                if any(part.machines > 1 for part in parts):
                    return work(backend)
                return backend.run(work, name=name, gpu=needs_gpu)

        inputs = [one for one in given if isinstance(one, Stored)]
        return StepCall(name, _method.get(), inputs, stoppable, _job.get())


@contextmanager
def _named(variable: ContextVar[str], name: str) -> Iterator[None]:
    token = variable.set(name)
    try:
        yield
    finally:
        variable.reset(token)


def _with_workspace(
    store: Store, step: Callable[..., Result], arguments: Positional, named: Named, backend: Backend
) -> Result:
    return step(Workspace(store, backend), *arguments, **named)


def _described(value: object) -> object:
    """Return `value` with each stored result replaced by its key and digest."""
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    return (value.ref.key, value.digest) if isinstance(value, Stored) else value
