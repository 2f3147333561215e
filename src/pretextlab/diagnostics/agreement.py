"""Estimates how often the two rows of a pair share a class, from the few labelled rows."""

from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array

UNLABELLED = -1
MIN_PAIRS = 20


@dataclass(frozen=True)
class Agreement:
    """How well pairs keep to one class. The shares by class are None with too few labels."""

    same_row: float
    """The share of pairs whose partner is the row itself."""
    same_class: float | None = None
    """The share of the other pairs that lie within one class, and 1 if there is no other."""
    same_class_by_chance: float | None = None
    """What that would be with partners taken at random."""
    labelled_pairs: int = 0
    """The distinct pairs of two labelled rows on which `same_class` rests."""


def agreement(left: Array, right: Array, classes: Array | None) -> Agreement:
    """Measure the pairs of rows `left` and `right` (pairs,). `classes` (n,) may be UNLABELLED.

    Pairs of a row with itself are counted apart. They need only one label where the others need
    two, so they would push the share towards 1 as labels get fewer.
    """
    same_row = float(np.mean(left == right))
    if classes is None:
        return Agreement(same_row)
    sizes = np.bincount(classes[classes != UNLABELLED])
    by_chance = float((sizes * (sizes - 1)).sum() / max(sizes.sum() * (sizes.sum() - 1), 1))
    if same_row == 1:
        return Agreement(same_row, 1.0, by_chance)
    known = (left != right) & (classes[left] != UNLABELLED) & (classes[right] != UNLABELLED)
    left, right = left[known], right[known]
    ends = np.minimum(left, right).astype(np.int64), np.maximum(left, right)
    distinct = len(np.unique(ends[0] * len(classes) + ends[1]))
    if distinct < MIN_PAIRS:
        return Agreement(same_row, labelled_pairs=distinct)
    same_class = np.mean(classes[left] == classes[right])
    return Agreement(same_row, float(same_class), by_chance, distinct)
