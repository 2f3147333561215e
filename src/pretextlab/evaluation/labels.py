"""The labelled rows of an experiment."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import sample_rows
from pretextlab.sources.classes import group_codes, label_columns, label_values
from pretextlab.sources.dataset import Dataset, Split
from pretextlab.sources.repeats import input_keys, without_copies
from pretextlab.store.state import State


@dataclass(frozen=True)
class Labels:
    """Sorted row indices of each split, and their class codes or numbers."""

    train_rows: Array
    train: Array
    test_rows: Array
    test: Array
    classes: list[str] | None
    """None when the labels are numbers."""
    groups: Array | None = None
    """The group codes of the scored rows."""

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    @property
    def cross_validated(self) -> bool:
        return not len(self.test)

    @property
    def scored(self) -> Array:
        """The labels that predictions are compared with."""
        return self.train if self.cross_validated else self.test

    @property
    def variance(self) -> float:
        """Of the label as MSE sees it: a number, -1 or +1, or one-hot."""
        if self.classes is None:
            return float(self.train.var())
        shares = np.bincount(self.train) / len(self.train)
        return float(1 - shares @ shares) * (2 if len(self.classes) == 2 else 1)

    def state(self) -> State:
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        return State({"classes": self.classes}, arrays)

    @classmethod
    def from_state(cls, state: State) -> "Labels":
        return cls(**state.arrays, classes=state.settings["classes"])


def select_labels(dataset: Dataset, column: str, max_rows: int, seed: int) -> Labels:
    """Copies of a row count once, and a test row that repeats a training row is not scored."""
    title = dataset.info.title
    train_rows, test_rows = (
        _labelled_rows(dataset, split, column, max_rows, seed) for split in ("train", "test")
    )
    train_keys = input_keys(dataset, "train", train_rows)
    test_keys = input_keys(dataset, "test", test_rows)
    unseen = ~np.isin(test_keys, train_keys)
    test_rows, test_keys = test_rows[unseen], test_keys[unseen]
    columns = label_columns(dataset, column)
    both = [dataset.take("train", train_rows, columns), dataset.take("test", test_rows, columns)]
    labels = pa.concat_tables(both)[column]
    values, classes = label_values(labels)
    train, test = np.split(values, [len(train_rows)])
    trained, train_groups = without_copies(train_keys, train, group_codes(both[0]))
    tested, test_groups = without_copies(test_keys, test, group_codes(both[1]))
    if len(trained) < (2 if len(tested) else 4):
        raise InputError(
            f"{title} has {len(trained)} labelled training rows and {len(tested)} labelled "
            "test rows; at least 2 and 1 are needed, or 4 to cross-validate. Label more rows."
        )
    if (train == train[0]).all():
        raise InputError(
            f"Every labelled training row of {title} has the label {labels[0].as_py()!r}, so "
            "there is nothing to predict. Check the label column."
        )
    groups = test_groups if len(tested) else train_groups
    return Labels(
        train_rows[trained], train[trained], test_rows[tested], test[tested], classes, groups
    )


def _labelled_rows(dataset: Dataset, split: Split, column: str, limit: int, seed: int) -> Array:
    rows = dataset.labelled_rows(split, column)
    return np.asarray(rows[sample_rows(len(rows), limit, seed, f"labelled {split}")])
