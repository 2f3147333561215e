"""Which of a model's predictions to trust: by class, by pair of classes, and by confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse, special

from pretextlab.arrays import Array

TARGETS = (0.9, 0.95)
# A threshold is given only if the held-out labels make it this likely that its target is met.
ASSURANCE = 0.8
MOST_CONFUSIONS = 10
# A class or tag, as the user gave it.
Name: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class ClassScore:
    """How one class or tag did on the held-out labels."""

    name: Name
    labels: int
    """How many of them it has."""
    recall: float | None
    """The share of its rows that were found. None without any."""
    precision: float | None
    """The share of the rows that it was predicted for that have it. None without any."""


@dataclass(frozen=True)
class Confusion:
    """So many held-out `rows` of the class `label` were `predicted` as another."""

    label: Name
    predicted: Name
    rows: int


@dataclass(frozen=True)
class Threshold:
    """Predictions of at least this `confidence` are right at least `target` of the time."""

    target: float
    confidence: float | None
    """None if the labels cannot show one."""
    share: float | None
    """The share of all rows that reach it."""


@dataclass(frozen=True)
class Reliability:
    """What cross-validation says of single predictions."""

    classes: list[ClassScore]
    confusions: list[Confusion]
    """The most frequent first."""
    thresholds: list[Threshold]

    def renamed(self, names: Mapping[Name, Name]) -> "Reliability":
        return Reliability(
            [replace(one, name=names[one.name]) for one in self.classes],
            [Confusion(names[it.label], names[it.predicted], it.rows) for it in self.confusions],
            self.thresholds,
        )


def class_scores(
    names: Sequence[str], truth: Array, predicted: Array, weights: Array
) -> list[ClassScore]:
    """`truth` and `predicted` are (n, classes) truth values, and `weights` (n,) weigh the rows."""
    hits, given, named = (weights @ one for one in (truth & predicted, truth, predicted))
    return [
        ClassScore(name, int(count), _share(hit, of_labels), _share(hit, of_predictions))
        for name, count, hit, of_labels, of_predictions in zip(
            names, truth.sum(axis=0), hits, given, named, strict=True
        )
    ]


def confusions(names: Sequence[str], truth: Array, predicted: Array) -> list[Confusion]:
    """The pairs of which a row most often lacks the one and wrongly gets the other.

    `truth` and `predicted` are (n, classes) truth values.
    """
    missed, wrong = (
        sparse.csr_array(one, dtype=int) for one in (truth > predicted, predicted > truth)
    )
    pairs = (missed.T @ wrong).tocoo()
    first = np.lexsort((pairs.col, pairs.row, -pairs.data))[:MOST_CONFUSIONS]
    return [
        Confusion(names[pairs.row[at]], names[pairs.col[at]], int(pairs.data[at])) for at in first
    ]


def thresholds(
    confidence: Array, is_right: Array, weights: Array, of_other_rows: Array
) -> list[Threshold]:
    """The lowest confidence that meets each of TARGETS, by a Clopper-Pearson bound.

    Args:
        confidence: (n,) that of each held-out prediction.
        is_right: (n,) whether it was right.
        weights: (n,) restore the classes' shares of all rows.
        of_other_rows: (m,) the model's confidence for a sample of unlabelled rows. m may be 0.
    """
    # Rounded as it is shown, so that the rows above the printed figure are the rows that are meant.
    cuts, level = np.unique(np.floor(1000 * confidence) / 1000, return_inverse=True)
    total, right, squares = (
        np.bincount(level, one)[::-1].cumsum()[::-1]
        for one in (weights, weights * is_right, weights**2)
    )
    # Uneven weights leave fewer effective rows (Kish).
    hits, misses = right * total / squares, (total - right) * total / squares
    least = np.nan_to_num(special.betaincinv(hits, misses.clip(0) + 1, 1 - ASSURANCE))

    def for_target(target: float) -> Threshold:
        if not len(enough := np.flatnonzero(least >= target)):
            return Threshold(target, None, None)
        cut, share = cuts[enough[0]], total[enough[0]] / total[0]
        if len(of_other_rows):
            share = np.mean(of_other_rows >= cut)
        return Threshold(target, float(cut), float(share))

    return [for_target(target) for target in TARGETS]


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
