"""The labelled rows of an experiment, and the draws from them that every method shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator
from pretextlab.sources.dataset import Dataset, Split
from pretextlab.state import State

DEFAULT_BUDGETS = (10, 25, 50, 100, 250, 500, 1000)


@dataclass(frozen=True)
class Labels:
    """Sorted row indices of each split, and their class codes or numbers."""

    train_rows: Array
    train: Array
    test_rows: Array
    test: Array
    classes: list[str] | None
    """None when the labels are numbers."""

    def state(self) -> State:
        arrays = {key: value for key, value in vars(self).items() if key != "classes"}
        return State("labels", {"classes": self.classes}, arrays)

    @classmethod
    def from_state(cls, state: State) -> "Labels":
        return cls(**state.arrays, classes=state.settings["classes"])

    def targets(self, values: Array) -> Array:
        """What a probe regresses on, (n, outputs): a number, -1 or +1, or one-hot."""
        if self.classes is None:
            return values[:, None].astype(np.float64)
        if len(self.classes) == 2:
            return 2.0 * values[:, None] - 1.0
        return np.equal.outer(values, np.arange(len(self.classes))).astype(np.float64)


def class_codes(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Each row's position in the sorted class names, -1 where it has none, and those names."""
    names = pc.unique(column.drop_null()).sort()
    codes = pc.index_in(column, value_set=names).fill_null(-1).to_numpy()
    return codes, [str(name) for name in names.to_pylist()]


def sample_rows(count: int, limit: int, seed: int, purpose: str) -> Array:
    """All of range(count), or `limit` of them at random, sorted."""
    if count <= limit:
        return np.arange(count)
    return np.sort(generator(seed, purpose).choice(count, limit, replace=False))


def select_labels(dataset: Dataset, column: str, max_rows: int, seed: int) -> Labels:
    title = dataset.info.title
    train_rows, test_rows = (
        _labelled_rows(dataset, split, column, max_rows, seed) for split in ("train", "test")
    )
    if len(train_rows) < 2 or not len(test_rows):
        raise InputError(
            f"{title} has {len(train_rows)} labelled training rows and {len(test_rows)} labelled "
            "test rows; at least 2 and 1 are needed. Label more rows, or change the split."
        )
    both = [dataset.take("train", train_rows, [column]), dataset.take("test", test_rows, [column])]
    labels = pa.concat_tables(both)[column]
    values, classes = (
        (labels.to_numpy(), None) if pa.types.is_floating(labels.type) else class_codes(labels)
    )
    train, test = np.split(values, [len(train_rows)])
    if (train == train[0]).all():
        raise InputError(
            f"Every labelled training row of {title} has the label {labels[0].as_py()!r}, so "
            "there is nothing to predict. Check the label column."
        )
    return Labels(train_rows, train, test_rows, test, classes)


def _labelled_rows(dataset: Dataset, split: Split, column: str, limit: int, seed: int) -> Array:
    present = [batch[column].is_valid().to_numpy() for batch in dataset.batches(split, [column])]
    rows = np.flatnonzero(np.concatenate([np.zeros(0, bool), *present]))
    return np.asarray(rows[sample_rows(len(rows), limit, seed, f"labelled {split}")])


def resolve_budgets(budgets: Sequence[int | str] | None, available: int) -> list[int]:
    if budgets is None:
        return [*(budget for budget in DEFAULT_BUDGETS if budget < available), available]
    counts = sorted({available if budget == "all" else int(budget) for budget in budgets})
    if counts[-1] > available:
        raise InputError(
            f"evaluation.budgets asks for {counts[-1]} labels, but there are {available} labelled "
            "training rows. Lower that budget, or write all."
        )
    return counts


def draw(labels: Labels, budget: int, number: int, seed: int) -> Array:
    """Sorted positions in `labels.train` of one draw. A larger budget extends a smaller one.

    Classes are drawn in proportion, so a budget of ten sees every one of ten equal classes.
    """
    random = generator(seed, "draw", number)
    order = random.permutation(len(labels.train))
    if labels.classes is not None:
        codes = labels.train[order]
        sizes = np.bincount(codes)
        by_class = np.argsort(codes, kind="stable")
        rank = np.empty(len(codes))
        rank[by_class] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        place = (rank + random.random(len(sizes))[codes]) / sizes[codes]
        order = order[np.argsort(place, kind="stable")]
    return np.sort(order[:budget])


def draws_of(labels: Labels, budget: int, draws: int, seed: int) -> list[Array]:
    """The draws of one budget. Of all the labels there is only one."""
    count = 1 if budget == len(labels.train) else draws
    return [draw(labels, budget, number, seed) for number in range(count)]
