"""Work that starts in its step, and spills over to the other workers once it proves slow."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from threading import Lock
from typing import Any, Generic, TypeVar

from pretextlab import progress
from pretextlab.relay import on_dask_worker
from pretextlab.spreading import spread

Item = TypeVar("Item")
Result = TypeVar("Result")
SECONDS_IN_PLACE = 2.0
# A task of Dask's costs more than a quick item.
MOST_BUNDLES = 32


def spill(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    label: str,
    in_place: Callable[[Callable[[Item], Result], Sequence[Item]], Iterable[Result]] = map,
) -> list[Result]:
    """`list(in_place(function, items))`. Where an item is done must not change its result."""
    results: list[Result] = []
    deadline = time.monotonic() + SECONDS_IN_PLACE
    for result in in_place(function, items):
        results.append(result)
        progress.advance(label, len(results), len(items))
        if on_dask_worker() and time.monotonic() >= deadline:
            break
    rest: list[Any] = list(items[len(results) :])
    if count := min(len(rest), MOST_BUNDLES):
        # Dealt in turn, since neighbours tend to take equally long.
        bundles = [rest[start::count] for start in range(count)]
        # After the steps that wait: these bundles can fill the end of a run, and a step cannot.
        done = spread(partial(_each, function), bundles, f"{label}, on the workers", priority=-1)
        for start, found in enumerate(done):
            rest[start::count] = found
        progress.advance(label, len(items), len(items))
    return results + rest


def _each(function: Callable[[Item], Result], bundle: list[Item]) -> list[Result]:
    results = []
    for item in bundle:
        results.append(function(item))
        # Lets a piece that is no longer wanted stop.
        progress.advance("", len(results), len(bundle))
    return results


class PerProcess(Generic[Result]):
    """Travels as the way to make a value, and makes it once where it is first called."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make, self._lock, self._made = make, Lock(), list[Result]()

    def __reduce__(self) -> Any:
        return PerProcess, (self._make,)

    def __call__(self) -> Result:
        with self._lock:
            self._made = self._made or [self._make()]
        return self._made[0]
