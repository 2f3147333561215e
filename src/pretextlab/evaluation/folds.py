"""Folds for cross-validation: classes spread evenly, groups whole, a class of one row kept."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator


def assign_folds(
    labels: Array,
    n_classes: int | None,
    groups: Array | None,
    folds: int,
    seed: int,
    repeat: int = 0,
) -> Array:
    """The fold of each row, from 0. No fold is empty, so few rows or groups give fewer folds.

    `labels` holds (n,) class codes or numbers, and `groups` (n,) codes.
    """
    random = generator(seed, "folds", repeat)
    strata = np.zeros(len(labels), np.int64) if n_classes is None else labels
    units = np.arange(len(labels)) if groups is None else np.unique_inverse(groups)[1]
    if not units.any():
        raise InputError(
            "All labelled rows are in one group, so none can be held out. "
            "Label rows of other groups, or remove `source.group`."
        )
    order = random.permutation(units.max() + 1)
    if groups is None:
        dealt = np.empty(len(order), np.int64)
        dealt[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(order)) % folds
        return dealt
    members = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
    filled = np.zeros((folds, strata.max() + 1))
    weights = 1 / np.maximum(np.bincount(strata), 1)
    assigned = np.empty(len(labels), np.int64)
    for position, unit in enumerate(order):
        own = strata[members[unit]]
        # After one group each, the fold that has the smallest share of this group's classes.
        shares = filled[:, own] @ weights[own]
        fold = position if position < folds else np.lexsort((filled.sum(axis=1), shares))[0]
        np.add.at(filled[fold], own, 1)
        assigned[members[unit]] = fold
    return assigned
