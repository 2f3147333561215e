"""The base of encoders that are a short name for a composition of others."""

from collections.abc import Sequence

from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_read
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.store.state import State


class Recipe(Encoder):
    """Has the features of the one encoder that `inputs` composes, and learns nothing itself."""

    def forwarded_inputs(self) -> Sequence[int]:
        return [0]

    def output_width(self, sizes: Sizes) -> Width:
        return sizes.inputs[0]

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        return State()

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        return inputs[0]
