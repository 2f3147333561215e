"""The backend of this machine: steps are function calls, and pieces run in threads."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial
from threading import current_thread
from typing import TYPE_CHECKING, Generic

from pretextlab.execution.backend import POLL_SECONDS, Backend, Piece, Pool, Result, as_piece
from pretextlab.execution.imports import importing
from pretextlab.execution.memory import machine_memory
from pretextlab.execution.threads import cores, one_blas_thread

if TYPE_CHECKING:
    from distributed import Client

_THREAD_NAME = "pretextlab-piece"


class LocalBackend(Backend):
    """`client` gives a Dask client for the work that is written for Dask, such as ridge."""

    def __init__(self, client: Callable[[], "Client"] | None = None) -> None:
        self._client = client

    def __reduce__(self) -> tuple[type[Backend], tuple[()]]:
        return LocalBackend, ()

    def local(self) -> Backend:
        return self

    def threads(self) -> int:
        return cores()

    def memory(self) -> list[float]:
        return [machine_memory()]

    def driver_client(self) -> "Client | None":
        return self._client() if self._client else None

    @contextmanager
    def dask_client(self) -> Iterator["Client"]:
        if self._client:
            yield self._client()
            return
        with importing:
            from distributed import Client

            from pretextlab.execution.local_cluster import local_cluster
        with local_cluster() as cluster, Client(cluster, set_as_default=False) as client:
            yield client

    @contextmanager
    def _pool(
        self, function: Callable[[Piece], Result], gpu: bool, priority: int
    ) -> Iterator[Pool[Piece, Result]]:
        pool = _ThreadPool(function)
        try:
            with one_blas_thread():
                yield pool
        finally:
            pool.cancel()


LOCAL = LocalBackend()
"""For work that never leaves its process, such as the rows of one batch."""


class _ThreadPool(Generic[Piece, Result]):
    def __init__(self, function: Callable[[Piece], Result]) -> None:
        self._function, self._threads = function, cores()
        self._pending: deque[tuple[Future[Result], Callable[[], Result]]] = deque()

    def threads(self) -> int:
        return self._threads

    def submit(self, piece: Piece) -> None:
        work = partial(copy_context().run, as_piece, self._function, piece)
        self._pending.append((_shared_threads(self._threads).submit(work), work))

    def poll(self) -> list[Result]:
        future, work = self._pending[0]
        # A piece does its own pieces while no other thread is free, or all would wait for ever.
        if current_thread().name.startswith(_THREAD_NAME) and future.cancel():
            self._pending.popleft()
            return [work()]
        if not wait([future], POLL_SECONDS).done:
            return []
        self._pending.popleft()
        return [future.result()]

    def cancel(self) -> None:
        for future, _ in self._pending:
            future.cancel()


@cache
def _shared_threads(count: int) -> ThreadPoolExecutor:
    """Shared, so that steps which run side by side hold one piece a core between them."""
    return ThreadPoolExecutor(count, thread_name_prefix=_THREAD_NAME)
