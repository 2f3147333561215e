"""The step that selects the labelled rows, for runs, fits and advice alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.evaluation.labels import Labels
from pretextlab.pipeline.steps.results import Data, LabelledRows
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import sample_rows
from pretextlab.sources.classes import group_codes, label_columns, label_values
from pretextlab.sources.dataset import LABEL, Dataset, Split
from pretextlab.sources.repeats import input_keys, without_copies
from pretextlab.store.store import Draft, Ref

VERSION = 4


@dataclass(frozen=True)
class KeyedRows:
    """Rows of one split, each with a key that only the copies of its inputs share."""

    positions: Array
    keys: Array

    @classmethod
    def of(cls, dataset: Dataset, split: Split, positions: Array) -> Self:
        return cls(positions, input_keys(dataset, split, positions))

    def without_copies_of(self, others: "KeyedRows") -> "KeyedRows":
        """Return those that repeat none of `others`. A copy of a training row is no fair test."""
        is_new = ~np.isin(self.keys, others.keys)
        return KeyedRows(self.positions[is_new], self.keys[is_new])


def select_labelled_rows(
    workspace: Workspace,
    data: Data,
    column: str = LABEL,
    *,
    with_test_rows: bool = False,
    max_rows: int | None = None,
    seed: int = 0,
    classes: Sequence[str] = (),
) -> LabelledRows:
    """Find the rows that have a label. There may be none.

    Copies of a row count once, and a test row that repeats a training row is left out. The result
    is stored, since finding the copies reads all the labelled rows' inputs.

    Args:
        workspace: Holds the store.
        data: The dataset.
        column: The column of the labels.
        with_test_rows: Whether to select test rows too. Without it, none is opened.
        max_rows: At most this many labelled rows of each split are sampled, by `seed`.
        seed: The run's seed.
        classes: Names that count among the classes, even if no row has them.
    """

    def build(draft: Draft) -> dict[str, JsonValue]:
        dataset = workspace.dataset(data)
        labels = Labels.without_test_rows(np.zeros(0), None)
        if column in dataset.schema.names:
            train = _sample(dataset, "train", column, max_rows, seed)
            test = _sample(dataset, "test", column, max_rows, seed) if with_test_rows else None
            labels = _read_labels(dataset, column, train, test)
        return _save(labels.with_classes(classes) if classes else labels, draft)

    selection = [column, with_test_rows, max_rows, seed, *sorted(set(classes))]
    recipe = {"version": VERSION, "data": data.digest, "selection": selection}
    return _labelled_rows_in(workspace.store.make("labels", recipe, build))


def store_labels(workspace: Workspace, labels: Labels) -> LabelledRows:
    """Store labels that were chosen among those of `select_labelled_rows`, for later steps."""
    state = labels.state()
    arrays = {name: sha256(values.tobytes()).hexdigest() for name, values in state.arrays.items()}
    recipe = {"version": VERSION, "settings": state.settings, "arrays": arrays}
    return _labelled_rows_in(workspace.store.make("labels", recipe, partial(_save, labels)))


def _save(labels: Labels, draft: Draft) -> dict[str, JsonValue]:
    labels.state().save(draft.folder)
    return {"train": len(labels.train), "test": len(labels.test), "classes": labels.n_classes}


def _labelled_rows_in(ref: Ref) -> LabelledRows:
    return LabelledRows(ref, **ref.facts)


def _sample(dataset: Dataset, split: Split, column: str, limit: int | None, seed: int) -> KeyedRows:
    rows = dataset.labelled_rows(split, column)
    if limit is not None:
        rows = rows[sample_rows(len(rows), limit, seed, f"labelled {split}")]
    return KeyedRows.of(dataset, split, rows)


def _read_labels(dataset: Dataset, column: str, train: KeyedRows, test: KeyedRows | None) -> Labels:
    columns = label_columns(dataset, column)
    of_train = dataset.take("train", train.positions, columns)
    if test is None:
        test, of_test = KeyedRows(train.positions[:0], train.keys[:0]), of_train[:0]
    else:
        test = test.without_copies_of(train)
        of_test = dataset.take("test", test.positions, columns)
    # Both splits together, so that a class has one code.
    values, classes = label_values(pa.concat_tables([of_train, of_test])[column])
    train_values, test_values = np.split(values, [len(of_train)])
    trained, train_groups = without_copies(train.keys, train_values, group_codes(of_train))
    tested, test_groups = without_copies(test.keys, test_values, group_codes(of_test))
    return Labels(
        train.positions[trained],
        train_values[trained],
        test.positions[tested],
        test_values[tested],
        classes,
        groups=test_groups if len(tested) else train_groups,
        copies=len(of_train) - len(trained),
    )
