"""The rows that each row may be paired with, of which one is drawn for every epoch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pretextlab.arrays import Array


@dataclass(frozen=True)
class Partners:
    """The rows that each of n rows may be paired with."""

    listed: Array
    """(pairs,): the partners of row 0, then those of row 1, and so on."""
    counts: Array
    """(n,): how many partners each row has."""

    @classmethod
    def of_pairs(cls, left: Array, right: Array, *, rows: int) -> Self:
        """From pairs of row numbers, each (pairs,). A row without a pair is its own partner."""
        alone = np.flatnonzero(np.bincount(left, minlength=rows) == 0)
        small = np.min_scalar_type(-rows)
        left, right = (np.concatenate([side, alone], dtype=small) for side in (left, right))
        return cls(right[np.argsort(left, kind="stable")], np.bincount(left))

    def draw(self, random: np.random.Generator) -> Array:
        """(n,): one random partner for each row."""
        starts = np.cumsum(self.counts) - self.counts
        return np.asarray(self.listed[starts + random.integers(self.counts)], np.int64)
