"""Turns a dataset's columns of classes, labels and groups into integer codes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.evaluation.labels import Task
from pretextlab.sources.dataset import GROUP, LABEL, Dataset, Split


def class_codes(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Each row's position in the sorted class names, -1 where it has none, and those names."""
    names = pc.unique(column.drop_null()).sort()
    codes = pc.index_in(column, value_set=names).fill_null(-1).to_numpy()
    return codes, [str(name) for name in names.to_pylist()]


def classes_in(dataset: Dataset) -> list[str]:
    """The sorted classes of the labels in both splits, if there are any."""
    splits: tuple[Split, ...] = ("train", "test") if LABEL in dataset.schema.names else ()
    batches = (rows for split in splits for rows in dataset.batches(split, [LABEL]))
    return sorted({name for rows in batches for name in class_codes(rows[LABEL])[1]})


def tag_matrix(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Which rows have which tags (n, tags), and the sorted tags. A row without a label has none."""
    codes, names = class_codes(pc.list_flatten(column))
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    matrix = np.zeros((len(column), len(names)), bool)
    matrix[np.repeat(np.arange(len(column)), lengths), codes] = True
    return matrix, names


def commonest_tags(column: pa.ChunkedArray, count: int) -> Array:
    """Which rows have each of the `count` most frequent tags (n, count), or of all if fewer."""
    codes, names = class_codes(pc.list_flatten(column))
    rows = np.repeat(np.arange(len(column)), pc.list_value_length(column).fill_null(0))
    matrix = np.zeros((len(column), min(count, len(names))), bool)
    for place, code in enumerate(np.argsort(-np.bincount(codes), kind="stable")[:count]):
        matrix[rows[codes == code], place] = True
    return matrix


def task_of(stored: pa.DataType) -> Task:
    """The task of a dataset's label column, which holds strings, numbers or lists of strings."""
    if pa.types.is_list(stored):
        return "tags"
    return "numbers" if pa.types.is_floating(stored) else "classes"


def label_values(column: pa.ChunkedArray) -> tuple[Array, list[str] | None]:
    """The labels as `class_codes` or `tag_matrix` gives them, or as numbers (n,) with None."""
    task = task_of(column.type)
    if task == "numbers":
        return column.to_numpy(), None
    return tag_matrix(column) if task == "tags" else class_codes(column)


def label_columns(dataset: Dataset, label: str = LABEL) -> list[str]:
    """The names of the label's column, and of the groups' if there is one."""
    return [label, GROUP] if GROUP in dataset.schema.names else [label]


def group_codes(rows: pa.Table) -> Array | None:
    """A code (n,) for each row's group, or None without groups. A row that has none is its own."""
    if GROUP not in rows.column_names:
        return None
    codes, names = class_codes(rows[GROUP])
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)
