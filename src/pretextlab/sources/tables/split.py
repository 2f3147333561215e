"""Assigns rows to training, validation or testing, without holding the rows."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import seed_sequence
from pretextlab.sources.tables.read import Batch

MAX_TEST_ROWS = 50_000
# The role of a column that says each row's side. It is not stored in the dataset.
SPLIT = "@split"
# What one side of a split may be called, and a folder of rows without a label.
TEST = ("test", "testing")
VALIDATION = ("validation", "valid", "val", "dev")
SIDE_FOLDERS = ("train", "training", *VALIDATION, *TEST)
UNLABELLED_FOLDERS = ("unlabelled", "unlabeled", "unsup")
_SIDES = [*SIDE_FOLDERS, "unlabelled", "unlabeled", ""]


def named_sides(cells: pa.ChunkedArray, name: str, batch: Batch) -> tuple[Array, Array]:
    """Two masks (n,): where the split column `name` says validation, and where it says test."""
    words = pc.utf8_lower(cells)
    row = pc.index(pc.is_in(words, pa.array(_SIDES)), False).as_py()
    if row >= 0:
        raise InputError(
            f"{batch.place(row)}: the split column {name!r} holds {cells[row].as_py()[:40]!r}. "
            "Write train, validation or test."
        )
    validated, tested = (pc.is_in(words, pa.array(side)) for side in (VALIDATION, TEST))
    return np.asarray(validated), np.asarray(tested)


def names_sides(cells: Iterable[str]) -> bool:
    """Whether the cells are words such as train and test, as in a split column."""
    words = {cell.lower() for cell in cells}
    return bool(words) and words <= set(_SIDES) and not words.isdisjoint([*TEST, "train"])


class RandomSplit:
    """Gives each row a sort key in [0, 1), the same for all rows of a group. Low keys are tested.

    A drawn key depends on the seed and on the row's position or group, never on its label. Call
    `add` for every batch, then `cut`. A row is tested if its key, from `keys`, is at most the cut.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._labelled = 0
        self._lowest = np.zeros(0)
        """The lowest keys of labelled rows. No more are held than could be tested."""
        self._undrawn: list[tuple[int, Array, Array]] = []
        """Batches whose keys wait for `merge` or `cut`: a piece cannot know how many precede it."""

    def group_keys(self, rows: int, groups: pa.ChunkedArray | None) -> Array:
        """(rows,), the key of each row's group, or NaN for a row without one."""
        if groups is None:
            return np.full(rows, np.nan)
        names = pc.unique(groups.drop_null())
        drawn = pa.array([self._group_key(name) for name in names.to_pylist()], pa.float64())
        return np.asarray(drawn.take(pc.index_in(groups, names)).to_numpy(zero_copy_only=False))

    def _group_key(self, group: str) -> float:
        digest = hashlib.blake2b(f"{self._seed} {group}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def keys(self, rows_before: int, given: Array) -> Array:
        """(n,), the keys of a batch: those `given` by its groups, and a drawn one for each NaN."""
        return np.where(np.isnan(given), self._drawn(rows_before, len(given)), given)

    def _drawn(self, rows_before: int, rows: int) -> Array:
        stream = np.random.PCG64(seed_sequence(self._seed, "split")).advance(rows_before)
        return np.random.Generator(stream).random(rows)

    def add(self, rows_before: int, group_keys: Array, labelled: Array) -> None:
        """Count the `labelled` (n,) rows of a batch, which has `rows_before` rows before it."""
        if labelled.any():
            self._undrawn.append((rows_before, np.flatnonzero(labelled), group_keys[labelled]))

    def merge(self, later: "RandomSplit", rows_before: int) -> None:
        """Take over the batches of a piece that starts after `rows_before` rows."""
        self._draw(later._undrawn, rows_before)

    def _draw(self, undrawn: list[tuple[int, Array, Array]], shift: int) -> None:
        for rows_before, rows, given in undrawn:
            drawn = self._drawn(shift + rows_before, rows[-1] + 1)[rows]
            keys = np.concatenate([self._lowest, np.where(np.isnan(given), drawn, given)])
            self._lowest = keys[keys <= np.unique(keys)[: MAX_TEST_ROWS + 2][-1]]
            self._labelled += len(rows)

    def cut(self, fraction: float, place: str) -> float:
        """The highest tested key: nearest to `fraction` of the labelled rows, but never all."""
        self._draw(self._undrawn, 0)
        self._undrawn = []
        if fraction == 0 or self._labelled < 2:
            return -np.inf
        keys, counts = np.unique(self._lowest, return_counts=True)
        if len(keys) < 2:
            raise InputError(
                f"{place}: all labelled rows are in one group, so none can be held out. "
                "Label rows of other groups, or remove `source.group`."
            )
        wanted = min(fraction * self._labelled, MAX_TEST_ROWS)
        return float(keys[np.argmin(np.abs(np.cumsum(counts)[:-1] - wanted))])
