"""Fitted parts as a tree that a model's folder can hold."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from pydantic import ValidationError

from pretextlab.encoders.base import Encoder, FittedOnRows, Transform, caching_last_batch
from pretextlab.errors import InputError
from pretextlab.parts.registry import OutsideCodeError, outside_code, resolve
from pretextlab.store.state import State


@dataclass(frozen=True)
class SavedPart:
    """A fitted part, and the parts that it is applied through."""

    part: FittedOnRows
    name: str
    """Of its state's folder, which several parts may share."""
    state: State
    inputs: Sequence["SavedPart"]

    def entry(self) -> dict[str, Any]:
        """Its description in model.json."""
        return {
            "family": self.part.family,
            "settings": self.part.model_dump(mode="json"),
            "state": self.name,
            "inputs": [one.entry() for one in self.inputs],
        }

    def write_states(self, folder: Path) -> None:
        if not (folder / self.name).exists():
            self.state.save(folder / self.name)
        for one in self.inputs:
            one.write_states(folder)

    @classmethod
    def read(cls, folder: Path, entry: Mapping[str, Any], states: dict[str, State]) -> "SavedPart":
        """`states` holds those that have been read already."""
        part, name = resolve(entry["family"], entry["settings"]), entry["state"]
        assert isinstance(part, FittedOnRows)
        if name not in states:
            states[name] = State.load(folder / name)
        inputs = [cls.read(folder, one, states) for one in entry["inputs"]]
        return cls(part, name, states[name], inputs)


class Restored:
    """Encoders that are restored when they are first used, once in each process."""

    def __init__(self, encoders: Sequence[SavedPart]) -> None:
        self._encoders, self._lock, self._transforms = encoders, Lock(), list[Transform]()

    def __reduce__(self) -> Any:
        return Restored, (self._encoders,)

    def transforms(self) -> list[Transform]:
        with self._lock:
            self._transforms = self._transforms or restored_together(self._encoders)
        return self._transforms


def restored_together(encoders: Sequence[SavedPart]) -> list[Transform]:
    """An encoder that feeds several of them encodes each batch once."""
    known: dict[str, Any] = {}

    def restored(saved: SavedPart) -> Any:
        key = json.dumps(saved.entry())
        if key not in known:
            found = saved.part.restore(saved.state, list(map(restored, saved.inputs)))
            known[key] = caching_last_batch(found) if isinstance(saved.part, Encoder) else found
        return known[key]

    return list(map(restored, encoders))


@contextmanager
def guarding_code(*, allowed: bool) -> Iterator[None]:
    """A model may come from a stranger, so the code that it names is imported only on request."""
    try:
        with outside_code(allowed=allowed):
            yield
    except OutsideCodeError as named:
        raise InputError(
            f"This model needs the code of {str(named)!r}, which is no part of pretextlab. If you "
            "trust it, pass allow_code=True or --allow-code, or for MLflow set "
            "PRETEXTLAB_ALLOW_CODE=1."
        ) from None
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"This model's settings do not fit the installed code: {cause}.") from None
