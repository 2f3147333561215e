"""Finds rows with equal inputs, since a copy of a training row is no fair test of a model.

Texts are equal whatever their case and spacing.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing
from pretextlab.sources.columns.vectors import as_matrix
from pretextlab.sources.dataset import DESCRIPTION, LABEL, ColumnKind, Dataset, Split

# A stored mean, leaf or direction is made from at least so many distinct rows.
POOL = 5
# More copies of a row than this are separate cases, such as the reply "thanks", and not one record.
MOST_COPIES = 10

# A column of whole numbers with more values than this is a measurement, and no set of answers.
FEW_VALUES = 20
MAX_JUDGED = 10_000


def input_keys(dataset: Dataset, split: Split, rows: Array) -> Array:
    """A key (n,) for each row at these sorted positions. Copies have one key, in either split."""
    inputs = dataset.info.inputs
    if repeats_by_chance(dataset):
        return np.asarray(2 * rows + (split == "test"), np.uint64)
    found = [hash_inputs(piece, inputs) for piece in dataset.pieces(split, rows, list(inputs))]
    return np.concatenate([np.zeros(0, np.uint64), *found])


def hash_inputs(rows: pa.Table, inputs: Mapping[str, ColumnKind]) -> Array:
    """A 64-bit hash (n,) of each row. Unlike Python's `hash`, it is the same in every process."""
    with importing:
        from pandas.util import hash_array

    total = np.zeros(len(rows), np.uint64)
    for name, kind in inputs.items():
        column = rows[name]
        if kind == "number":
            cells = column.to_numpy() + 0.0  # So that -0.0 is 0.0.
        elif kind == "vector":
            cells = np.fromiter(map(bytes, as_matrix(column) + 0.0), object)
        elif kind == "image":
            cells = column.to_numpy()
        else:
            column = column.fill_null("")
            if kind == "text":
                words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.utf8_lower(column)))
                column = pc.binary_join(words, " ")
            cells = column.cast("binary").to_numpy()
        total = (total ^ hash_array(cells, categorize=False)) * np.uint64(0x9E3779B97F4A7C15)
        total ^= total >> np.uint64(29)
    return total


def repeats_by_chance(dataset: Dataset) -> bool:
    """Whether equal rows are separate cases, as they are among the answers to a few questions.

    New rows will then equal the training rows just as often, so none is a copy. That is so if every
    column has few values, and the labelled rows are equal about as often as independent columns
    would make them, or are all of a few common kinds.
    """
    if not set(dataset.info.inputs.values()) <= {"number", "category"}:
        return False
    written = (dataset.folder / DESCRIPTION).stat().st_mtime_ns
    return LABEL in dataset.schema.names and _repeats_by_chance(dataset.folder, written)


@lru_cache(maxsize=64)
def _repeats_by_chance(folder: Path, written: int) -> bool:
    """Decided once for each dataset. `written` tells it from an earlier one in the same folder."""
    dataset = Dataset(folder)
    inputs = dataset.info.inputs
    first = dataset.labelled_rows("train")[: min(MAX_JUDGED, 2**22 // len(inputs))]
    rows = dataset.take("train", first, list(inputs))
    if not len(rows):
        return False
    chance = 1.0
    for name, kind in inputs.items():
        values, counts = pc.value_counts(rows[name]).flatten()
        if kind == "number" and (len(values) > FEW_VALUES or (np.asarray(values) % 1 > 0).any()):
            return False
        chance *= np.square(np.asarray(counts) / len(rows)).sum()
    counts = np.unique_counts(hash_inputs(rows, inputs))[1]
    equal_pairs, pairs = (counts * (counts - 1)).sum(), len(rows) * (len(rows) - 1)
    return bool(equal_pairs <= 2 * chance * pairs or len(counts) <= min(FEW_VALUES, len(rows) / 10))


def without_copies(keys: Array, labels: Array, groups: Array | None) -> tuple[Array, Array | None]:
    """The positions of the labels that count, and their groups. All are (n,), but tags (n, tags).

    Copies with one label count once. Copies whose labels differ all stay, in one group.
    """
    _, firsts, same = np.unique(keys, return_index=True, return_inverse=True)
    first = firsts[same]
    differs = labels != labels[first]
    disputed = np.isin(first, first[differs.any(axis=1) if differs.ndim == 2 else differs])
    kept = np.flatnonzero(disputed | (first == np.arange(len(keys))))
    if groups is None:
        return kept, first[kept] if disputed.any() else None
    return kept, groups[first[kept]]
