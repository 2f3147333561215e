"""The plain pretext, in which one row gives both views."""

from collections.abc import Sequence
from typing import Literal

from pretextlab.encoders.base import Training, Transform, memory_to_read
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.store.state import State


class SameRow(Pairing):
    """X2 comes from the row itself, and `pairs` is ignored."""

    unkeyed = frozenset({"pairs"})

    given: Literal["none"] = "none"

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        return State()

    def restore(self, state: State, inputs: Sequence[Transform]) -> None:
        return None
