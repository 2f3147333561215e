"""Counts the test rows that repeat a training row, without holding the training rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.tables.vectors import as_matrix
from pretextlab.spreading import spread_and_merge


def row_hashes(inputs: pa.Table) -> Array:
    """Equal for equal rows, in every process, which Python's `hash` is not."""
    from pandas.util import hash_array

    total = np.zeros(len(inputs), np.uint64)
    for column in inputs.columns:
        if column.type == pa.float64():
            bits = column.to_numpy().view(np.uint64)
        elif column.type == pa.string():
            bits = hash_array(column.fill_null("").cast("binary").to_numpy(), categorize=False)
        else:
            bits = hash_array(np.fromiter(map(bytes, as_matrix(column)), object), categorize=False)
        total = (total ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        total ^= total >> np.uint64(29)
    return total


def count_repeats(tested: Array, trained: Sequence[Path]) -> int:
    """`trained` are .npy files of hashes."""
    if not len(tested):
        return 0
    either: Any = np.logical_or
    return int(spread_and_merge(partial(_among, tested), either, trained, "Finding repeats").sum())


def _among(tested: Array, file: Path) -> Array:
    return np.asarray(pc.is_in(pa.array(tested), pa.array(np.load(file))))
