"""Pieces of work whose items and results stay with the driver, such as the batches of new data."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from pretextlab import progress
from pretextlab.late_imports import serial_imports
from pretextlab.placing import Parcel, Placer, explaining_deaths, threads_of
from pretextlab.roster import POLL_SECONDS
from pretextlab.spreading import as_piece, spread
from pretextlab.threads import at_most, one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def spread_quietly(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`spread`, for a caller that reports progress in units of its own."""
    results: Any = spread(function, items, "")
    with closing(results):
        while True:
            with progress.muted():
                found = [next(results, results)]
            if found[0] is results:
                return
            yield found.pop()


@dataclass
class _Sent:
    item: Parcel
    future: Any = None


class Dispatcher:
    """`client` gives a Dask client that has a worker, and a new one once its scheduler is back."""

    def __init__(self, client: Callable[[], Any]) -> None:
        self._client = client
        self._placers: dict[tuple[Any, Any], Placer] = {}

    def threads(self) -> dict[str, int]:
        """Of each worker, by its address."""
        return self._asking(threads_of)

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`map`, with a few items held at a time. Each worker unpickles `function` once."""
        pending: deque[_Sent] = deque()
        try:
            for item in items:
                pending.append(_Sent(Parcel.of(item)))
                threads = self._asking(partial(self._send, function, pending))
                while len(pending) > 2 * threads:
                    yield self._oldest(function, pending)
            while pending:
                yield self._oldest(function, pending)
        finally:
            for sent in pending:
                if sent.future is not None:
                    sent.future.release()

    def _asking(self, question: Callable[[Any], Result]) -> Result:
        while True:
            client = self._client()
            with _outliving_a_loss(client):
                return question(client)

    def _send(self, function: Callable[[Any], Any], pending: deque[_Sent], client: Any) -> int:
        """Submit what is new, or went with its scheduler. Returns the workers' threads."""
        if (client, function) not in self._placers:
            self._placers[client, function] = Placer(client, function)
        placer = self._placers[client, function]
        for sent in pending:
            if not sent.future or sent.future.client is not client:
                sent.future = placer.submit(_piece, sent.item)
        return sum(placer.threads().values())

    def _oldest(self, function: Callable[[Any], Result], pending: deque[_Sent]) -> Result:
        outcome: tuple[Result, Exception | None] | None = None
        while outcome is None:
            future = pending[0].future
            with _outliving_a_loss(future.client):
                outcome = future.result(timeout=POLL_SECONDS)
            if outcome is None and self._client() is not future.client:
                self._asking(partial(self._send, function, pending))
        if outcome[1]:
            raise outcome[1]
        pending.popleft()
        return outcome[0]


@contextmanager
def _outliving_a_loss(client: Any) -> Iterator[None]:
    """Ends its block quietly if an answer is late, or the scheduler or last worker is gone."""
    try:
        with explaining_deaths():
            yield
    except Exception as error:
        # A client that has lost its scheduler raises errors of many kinds.
        if client.status == "running" and not isinstance(error, OSError):
            raise


def _piece(function: Parcel, item: Parcel, key: str) -> tuple[Any, Exception | None]:
    """An error is returned, so that the driver can tell it from a fault of the cluster."""
    try:
        with serial_imports(), at_most(1), one_blas_thread():
            return as_piece(function.content(), item.content()), None
    except Exception as error:
        return None, error
