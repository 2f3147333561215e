"""The labelled rows that a model is fitted on, and their folds."""

from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.folds import assign_folds
from pretextlab.seeds import sample_rows
from pretextlab.sources.classes import group_codes, label_columns, label_values
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.repeats import input_keys, without_copies
from pretextlab.store.state import State

FOLDS = 5
MAX_CROSS_VALIDATED = 5000


@dataclass(frozen=True)
class Labelled:
    rows: Array
    """Sorted positions among the training rows, (n,)."""
    values: Array
    """Class codes or numbers, (n,)."""
    classes: list[str] | None
    groups: Array | None = None
    copies: int = 0
    """How many more rows repeat one of these, label and all."""

    @classmethod
    def of(cls, dataset: Dataset) -> "Labelled":
        if LABEL not in dataset.schema.names:
            return cls(np.zeros(0, np.int64), np.zeros(0), None, None)
        rows = dataset.labelled_rows("train")
        table = dataset.take("train", rows, label_columns(dataset))
        values, classes = label_values(table[LABEL])
        keys = input_keys(dataset, "train", rows)
        kept, groups = without_copies(keys, values, group_codes(table))
        return cls(rows[kept], values[kept], classes, groups, len(rows) - len(kept))

    def state(self) -> State:
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        return State({"classes": self.classes, "copies": self.copies}, arrays)

    @classmethod
    def from_state(cls, state: State) -> "Labelled":
        return cls(**state.arrays, **state.settings)

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def can_teach(self) -> bool:
        return len(np.unique(self.values)) > 1

    def require_variety(self, title: str) -> None:
        if not len(self.rows):
            raise InputError(
                f"{title} has no labels. Name their column with --label, or let `pretextlab "
                "suggest` choose rows to label."
            )
        if not self.can_teach:
            only = self.classes[0] if self.classes else self.values[0].item()
            raise InputError(
                f"All labels of {title} are {only!r}, and from 1 class there is nothing to learn. "
                "Label rows of another kind."
            )

    def folds(self, seed: int) -> Array:
        """The fold in which each row is held out, or -1 if it never is.

        A class that lies in one fold could not be predicted there, so it is always trained on.
        """
        folds = np.full(len(self.rows), -1)
        if self.groups is not None and len(np.unique(self.groups)) < 2:
            return folds
        folds = assign_folds(self.values, self.n_classes, self.groups, FOLDS, seed)
        if self.classes is None:
            return folds if len(folds) > 2 else np.full(len(folds), -1)
        pairs = np.unique(np.column_stack([self.values, folds]), axis=0)
        return np.where(np.bincount(pairs[:, 0])[self.values] > 1, folds, -1)

    def cross_validated(self, seed: int) -> "tuple[Array, Labelled]":
        """Positions of the labels that weigh the methods, and those labels."""
        kept = sample_rows(len(self.rows), MAX_CROSS_VALIDATED, seed, "cross-validated")
        groups = None if self.groups is None else self.groups[kept]
        return kept, Labelled(self.rows[kept], self.values[kept], self.classes, groups)
