"""Work on all the rows of a set of any size, with one block of them in memory for each core."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from pretextlab.arrays import Matrix, stacked
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL

Opened = TypeVar("Opened")
Result = TypeVar("Result")
MOST_SAMPLED_BLOCKS = 16


@dataclass(frozen=True)
class Blocks(Generic[Opened]):
    """The blocks of a set of rows, each of which is opened only while a function works on it.

    Such a function may run on any worker, so it must be one that can be pickled.

    Attributes:
        open: Gives the block of a number, such as a `Training` of that block's rows.
        count: How many blocks there are.
        backend: Where the functions run.
    """

    open: Callable[[int], Opened]
    count: int
    backend: Backend = LOCAL

    @classmethod
    def whole(cls, only: Opened, backend: Backend = LOCAL) -> "Blocks[Opened]":
        """Make a small set, which is already open, into a single block."""
        return cls(lambda _: only, 1, backend)

    def through(self, function: Callable[[Opened], Result]) -> "Blocks[Result]":
        """Return the same blocks, where opening one gives `function(block)`. Nothing runs yet."""
        return Blocks(partial(_applied, function, self.open), self.count, self.backend)

    def map(self, function: Callable[[Opened], Result], label: str) -> Iterator[Result]:
        """Yield `function(block)` for each block in order, and report progress as `label`."""
        return self.backend.map(self.through(function).open, range(self.count), label)

    def merged(
        self,
        function: Callable[[Opened], Result],
        merge: Callable[[Result, Result], Result],
        label: str,
    ) -> Result:
        """Merge `function(block)` of all blocks. `merge` may write into its first argument."""
        return self.backend.reduce(self.through(function).open, merge, range(self.count), label)

    def sample(self, function: Callable[[Opened, int], Matrix], size: int) -> Matrix:
        """Stack at most `size` rows from a few blocks. `function(block, m)` gives m rows of one."""
        count = min(self.count, MOST_SAMPLED_BLOCKS)
        some, share = replace(self, count=count), max(size // count, 1)
        return stacked(list(some.map(lambda block: function(block, share), "Sampling rows")))


def _applied(
    function: Callable[[Opened], Result], opened: Callable[[int], Opened], number: int
) -> Result:
    return function(opened(number))
