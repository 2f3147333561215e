"""A pretext's views as plain features, with nothing learned."""

from collections.abc import Sequence
from typing import Literal

from pretextlab.encoders.base import Role, Training, Transform
from pretextlab.encoders.pretext.views.base import EncoderOnViews, FittedView
from pretextlab.store.state import State


class ViewFeatures(EncoderOnViews):
    """X1, X2 or the whole input, as a view gives them. A method's `use` is short for it."""

    stores_features = False

    kind: Literal["view"] = "view"
    use: Literal["x1", "x2", "whole"] = "x1"
    """Which features."""

    @property
    def default_role(self) -> Role:
        return "control" if self.use == "x2" else "baseline"

    def fit(self, training: Training) -> State:
        return State()

    def restore(self, state: State, inputs: Sequence[FittedView]) -> Transform:
        (view,) = inputs
        if self.use == "x2":
            return lambda rows: view.split(rows)[1]
        return view.visible if self.use == "x1" else view.whole
