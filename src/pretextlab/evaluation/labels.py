"""The labelled rows that heads are fitted on and scored on."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from pretextlab.arrays import Array
from pretextlab.store.state import State

# What a label is: one class, a number, or any number of tags.
Task: TypeAlias = Literal["classes", "numbers", "tags"]


@dataclass(frozen=True)
class Labels:
    """Which rows of a dataset have a label, and those labels, as class codes or numbers."""

    train_rows: Array
    """(n,) sorted positions among the dataset's training rows."""
    train: Array
    """(n,) their labels. Tags are (n, tags) truth values."""
    test_rows: Array
    """(m,) sorted positions among its test rows. With none, the training rows are scored."""
    test: Array
    """(m,) their labels."""
    classes: list[str] | None
    """The name of each class code, or of each tag. None when the labels are numbers."""
    groups: Array | None = None
    """The group code of each scored row. A group is never split between fitting and scoring."""
    copies: int = 0
    """How many training rows were left out because they repeat another, label and all."""

    @classmethod
    def without_test_rows(
        cls, values: Array, classes: list[str] | None, groups: Array | None = None
    ) -> Self:
        """Return the labels `values` (n,) of a dataset's first n training rows."""
        rows = np.arange(len(values))
        return cls(rows, values, rows[:0], values[:0], classes, groups)

    @property
    def task(self) -> Task:
        if self.classes is None:
            return "numbers"
        return "tags" if self.train.ndim == 2 else "classes"

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def cross_validated(self) -> bool:
        """Whether there are no test rows, so that the training rows are held out in turn."""
        return not len(self.test)

    @property
    def scored(self) -> Array:
        """The labels that predictions are compared with."""
        return self.train if self.cross_validated else self.test

    @property
    def is_varied(self) -> bool:
        """Whether the training rows have two different labels, so that a head can learn."""
        return bool((self.train != self.train[:1]).any())

    @property
    def first_label(self) -> str | float:
        """The first training row's class name or number, for messages."""
        return self.classes[self.train[0]] if self.classes else float(self.train[0])

    @property
    def variance(self) -> float:
        """The variance of the target of the MSE: the number, -1 or +1, or the one-hot label."""
        if self.classes is None:
            return float(self.train.var())
        shares = np.bincount(self.train) / len(self.train)
        return float(1 - shares @ shares) * (2 if len(self.classes) == 2 else 1)

    def take(self, positions: Array) -> Self:
        """Return these labels with only the training rows at `positions` among them."""
        groups = self.groups
        if groups is not None and self.cross_validated:
            groups = groups[positions]
        rows, values = self.train_rows[positions], self.train[positions]
        return replace(self, train_rows=rows, train=values, groups=groups)

    def state(self) -> State:
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        return State({"classes": self.classes, "copies": self.copies}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state.arrays, **state.settings)
