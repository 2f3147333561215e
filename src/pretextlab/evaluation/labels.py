"""The labelled rows that heads are fitted on and scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.store.state import State

# What a label is: one class, a number, or any number of tags.
Task: TypeAlias = Literal["classes", "numbers", "tags"]


def rarest_tags(tags: Array) -> Array:
    """Return the code (n,) of each row's rarest tag in `tags` (n, tags), or one more for none."""
    by_size = np.argsort(tags.sum(axis=0), kind="stable")
    with_none = np.column_stack([tags[:, by_size], np.ones(len(tags), bool)])
    return np.asarray(np.append(by_size, len(by_size))[with_none.argmax(axis=1)])


def strata_of(labels: Array, n_classes: int | None) -> Array:
    """Return the codes (n,) that a split spreads evenly: the class, the rarest tag, or just 0."""
    if n_classes is None:
        return np.zeros(len(labels), np.int64)
    return rarest_tags(labels) if labels.ndim == 2 else labels.astype(np.int64)


@dataclass(frozen=True)
class Labels:
    """Which rows of a dataset have a label, and those labels: class codes, numbers or tags.

    A class or a tag may have no row, and there may be no rows at all.
    """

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
    def class_sizes(self) -> Array | None:
        """(classes,) how many training rows have each class or tag. None for numbers."""
        if self.classes is None:
            return None
        if self.task == "tags":
            return np.asarray(self.train.sum(axis=0))
        return np.bincount(self.train, minlength=len(self.classes))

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
    def first_label(self) -> str | float | list[str]:
        """The first training row's class name, number or tags, for messages."""
        if self.classes is not None and self.task == "tags":
            return [self.classes[code] for code in np.flatnonzero(self.train[0])]
        return self.classes[self.train[0]] if self.classes else float(self.train[0])

    @property
    def variance(self) -> float:
        """The variance of the target of the MSE: the number, -1 or +1, or the one-hot label.

        For tags it is the mean of theirs.
        """
        if self.classes is None or self.task == "tags":
            return float(self.train.var(axis=0).mean())
        shares = np.bincount(self.train) / len(self.train)
        return float(1 - shares @ shares) * (2 if len(self.classes) == 2 else 1)

    def take(self, positions: Array) -> Self:
        """Return these labels with only the training rows at `positions` among them."""
        groups = self.groups
        if groups is not None and self.cross_validated:
            groups = groups[positions]
        rows, values = self.train_rows[positions], self.train[positions]
        return replace(self, train_rows=rows, train=values, groups=groups)

    def with_classes(self, names: Sequence[str]) -> Self:
        """Return these labels with further classes or tags, which have no row. All stay sorted."""
        if self.classes is None and len(self.train) + len(self.test):
            raise InputError(
                "Class names were given, but the labels are numbers. Leave the names out, or "
                "read the labels as classes with `source.task: classes`."
            )
        classes = sorted({*(self.classes or ()), *names})
        codes = np.array([classes.index(name) for name in self.classes or ()], np.int64)

        def recoded(values: Array) -> Array:
            if values.ndim == 1:
                return np.asarray(codes[values.astype(np.int64)])
            tags = np.zeros((len(values), len(classes)), bool)
            tags[:, codes] = values
            return tags

        return replace(self, train=recoded(self.train), test=recoded(self.test), classes=classes)

    def state(self) -> State:
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        return State({"classes": self.classes, "copies": self.copies}, arrays)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state.arrays, **state.settings)
