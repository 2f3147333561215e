"""The constant guess."""

from typing import Literal

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import Examples
from pretextlab.heads.shallow import ShallowHead, Targets
from pretextlab.store.state import State


class ConstantHead(ShallowHead):
    """Ignores the features: the most frequent class among the labels, or their mean."""

    keeps_rows = False

    kind: Literal["constant"] = "constant"

    def _fit(self, examples: Examples, targets: Targets) -> State:
        if targets.counts is None:
            return State(arrays={"guess": targets.values.mean(keepdims=True)})
        return State(arrays={"guess": targets.counts / len(targets.values)})

    def _predict(self, state: State, features: Matrix) -> Array:
        return np.tile(state.arrays["guess"], (features.shape[0], 1))
