"""Where the solvers of a problem in memory run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeVar

from pretextlab.execution.local import LOCAL
from pretextlab.execution.memory import machine_memory
from pretextlab.ridge.solvers.auto import Memory

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class SolverWorkers(Protocol):
    @property
    def memory(self) -> Memory: ...

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """Yield function(shared, item) for each item, in order. `shared` may be very large."""


class LocalThreads:
    @property
    def memory(self) -> Memory:
        total = machine_memory()
        return Memory(total, total)

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        return LOCAL.map(partial(function, shared), items)
