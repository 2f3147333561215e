"""Another head's probabilities, as they would be if all classes were equally common."""

from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import AnyHead, Examples, Head, outputs_of
from pretextlab.heads.forest import ForestHead
from pretextlab.heads.wrapping import WrappingHead
from pretextlab.store.state import State


class RebalancedHead(WrappingHead):
    """Divides the probabilities of another head by each class's share of the labels.

    That is the best decision for balanced accuracy. It helps a forest far more than weights do.
    """

    keeps_rows = True
    takes_numbers: ClassVar[bool] = False
    takes_tags: ClassVar[bool] = False

    kind: Literal["rebalanced"] = "rebalanced"
    of: AnyHead = Field(default_factory=ForestHead)
    """The head, which must see only labelled rows. By default a forest."""

    @model_validator(mode="after")
    def _takes_labelled_features(self) -> Self:
        if not isinstance(self.of, Head) or self.of.sees_unlabelled:
            raise ValueError(f"{self.of.kind} cannot be rebalanced. Use a head such as forest")
        return self

    def fit(self, examples: Examples) -> State:
        state = self._inner.fit(examples)
        sizes = examples.targets().sum(axis=0)
        # A class without a label is never predicted, unless none has one.
        weights = np.where(sizes > 0, 1 / sizes.clip(1), float(not sizes.any()))
        return replace(state, arrays=state.arrays | {"class_weights": weights})

    def predict(self, state: State, features: Matrix) -> Array:
        weights = state.arrays["class_weights"]
        weighted = weights * outputs_of(self._inner, state, features, len(weights))
        return np.asarray(weighted / weighted.sum(axis=1, keepdims=True).clip(1e-300))
