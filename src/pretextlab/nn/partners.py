"""Batches of rows beside their partners, which are drawn afresh for every epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch, Batches, InMemory, Rank, Shards
from pretextlab.nn.devices import room_for_data
from pretextlab.seeds import generator


@dataclass(frozen=True)
class Partners:
    """The rows that each of n rows may be paired with."""

    listed: Array
    """(pairs,): the partners of row 0, then those of row 1, and so on."""
    counts: Array
    """(n,): how many partners each row has."""

    @classmethod
    def of_pairs(cls, left: Array, right: Array, *, rows: int) -> Self:
        """From pairs of row numbers, each (pairs,). A row without a pair is its own partner."""
        alone = np.flatnonzero(np.bincount(left, minlength=rows) == 0)
        left, right = np.concatenate([left, alone]), np.concatenate([right, alone])
        return cls(right[np.argsort(left, kind="stable")], np.bincount(left))

    def draw(self, random: np.random.Generator) -> Array:
        """(n,): one random partner for each row."""
        starts = np.cumsum(self.counts) - self.counts
        return np.asarray(self.listed[starts + random.integers(self.counts)], np.int64)


class PairedBatches:
    """Like `Batches`, where a batch is two columns: some rows, and a partner for each.

    A partner may lie in any shard, so all rows are held in memory, on the device if they fit.
    """

    def __init__(
        self,
        data: Shards,
        partners: Partners,
        size: int,
        seed: int,
        device: torch.device,
        rank: Rank,
    ) -> None:
        self.partners, self.seed, self.device = partners, seed, device
        rows = np.concatenate([data.load(at)[0] for at, count in enumerate(data.sizes) if count])
        home = device if rows.nbytes <= room_for_data(device) else torch.device("cpu")
        self.rows = torch.from_numpy(rows).to(home)
        self.order = Batches(InMemory((np.arange(len(rows)),)), size, seed, home, rank)
        self.per_epoch = self.order.per_epoch

    def epoch(self, number: int, skip: int = 0) -> Iterator[Batch]:
        drawn = self.partners.draw(generator(self.seed, "partners", number))
        partner_of = torch.from_numpy(drawn).to(self.rows.device)
        for (chosen,) in self.order.epoch(number, skip):
            yield tuple(self.rows[side].to(self.device) for side in (chosen, partner_of[chosen]))
