"""How close a row is to each known class. It finds rows that are of none."""

from typing import ClassVar, Literal

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.heads.base import Examples
from pretextlab.heads.distances import scaled_for
from pretextlab.heads.shallow import ShallowHead, Targets
from pretextlab.store.state import State


class NoveltyHead(ShallowHead):
    """Each class's closeness, from 0 to 1. A row's novelty is 1 minus the highest."""

    takes_numbers: ClassVar[bool] = False

    kind: Literal["novelty"] = "novelty"

    def _fit(self, examples: Examples, targets: Targets) -> State:
        sums = sparse.csr_array(targets.matrix().T) @ scaled_for(examples.features, "cosine")
        return State(arrays={"centres": dense(scaled_for(sums, "cosine"))})

    def _predict(self, state: State, features: Matrix) -> Array:
        return np.asarray(1 + scaled_for(features, "cosine") @ state.arrays["centres"].T) / 2
