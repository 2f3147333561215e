"""A pretext's views as plain features, with nothing learned."""

from collections.abc import Sequence
from typing import Literal

from pretextlab.encoders.base import Role, Training, Transform, memory_to_read
from pretextlab.encoders.pretext.views.base import EncoderOnViews, FittedView
from pretextlab.parts.sizes import MemoryNeed, Sizes, Width
from pretextlab.store.state import State


class ViewFeatures(EncoderOnViews):
    """X1, X2 or the whole input, as a view gives them. A method's `use` is short for it."""

    stores_features = False

    kind: Literal["view"] = "view"
    use: Literal["x1", "x2", "whole"] = "x1"
    """Which of the view's matrices gives the features."""

    @property
    def default_role(self) -> Role:
        return "control" if self.use == "x2" else "baseline"

    def output_width(self, sizes: Sizes) -> Width:
        x1, x2 = sizes.inputs
        if self.use == "whole":
            # The sparse X1 of a text is a bag of all its words, and X2 is no part of the input.
            return x1 if x1.is_sparse else x1 + x2
        return x1 if self.use == "x1" else x2

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        return State()

    def restore(self, state: State, inputs: Sequence[FittedView]) -> Transform:
        (view,) = inputs
        if self.use == "x2":
            return lambda rows: view.split(rows)[1]
        return view.visible if self.use == "x1" else view.whole
