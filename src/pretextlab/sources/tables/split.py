"""Assigns rows to training or testing, without holding the rows."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.seeds import generator
from pretextlab.sources.tables.read import Batch

MAX_TEST_ROWS = 50_000
_TEST = ["test", "testing"]
_TRAIN = ["train", "training", "val", "valid", "validation", "dev", "unlabelled", "unlabeled", ""]


def named_test_rows(cells: Any, name: str, batch: Batch) -> Array:
    """Which rows a split column marks for testing. Validation rows count as training rows."""
    words = pc.utf8_lower(cells)
    row = pc.index(pc.is_in(words, pa.array(_TEST + _TRAIN)), False).as_py()
    if row >= 0:
        raise InputError(
            f"{batch.place(row)}: the split column {name!r} holds {cells[row].as_py()[:40]!r}. "
            "Write train, validation or test."
        )
    return np.asarray(pc.is_in(words, pa.array(_TEST)))


class Lottery:
    """Gives each row a ticket in [0, 1), the same for all rows of a group. Low tickets are tested.

    A ticket depends on the seed and on the row's position or group, never on its label.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._random = generator(seed, "split")

    def tickets(self, rows: int, groups: Any | None) -> Array:
        tickets = self._random.random(rows)
        if groups is None:
            return tickets
        names = pc.unique(groups.drop_null())
        drawn = pa.array([self._ticket(name) for name in names.to_pylist()], pa.float64())
        shared = drawn.take(pc.index_in(groups, names)).to_numpy(zero_copy_only=False)
        return np.where(np.isnan(shared), tickets, shared)

    def _ticket(self, group: str) -> float:
        digest = hashlib.blake2b(f"{self._seed} {group}".encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


def highest_test_ticket(labelled_tickets: Array, fraction: float, place: str) -> float:
    """The cut that comes closest to `fraction` of the labelled rows and leaves some to train."""
    tickets, counts = np.unique(labelled_tickets, return_counts=True)
    if len(tickets) < 2:
        raise InputError(
            f"{place}: all labelled rows are in one group, so none can be held out. "
            "Label rows of other groups, or remove `source.group`."
        )
    wanted = min(fraction * len(labelled_tickets), MAX_TEST_ROWS)
    return float(tickets[np.argmin(np.abs(np.cumsum(counts)[:-1] - wanted))])
