"""The constant guess."""

from typing import Literal

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import Examples
from pretextlab.heads.shallow import ShallowHead, Targets
from pretextlab.store.state import State


class ConstantHead(ShallowHead):
    """Ignores the features: the most frequent class, each tag's share, or the labels' mean."""

    keeps_rows = False

    kind: Literal["constant"] = "constant"

    def _fit(self, examples: Examples, targets: Targets) -> State:
        if targets.counts is None:
            return State(arrays={"guess": targets.matrix().mean(axis=0)})
        return State(arrays={"guess": targets.counts / len(targets.values)})

    def _predict(self, state: State, features: Matrix) -> Array:
        return np.tile(state.arrays["guess"], (features.shape[0], 1))
