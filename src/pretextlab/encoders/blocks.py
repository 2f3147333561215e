"""Work on all the rows of a set of any size, with one block of them in memory for each core."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from pretextlab.arrays import Matrix, stacked
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL

Opened = TypeVar("Opened")
Result = TypeVar("Result")
MOST_SAMPLED_BLOCKS = 16


@dataclass(frozen=True)
class Blocks(Generic[Opened]):
    """A `function` gets one block, and may run on any worker, so it must be fit to pickle."""

    open: Callable[[int], Opened]
    count: int
    backend: Backend = LOCAL

    @classmethod
    def whole(cls, only: Opened, backend: Backend = LOCAL) -> "Blocks[Opened]":
        return cls(lambda _: only, 1, backend)

    def through(self, function: Callable[[Opened], Result]) -> "Blocks[Result]":
        """The same blocks, each of which opens as `function` of it."""
        return Blocks(partial(_applied, function, self.open), self.count, self.backend)

    def map(self, function: Callable[[Opened], Result], label: str) -> Iterator[Result]:
        return self.backend.map(self.through(function).open, range(self.count), label)

    def merged(
        self,
        function: Callable[[Opened], Result],
        merge: Callable[[Result, Result], Result],
        label: str,
    ) -> Result:
        return self.backend.reduce(self.through(function).open, merge, range(self.count), label)

    def sample(self, function: Callable[[Opened, int], Matrix], size: int) -> Matrix:
        """At most `size` rows, from a `function` that gives so many of one block's."""
        count = min(self.count, MOST_SAMPLED_BLOCKS)
        some, share = replace(self, count=count), max(size // count, 1)
        return stacked(list(some.map(lambda block: function(block, share), "Sampling rows")))


def _applied(function: Callable[[Any], Any], opened: Callable[[int], Any], number: int) -> Any:
    return function(opened(number))
