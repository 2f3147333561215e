"""Divides a large set's training rows into blocks that each fit in memory."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.sources.dataset import ROW_GROUP, Dataset, Split

BLOCK_ROWS = 25_000
# A block of scattered rows must read the rows between them too. So single rows are shuffled among
# at most this many blocks, and beyond that whole row groups of the Parquet files are.
MOST_MIXED_BLOCKS = 8
# The matrices of a block that is cut to their width hold about this many values.
VALUES_PER_BLOCK = 25_000_000
# Rows that lie in so many row groups are a fair sample of their class, however the file is sorted.
FEWEST_ROW_GROUPS = 32


def count_blocks(dataset: Dataset) -> int:
    """Return the number of blocks. A set of up to twice BLOCK_ROWS is held whole, as one."""
    count = dataset.count("train")
    return 1 if count <= 2 * BLOCK_ROWS else math.ceil(count / BLOCK_ROWS)


def rows_of_block(n_rows: int, n_blocks: int, number: int, seed: int) -> Array:
    """Return the sorted positions of one block, a random sample however the file is ordered."""
    stretch = 1 if n_blocks <= MOST_MIXED_BLOCKS else min(ROW_GROUP, n_rows // n_blocks // 16 + 1)
    chosen = generator(seed, "blocks").permutation(math.ceil(n_rows / stretch))[number::n_blocks]
    rows = (stretch * np.sort(chosen)[:, None] + np.arange(stretch)).ravel()
    return np.asarray(rows[rows < n_rows])


def block_rows_for_width(values_per_row: float) -> int:
    """Return how many rows make a block, for work that holds so many values for each row."""
    return int(np.clip(VALUES_PER_BLOCK / max(values_per_row, 1), 4, 4 * BLOCK_ROWS))


def blocks_by_class(classes: Array, size: int, seed: int) -> list[Array]:
    """Divide the labelled rows into blocks in which each row can be paired within its class.

    In a block, the rows of a class are either all of that class or a large random sample of it.
    So a partner from the row's block is as good as one from the whole set.

    Args:
        classes: (n,) class codes, with -1 for a row without a label, which is in no block.
        size: About how many rows a block has, and at least 4. None has more than twice as many.
        seed: Decides the samples.

    Returns:
        The sorted positions of each block's rows.
    """
    random = generator(seed, "blocks by class")
    rows = np.flatnonzero(classes >= 0)
    runs = _sections_by_class(rows, classes[rows], MOST_MIXED_BLOCKS * size, random)
    order = random.permutation(len(rows))
    order = order[np.argsort(runs[order], kind="stable")]
    rows, runs = rows[order], runs[order]
    # A cut that would leave few rows of a class on one side moves to that end of the class.
    count, margin = math.ceil(len(rows) / size), max(size // 4, 2)
    cuts = np.arange(1, count) * len(rows) // count
    first, end = (np.searchsorted(runs, runs[cuts], side) for side in ("left", "right"))
    cuts = np.where(cuts - first < margin, first, np.where(end - cuts < margin, end, cuts))
    return [np.sort(block) for block in np.split(rows, np.unique(cuts)) if len(block)]


def _sections_by_class(rows: Array, codes: Array, size: int, random: np.random.Generator) -> Array:
    """Return a key for each row, which sorts the rows by section, and in a section by class.

    A section is a random set of row groups with about `size` of the `rows`, so that a block of
    its rows reads only those groups. A class of which some section holds no fair sample is kept
    whole instead, in one last section.
    """
    n_sections, n_classes = math.ceil(len(rows) / size), int(codes.max()) + 1
    groups = rows // ROW_GROUP
    sections = random.permutation(int(groups[-1]) + 1) % n_sections
    # Sorted by hand, since np.unique hashes, which is slow for millions of distinct values.
    seen = np.sort(groups * n_classes + codes)
    group, code = np.divmod(seen[np.diff(seen, prepend=-1) > 0], n_classes)
    keys, n_groups = np.unique(sections[group] * n_classes + code, return_counts=True)
    kept_whole = np.zeros(n_classes, bool)
    kept_whole[keys[n_groups < FEWEST_ROW_GROUPS] % n_classes] = True
    # Classes stand in the order of their first rows, so that neighbours in the file share a block.
    first_rows = np.full(n_classes, rows[-1])
    np.minimum.at(first_rows, codes, rows)
    section = np.where(kept_whole[codes], n_sections, sections[groups])
    return np.asarray(section * (rows[-1] + 1) + first_rows[codes])


class Block(Dataset):
    """The training rows at `positions` in another dataset, as a dataset with no test rows."""

    def __init__(self, whole: Dataset, positions: Array) -> None:
        vars(self).update(vars(whole))
        self._whole, self.positions = whole, positions

    def count(self, split: Split) -> int:
        return len(self.positions) if split == "train" else 0

    def batches(self, split: Split, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        return self.pieces(split, np.arange(self.count(split)), columns)

    def take(self, split: Split, indices: Array, columns: Sequence[str] | None = None) -> pa.Table:
        return self._whole.take(split, self.positions[indices], columns)
