"""Shuffled batches, streamed from shards in bounded memory and indexed on the device.

Shards are grouped into windows. An epoch visits the windows in random order and shuffles the rows
within each. The batches depend on the seed alone: not on whether windows stay on the device, on
the number of processes, or on the step that a run resumes from.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pretextlab.arrays import Array, Matrix
from pretextlab.nn.devices import on_device, room_for_data
from pretextlab.seeds import generator

WINDOW_BYTES = 32 * 2**20


class Shards(Protocol):
    """Training rows in pieces that each fit in memory."""

    @property
    def sizes(self) -> Sequence[int]:
        """The number of rows in each shard."""

    @property
    def row_bytes(self) -> int:
        """About how many bytes a row takes, in all columns together."""

    def load(self, number: int) -> tuple[Matrix, ...]:
        """The columns of one shard: arrays or CSR matrices, each with a row per example."""


@dataclass(frozen=True)
class InMemory:
    """Arrays (n, ...) that are held in memory, as a single shard."""

    columns: tuple[Array, ...]

    @property
    def sizes(self) -> list[int]:
        return [len(self.columns[0])]

    @property
    def row_bytes(self) -> int:
        return sum(column[:1].nbytes for column in self.columns)

    def load(self, number: int) -> tuple[Array, ...]:
        return self.columns


class SparseBatch(NamedTuple):
    """CSR rows in the form that `embedding_bag` takes."""

    indices: Tensor
    offsets: Tensor
    values: Tensor


Batch: TypeAlias = tuple[Tensor | SparseBatch, ...]


@dataclass(frozen=True)
class Rank:
    """Which of the `count` processes that share each batch this one is."""

    index: int = 0
    count: int = 1

    def share(self, rows: int) -> slice:
        """This process's part of a batch of `rows` rows."""
        each = rows // self.count
        return slice(self.index * each, (self.index + 1) * each)


ALONE = Rank()


def to_device(rows: Matrix, device: torch.device) -> Tensor | SparseBatch:
    """A dense array as a tensor on `device`, or CSR rows as a SparseBatch there."""
    if not sparse.issparse(rows):
        return upload(rows, device)
    parts = rows.indices.astype(np.int64), rows.indptr[:-1].astype(np.int64), rows.data
    return SparseBatch(*(upload(part, device) for part in parts))


def upload(array: Array, device: torch.device) -> Tensor:
    """The array as a tensor on `device`. Any thread may call it."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    if device.type == "cuda" and array.nbytes < 2**22:
        # A copy from pageable memory would wait for the steps that are queued.
        with on_device(device):
            return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def batch_rows(size: int, rows: int, rank: Rank) -> int:
    """The rows of a batch, of `rows` in all. Batch norm needs two in every process."""
    return max(min(size, rows) // rank.count, 2) * rank.count


def shuffled_rows(rows: int, size: int, random: np.random.Generator, rank: Rank) -> Array:
    """(batches, share): the numbers of this process's rows in each batch of `size`."""
    # The last batch is filled up with rows of the first, so torch compiles for one shape only.
    whole = np.resize(random.permutation(rows), (math.ceil(rows / size), size))
    return np.ascontiguousarray(whole[:, rank.share(size)])


class Batches:
    """One process's share of every batch of `size` rows, for any epoch.

    The next window is read while the present one trains. If all rows fit on the device, they are
    read once and stay there.
    """

    def __init__(
        self, data: Shards, size: int, seed: int, device: torch.device, rank: Rank = ALONE
    ) -> None:
        self.data, self.seed, self.device, self.rank = data, seed, device, rank
        rows = sum(data.sizes)
        self.size = batch_rows(size, rows, rank)
        filled = [number for number, count in enumerate(data.sizes) if count]
        total_bytes = rows * data.row_bytes
        count = min(math.ceil(total_bytes / WINDOW_BYTES), len(filled))
        # Strided, so that a window mixes shards from all over a sorted file.
        self.windows = [filled[first::count] for first in range(count)]
        self.rows = [sum(data.sizes[number] for number in window) for window in self.windows]
        self.steps = [math.ceil(rows / self.size) for rows in self.rows]
        self.per_epoch = sum(self.steps)
        self.stays_on_device = count == 1 or total_bytes <= room_for_data(device)
        self._kept: dict[int, list[Matrix]] = {}

    def epoch(self, number: int, skip: int = 0) -> Iterator[Batch]:
        """The batches of an epoch after the first `skip`. All have the same size."""
        visits = []
        for window in generator(self.seed, "windows", number).permutation(len(self.windows)):
            if skip < self.steps[window]:
                visits.append((int(window), skip))
            skip = max(skip - self.steps[window], 0)
        with ThreadPoolExecutor(1) as reader:
            ahead: Future[list[Matrix]] = reader.submit(self._columns, visits[0][0])
            for position, (window, first) in enumerate(visits, start=1):
                columns = ahead.result()
                if position < len(visits):
                    ahead = reader.submit(self._columns, visits[position][0])
                yield from self._batches_of(columns, number, window, first)

    def _batches_of(
        self, columns: list[Matrix], epoch: int, window: int, first: int
    ) -> Iterator[Batch]:
        random = generator(self.seed, "rows", epoch, window)
        order = shuffled_rows(self.rows[window], self.size, random, self.rank)
        uploaded = upload(order, self.device)
        for step in range(first, len(order)):
            yield tuple(
                column.index_select(0, uploaded[step])
                if isinstance(column, Tensor)
                else to_device(column[order[step]], self.device)
                for column in columns
            )

    def _columns(self, window: int) -> list[Matrix]:
        if window in self._kept:
            return self._kept[window]
        shards = [self.data.load(number) for number in self.windows[window]]
        columns = [
            sparse.vstack(pieces, format="csr")
            if sparse.issparse(pieces[0])
            else upload(np.concatenate(pieces), self.device)
            for pieces in zip(*shards, strict=True)
        ]
        if self.stays_on_device:
            self._kept[window] = columns
        return columns
