"""The part of a classifier that tells rows of no known class."""

from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import Head
from pretextlab.store.state import State


@dataclass(frozen=True)
class Novelty:
    """A head whose scores are a row's closeness to each class, and its fitted `state`."""

    head: Head
    state: State

    def __call__(self, features: Matrix) -> Array:
        """(n, d) features of the model's first member -> (n,), from 0 to 1."""
        return np.asarray(1 - self.head.predict(self.state, features).max(axis=1), np.float64)
