"""The one interface for running work side by side.

Code that has work to share out is given a `Backend` and does not know which kind it is:
`local.LocalBackend` uses this machine's cores, and `cluster.DaskBackend` a cluster's workers.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager
from functools import partial, reduce
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.memory import release_freed_memory
from pretextlab.execution.node import Node
from pretextlab.execution.stopping import check_stops

if TYPE_CHECKING:
    from distributed import Client

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Piece_contra = TypeVar("Piece_contra", contravariant=True)
_QUICK_SECONDS = 0.2
POLL_SECONDS = 0.25
# Sums are grouped by this alone, so that their rounding is the same with any workers.
MOST_PARTIAL_SUMS = 256


class Pool(Protocol[Piece_contra, Result]):
    """Applies one function to the pieces that are submitted, and gives the results in order."""

    def threads(self) -> int: ...

    def submit(self, piece: Piece_contra) -> None: ...

    def poll(self) -> list[Result]:
        """The oldest piece's result, or nothing if it is not ready within POLL_SECONDS."""


class Backend(ABC):
    """A backend does not travel: pickled to a worker, it stands for that machine's cores."""

    is_cluster: ClassVar[bool] = False
    """Whether `run` and `map` may use other processes, so that what they get must pickle."""

    def run(
        self, step: Callable[["Backend"], Result], *, name: str = "work", gpu: bool = False
    ) -> Result:
        """Run one step, and give it the backend for its own pieces.

        On a cluster, `gpu` asks for a worker that declares one, if any does.
        """
        started = time.monotonic()
        try:
            return step(self)
        finally:
            # A quick step has freed little, and the next would only fault those pages in again.
            if time.monotonic() - started > _QUICK_SECONDS:
                release_freed_memory()

    def require_nodes(self, count: int) -> None:
        """Raise InputError unless work on `count` workers at once can be directed from here."""
        raise InputError(
            f"`nodes: {count}` needs a cluster with a worker for each node. Give the address of a "
            "Dask scheduler or `slurm` as the run's cluster (--cluster), or remove `nodes`. On one "
            "machine, use `processes`."
        )

    def gpus_of_a_node(self) -> int:
        """The fewest GPUs that a worker declares, of those that declare any. Else 0."""
        return 0

    def run_on_nodes(
        self, work: Callable[[Node], Result], counts: Sequence[int], gpus: int = 0
    ) -> Result:
        """Run `work` on several workers at once, and return the first one's result.

        If a worker is lost, the work starts again on all. Call `require_nodes` first.

        Args:
            counts: The numbers of workers that can do it, which include 1. It takes the largest,
                and after a loss the largest that is left.
            gpus: How many each worker must have free.
        """
        raise NotImplementedError

    def map(
        self,
        function: Callable[[Piece], Result],
        pieces: Iterable[Piece],
        label: str = "",
        *,
        total: int = 0,
        gpu: bool = False,
        priority: int = 0,
    ) -> Iterator[Result]:
        """Like the built-in `map`, side by side. Two pieces for each thread are held at a time.

        Args:
            function: On a cluster it is sent to each worker once. It may be called again for a
                piece whose worker was lost. Its own progress is not shown.
            label: Names the progress that is reported, in pieces. Without one, none is.
            total: About how many pieces there are, if they have no length.
            gpu: Keep to the workers that declare one, if any do.
            priority: Dask's. A step has 0.
        """
        if isinstance(pieces, Sized) and (total := len(pieces)) == 1:
            yield from map(function, pieces)
            return
        sent = done = 0
        with self._pool(function, gpu, priority) as pool:

            @between_turns()
            def oldest() -> Result:
                nonlocal done
                while not (ready := pool.poll()):
                    _report(label, done, total)
                _report(label, done := done + 1, total)
                return ready[0]

            for sent, piece in enumerate(pieces, 1):
                pool.submit(piece)
                while sent - done > 2 * pool.threads():
                    yield oldest()
            while done < sent:
                yield oldest()
        if total and done != total:
            _report(label, total, total)

    def reduce(
        self,
        function: Callable[[Piece], Result],
        merge: Callable[[Result, Result], Result],
        pieces: Sequence[Piece],
        label: str = "",
    ) -> Result:
        """`reduce(merge, map(function, pieces))`. `merge` may write into its first argument."""
        size = math.ceil(len(pieces) / MOST_PARTIAL_SUMS)
        bundles = [pieces[start : start + size] for start in range(0, len(pieces), size)]
        return reduce(merge, self.map(partial(_reduced, function, merge), bundles, label))

    @abstractmethod
    def local(self) -> "Backend":
        """A backend whose steps and pieces stay in this process."""

    @abstractmethod
    def threads(self) -> int:
        """How many pieces run at once."""

    @abstractmethod
    def memory(self) -> list[float]:
        """The bytes that each worker may take. This process alone is one worker."""

    @abstractmethod
    def dask_client(self) -> AbstractContextManager["Client"]:
        """For Dask's own collections. Without a cluster, one of threads is started."""

    def driver_client(self) -> "Client | None":
        """The client of the run's cluster, if the run has one and this process directs it."""
        return None

    def on_every_worker(self, question: Callable[[], Result]) -> list[Result]:
        """Asks at once, even where all threads are busy. So `question` must be quick."""
        return [question()]

    @abstractmethod
    def _pool(
        self, function: Callable[[Piece], Result], gpu: bool, priority: int
    ) -> AbstractContextManager[Pool[Piece, Result]]:
        """Leaving it cancels the pieces that are not done."""


def as_piece(function: Callable[[Piece], Result], piece: Piece) -> Result:
    """`function(piece)`, whose progress is not shown but lets it be stopped."""
    with progress.muted(), progress.listening(lambda event: check_stops()):
        return function(piece)


def _report(label: str, done: int, total: int) -> None:
    check_stops()
    if label:
        progress.advance(label, done, total)


def _reduced(
    function: Callable[[Piece], Result],
    merge: Callable[[Result, Result], Result],
    pieces: Sequence[Piece],
) -> Result:
    return reduce(merge, map(function, pieces))
