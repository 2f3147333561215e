"""Batches of rows from anywhere in the set, each perhaps beside a partner.

An epoch shuffles all rows. So the batches depend on the seed alone, and not on the number of
processes, of which each reads only its own rows.
"""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from pretextlab.arrays import Array
from pretextlab.nn.batches import Batch, Rank, Shards, batch_rows, shuffled_rows, upload
from pretextlab.nn.devices import room_for_data
from pretextlab.nn.partners import Partners
from pretextlab.nn.staging import StagedRows
from pretextlab.seeds import generator

# So many threads each read about so many bytes of batches ahead, which hides a slow file system.
READERS, READ_BYTES = 4, 2 * 2**20


class RowBatches:
    """Like `Batches`. With `partners`, a batch is two columns: some rows, and a partner for each.

    Rows that are not staged are held on the device. So are those that fit on a lone process's GPU.
    """

    def __init__(
        self,
        data: Shards,
        partners: Partners | None,
        size: int,
        seed: int,
        device: torch.device,
        rank: Rank,
    ) -> None:
        self.partners, self.seed, self.device, self.rank = partners, seed, device, rank
        self.rows = sum(data.sizes)
        self.size = batch_rows(size, self.rows, rank)
        self.per_epoch = math.ceil(self.rows / self.size)
        fits = rank.count == 1 and self.rows * data.row_bytes <= room_for_data(device)
        self.source = data if isinstance(data, StagedRows) and not fits else _held(data, device)

    def epoch(self, number: int, skip: int = 0) -> Iterator[Batch]:
        """The batches of an epoch after the first `skip`."""
        random = generator(self.seed, "rows", number, 0)
        sides = [shuffled_rows(self.rows, self.size, random, self.rank)[skip:]]
        if self.partners:
            sides.append(self.partners.draw(generator(self.seed, "partners", number))[sides[0]])
        order = np.stack(sides, axis=1)  # (batches, sides, share)
        if isinstance(self.source, StagedRows):
            yield from self._streamed(self.source, order)
            return
        for rows in upload(order, self.device):
            yield tuple(column.index_select(0, side) for side in rows for column in self.source)

    def _streamed(self, source: StagedRows, order: Array) -> Iterator[Batch]:
        def read(rows: Array) -> list[Batch]:
            columns = [
                upload(column, self.device).unflatten(0, rows.shape)
                for column in source.take(rows.ravel())
            ]
            steps, sides = map(range, rows.shape[:2])
            return [tuple(one[step, side] for side in sides for one in columns) for step in steps]

        count = max(READ_BYTES // (order[0].size * source.row_bytes), 1)
        ahead: deque[Future[list[Batch]]] = deque()
        with ThreadPoolExecutor(READERS) as readers:
            for start in range(0, len(order), count):
                ahead.append(readers.submit(read, order[start : start + count]))
                if len(ahead) > READERS:
                    yield from ahead.popleft().result()
            while ahead:
                yield from ahead.popleft().result()


def _held(data: Shards, device: torch.device) -> list[Tensor]:
    """The columns of all rows. They pass through the host's memory a shard at a time."""
    columns: list[Tensor] = []
    start = 0
    for number in np.flatnonzero(data.sizes):
        shard = [upload(column, device) for column in data.load(int(number))]
        columns = columns or [one.new_empty(sum(data.sizes), *one.shape[1:]) for one in shard]
        for column, piece in zip(columns, shard, strict=True):
            column[start : start + len(piece)] = piece
        start += len(shard[0])
    return columns
