"""A large set's training rows, dealt at random into blocks that each fit in memory."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.sources.dataset import ROW_GROUP, Dataset, Split

BLOCK_ROWS = 25_000
# Past this many blocks, rows are dealt a row group at a time, so that a block reads only its own.
MOST_MIXED_BLOCKS = 8


def count_blocks(dataset: Dataset) -> int:
    """A set of up to two blocks' rows is held whole."""
    count = dataset.count("train")
    return 1 if count <= 2 * BLOCK_ROWS else math.ceil(count / BLOCK_ROWS)


def rows_of_block(n_rows: int, n_blocks: int, number: int, seed: int) -> Array:
    """Sorted. A block is a sample of the whole set, however the file is ordered."""
    stretch = 1 if n_blocks <= MOST_MIXED_BLOCKS else min(ROW_GROUP, n_rows // n_blocks // 16 + 1)
    dealt = generator(seed, "blocks").permutation(math.ceil(n_rows / stretch))[number::n_blocks]
    rows = (stretch * np.sort(dealt)[:, None] + np.arange(stretch)).ravel()
    return np.asarray(rows[rows < n_rows])


class Block(Dataset):
    """The training rows at `positions` in another dataset, as a dataset with no test rows."""

    def __init__(self, whole: Dataset, positions: Array) -> None:
        vars(self).update(vars(whole))
        self._whole, self.positions = whole, positions

    def count(self, split: Split) -> int:
        return len(self.positions) * (split == "train")

    def batches(self, split: Split, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        return self.pieces(split, np.arange(self.count(split)), columns)

    def take(self, split: Split, indices: Any, columns: Sequence[str] | None = None) -> pa.Table:
        return self._whole.take(split, self.positions[indices], columns)
