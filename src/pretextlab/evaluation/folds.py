"""Folds and validation rows, in which classes are spread evenly and groups stay whole."""

from functools import lru_cache

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels, strata_of
from pretextlab.seeds import generator

NEVER_HELD_OUT = -1


def assign_folds(
    labels: Array,
    n_classes: int | None,
    groups: Array | None,
    folds: int,
    seed: int,
    repeat: int = 0,
) -> Array:
    """Return the fold of each row, (n,), counted from 0.

    Args:
        labels: (n,) class codes or numbers, or (n, tags).
        n_classes: None for numbers.
        groups: (n,) group codes, if rows come in groups.
        folds: How many. No fold is empty, so few rows or groups give fewer.
        seed: The run's seed.
        repeat: Each value gives another assignment.
    """
    strata = strata_of(labels, n_classes)
    units = np.arange(len(labels)) if groups is None else np.unique_inverse(groups)[1]
    _require_two_groups(units)
    if groups is not None:
        both = np.stack([strata, units], dtype=np.int64)
        return _assign_groups(both.tobytes(), folds, seed, repeat).copy()
    order = generator(seed, "folds", repeat).permutation(len(labels))
    assigned = np.empty(len(order), np.int64)
    assigned[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(order)) % folds
    return assigned


def held_out_share(strata: Array, units: Array, fraction: float, seed: int) -> Array:
    """Return a mask (n,) of about `fraction` of the rows, and neither none nor all of them.

    Args:
        strata: (n,) class codes. The classes come in proportion, and each keeps a row back.
        units: (n,) rows that share a value stay together.
    """
    _, firsts, unit_of, sizes = np.unique_all(units)
    _require_two_groups(unit_of)
    random = generator(seed, "validation rows")
    order = random.permutation(len(firsts))
    order = order[np.argsort(strata[firsts][order], kind="stable")]
    classes = strata[firsts][order]
    counts = np.bincount(classes)
    rank = np.arange(len(order)) - (np.cumsum(counts) - counts)[classes]
    # A class of few rows gives its first one early, so that it is scored, and its last one late.
    turn = np.where(rank == counts[classes] - 1, 1, rank / counts[classes])
    order = order[np.lexsort((random.random(len(order)), turn))]
    taken = 1 + np.argmin(np.abs(np.cumsum(sizes[order])[:-1] - fraction * len(units)))
    return np.isin(unit_of, order[:taken])


def folds_with_known_classes(labels: Labels, folds: int, seed: int) -> Array:
    """Return the fold in which each training row is held out, (n,), or NEVER_HELD_OUT.

    A class that lies in a single fold could not be predicted there, so its rows are always
    trained on. So are all rows, if they are too few or all in one group. A row with a rare tag is
    held out all the same, since it tells of every other tag too.
    """
    never = np.full(len(labels.train), NEVER_HELD_OUT)
    if len(never) < 2 or (labels.groups is not None and len(np.unique(labels.groups)) < 2):
        return never
    assigned = assign_folds(labels.train, labels.n_classes, labels.groups, folds, seed)
    if labels.task != "classes":
        return assigned if len(assigned) > 2 else never
    pairs = np.unique(np.column_stack([labels.train, assigned]), axis=0)
    folds_of_class = np.bincount(pairs[:, 0])
    return np.where(folds_of_class[labels.train] > 1, assigned, never)


def _require_two_groups(codes: Array) -> None:
    if not codes.any():
        raise InputError(
            "All labelled rows are in one group, so none can be held out. "
            "Label rows of other groups, or remove `source.group`."
        )


# Every method asks for the same folds, and this loop is slow where there are many groups.
@lru_cache(maxsize=16)
def _assign_groups(strata_and_groups: bytes, folds: int, seed: int, repeat: int) -> Array:
    strata, groups = np.frombuffer(strata_and_groups, np.int64).reshape(2, -1)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    filled = np.zeros((folds, strata.max() + 1))
    weights = 1 / np.maximum(np.bincount(strata), 1)
    assigned = np.empty(len(strata), np.int64)
    for position, group in enumerate(generator(seed, "folds", repeat).permutation(len(members))):
        own = strata[members[group]]
        # Once each fold has a group: the fold that has the smallest share of this one's classes.
        shares = filled[:, own] @ weights[own]
        fold = position if position < folds else np.lexsort((filled.sum(axis=1), shares))[0]
        np.add.at(filled[fold], own, 1)
        assigned[members[group]] = fold
    return assigned
