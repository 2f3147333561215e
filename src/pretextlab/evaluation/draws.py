"""Budgets of labels, and the draws of them that every method shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.folds import assign_folds
from pretextlab.evaluation.splits import Split
from pretextlab.seeds import generator

Sampling = Literal["stratified", "random", "permutation"]
DEFAULT_BUDGETS = (10, 25, 50, 100, 250, 500, 1000)
DEFAULT_PER_CLASS = (1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Budget:
    """How many labels one fit may see."""

    n_labels: int
    per_class: int | None = None
    """With it, each class gives this many labels, or all that it has; `n_labels` is their sum."""


@dataclass(frozen=True)
class Draws:
    """Random choices of the labels to fit on, for any budget.

    Each draw predicts every scored row once: by one fit, or by one fit for each fold. Within a
    draw, the labels of a larger budget include those of a smaller one.
    """

    labels: Array
    """(n,) class codes or numbers of the labelled training rows, or their tags (n, tags)."""
    n_classes: int | None
    count: int
    """How many fits each budget gets. Cross-validation rounds it up to a multiple of `folds`."""
    seed: int
    sampling: Sampling = "stratified"
    folds: int | None = None
    """The folds in which the labelled rows are cross-validated. None if there are test rows."""
    groups: Array | None = None
    """(n,) group codes. A group stays in one fold."""
    places: tuple[Array, int] | None = None
    """The rows' positions (n,) among the training rows, and how many those are, copies included."""
    _orders: dict[int, tuple[Array, Array]] = field(default_factory=dict, repr=False, init=False)

    def budgets(self, asked: Sequence[int | str] | None, per_class: bool = False) -> list[Budget]:
        """Return the budgets for `asked`, or the default ones, in rising order.

        `asked` holds numbers and "all". A number above the count of labels becomes that count.
        """
        available = len(self.labels)
        if per_class and not self._of_classes:
            label = "a number" if self.n_classes is None else "a list of tags"
            raise InputError(
                f"evaluation.per_class needs classes, but the label is {label}. Set it to false."
            )
        defaults = DEFAULT_PER_CLASS if per_class else DEFAULT_BUDGETS
        found = {}
        for size in asked or [*defaults, "all"]:
            budget = Budget(available if size == "all" else min(int(size), available))
            if per_class and size not in ("all", 0):
                budget = Budget(int(np.bincount(self.labels).clip(max=int(size)).sum()), int(size))
            # A default that the folds' training rows cannot fill would repeat "all".
            if asked or size == "all" or budget.n_labels < available * self._share_trained_on:
                found[budget.n_labels] = budget
        return [found[n_labels] for n_labels in sorted(found)]

    def of(self, budget: Budget) -> list[list[Split]]:
        """Return the splits of each draw. No label makes only one, and with test rows so do all."""
        everything = np.arange(len(self.labels))
        if self.folds is None:
            count = 1 if budget.n_labels in (0, len(everything)) else self.count
            return [[Split(self._draw(everything, budget, number))] for number in range(count)]
        return [
            [
                Split(
                    self._draw(everything[folds != fold], budget, repeat * self.folds + fold),
                    everything[folds == fold],
                )
                for fold in range(folds.max() + 1)
            ]
            for repeat, folds in enumerate(self._assignments[: None if budget.n_labels else 1])
        ]

    @property
    def _of_classes(self) -> bool:
        return self.n_classes is not None and self.labels.ndim == 1

    @property
    def _share_trained_on(self) -> float:
        return 1 - 1 / self.folds if self.folds else 1.0

    @cached_property
    def _assignments(self) -> list[Array]:
        assert self.folds is not None
        return [
            assign_folds(self.labels, self.n_classes, self.groups, self.folds, self.seed, repeat)
            for repeat in range(-(-self.count // self.folds))
        ]

    def _draw(self, pool: Array, budget: Budget, number: int) -> Array:
        if number not in self._orders:
            self._orders[number] = self._order(pool, number)
        order, rank = self._orders[number]
        taken = order[rank < budget.per_class] if budget.per_class else order[: budget.n_labels]
        return np.sort(taken)

    def _order(self, pool: Array, number: int) -> tuple[Array, Array]:
        """Return `pool` in the order in which budgets take it, and each row's rank in its class."""
        if self.sampling == "permutation":
            rows, count = self.places or (np.arange(len(self.labels)), len(self.labels))
            random = np.random.default_rng(self.seed * self.count + number)
            order = pool[np.argsort(np.argsort(random.permutation(count))[rows[pool]])]
        else:
            random = generator(self.seed, "draw", number)
            order = pool[random.permutation(len(pool))]
        if not self._of_classes:
            return order, np.arange(len(order))
        codes = self.labels[order]
        sizes = np.bincount(codes)
        rank = np.empty(len(codes), np.int64)
        starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        rank[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - starts
        if self.sampling != "stratified":
            return order, rank
        # Classes come in proportion, so a budget of ten sees every one of ten equal classes.
        turns = np.argsort((rank + random.random(len(sizes))[codes]) / sizes[codes], kind="stable")
        return order[turns], rank[turns]
