"""The plain pretext, in which one row gives both views."""

from collections.abc import Sequence
from typing import Any, Literal

from pretextlab.encoders.base import Training
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.store.state import State


class SameRow(Pairing):
    """X2 comes from the row itself, and `pairs` is ignored."""

    unkeyed = frozenset({"pairs"})

    given: Literal["none"] = "none"

    def fit(self, training: Training) -> State:
        return State()

    def restore(self, state: State, inputs: Sequence[Any]) -> None:
        return None
