"""Fitted encoders and views as a tree that a model's folder can hold."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TypedDict

from pydantic import JsonValue, ValidationError

from pretextlab.encoders.base import FOR_A_MODEL, FittedOnRows, Transform
from pretextlab.encoders.restoring import restore_together
from pretextlab.errors import InputError
from pretextlab.parts.kinds import Family, OutsideCodeError, outside_code
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State


class PartEntry(TypedDict):
    """A fitted part as model.json describes it."""

    family: Family
    settings: dict[str, JsonValue]
    state: str
    """The folder of its state."""
    inputs: list["PartEntry"]


@dataclass(frozen=True)
class SavedPart:
    """A fitted part, and the parts that it is applied through."""

    part: FittedOnRows
    name: str
    """The name of its state's folder, which several parts may share."""
    state: State
    inputs: Sequence["SavedPart"]

    def entry(self) -> PartEntry:
        return {
            "family": self.part.family,
            "settings": self.part.model_dump(mode="json", context=FOR_A_MODEL),
            "state": self.name,
            "inputs": [one.entry() for one in self.inputs],
        }

    def tree(self) -> Iterator["SavedPart"]:
        """This part, and all that it is applied through."""
        yield self
        for one in self.inputs:
            yield from one.tree()

    def write_states(self, folder: Path) -> None:
        if not (folder / self.name).exists():
            self.state.save(folder / self.name)
        for one in self.inputs:
            one.write_states(folder)

    @classmethod
    def read(cls, folder: Path, entry: PartEntry, states: dict[str, State]) -> "SavedPart":
        """`states` caches the states by their folder's name, so that each is read once."""
        part, name = resolve(entry["family"], entry["settings"]), entry["state"]
        assert isinstance(part, FittedOnRows)
        if name not in states:
            states[name] = State.load(folder / name)
        inputs = [cls.read(folder, one, states) for one in entry["inputs"]]
        return cls(part, name, states[name], inputs)


class LazyEncoders:
    """Encoders that are restored when they are first used, once in each process."""

    def __init__(self, encoders: Sequence[SavedPart]) -> None:
        self.saved, self._lock, self._transforms = encoders, Lock(), list[Transform]()

    def __reduce__(self) -> tuple[type["LazyEncoders"], tuple[Sequence[SavedPart]]]:
        return LazyEncoders, (self.saved,)

    def transforms(self) -> list[Transform]:
        with self._lock:
            self._transforms = self._transforms or restored_together(self.saved)
        return self._transforms


def restored_together(encoders: Sequence[SavedPart]) -> list[Transform]:
    """Their transforms. An encoder that feeds several of them encodes each batch once."""
    return restore_together(
        encoders,
        lambda saved: json.dumps(saved.entry()),
        lambda saved, inputs: saved.part.restore(saved.state, inputs),
    )


@contextmanager
def guarding_code(*, allowed: bool) -> Iterator[None]:
    """A model may come from a stranger, so the code that it names is imported only on request."""
    try:
        with outside_code(allowed=allowed):
            yield
    except OutsideCodeError as named:
        raise InputError(
            f"This model needs the code of {str(named)!r}, which is no part of pretextlab. If you "
            "trust it, pass allow_code=True or --allow-code, give `saved` the setting "
            "`allow_code: true`, or for MLflow set PRETEXTLAB_ALLOW_CODE=1."
        ) from None
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"This model's settings do not fit the installed code: {cause}.") from None
