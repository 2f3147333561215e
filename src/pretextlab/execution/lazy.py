"""Values that are made once in each process that uses them."""

import pickle
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Generic, TypeVar

from pretextlab.execution.imports import importing

Value = TypeVar("Value")


class PerProcess(Generic[Value]):
    """Is pickled as the way to make a value, and makes it once where it is first called."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._lock, self._made = make, Lock(), list[Value]()

    def __reduce__(self) -> tuple[object, ...]:
        return PerProcess, (self._make,)

    def __call__(self) -> Value:
        with self._lock:
            self._made = self._made or [self._make()]
        return self._made[0]


def pickled(value: Value) -> PerProcess[Value]:
    """Travels as bytes, which Dask's scheduler need not open or search for tasks."""
    with importing:
        from distributed.protocol.pickle import dumps

    return PerProcess(partial(_unpickled, dumps(value)))


def _unpickled(packed: bytes) -> Value:  # type: ignore[type-var]
    with importing:
        value: Value = pickle.loads(packed)
    return value
