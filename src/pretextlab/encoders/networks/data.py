"""Chosen rows of a dataset, as shards that any process or Dask worker can read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.networks.settings import Trained
from pretextlab.errors import InputError
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.seeds import generator
from pretextlab.sources.dataset import Dataset, Split

HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class ParquetPart:
    """One file of a dataset, which holds the rows from `start` up to `stop` of its split."""

    path: Path
    url: str
    start: int
    stop: int

    def read(self, columns: list[str]) -> pa.Table:
        # On another machine, only the store's address leads to the part.
        with self.path.open("rb") if self.path.exists() else fsspec.open(self.url) as file:
            return pq.ParquetFile(file).read(columns, use_threads=False)


def parquet_parts(dataset: Dataset, split: Split) -> list[ParquetPart]:
    """The files of a split, in order."""
    parts, start = [], 0
    for path, url in zip(dataset.parts(split), dataset.part_urls(split), strict=True):
        stop = start + pq.read_metadata(path).num_rows
        parts.append(ParquetPart(path, url, start, stop))
        start = stop
    return parts


@dataclass(frozen=True)
class Selection:
    """Chosen rows as the `Shards` that a training reads, with one shard for each file.

    Attributes:
        parts: The files of the split.
        columns: The columns to read.
        rows: The sorted positions (m,) of the chosen rows in the split.
        convert: Turns a table of rows into the first arrays of a shard.
        extras: Further arrays (m, ...), such as labels, which follow those.
    """

    parts: list[ParquetPart]
    columns: list[str]
    rows: Array
    convert: Callable[[pa.Table], tuple[Matrix, ...]]
    extras: tuple[Array, ...] = ()

    @cached_property
    def _spans(self) -> list[slice]:
        """For each file, the slice of `rows` that lies in it."""
        return [slice(*np.searchsorted(self.rows, [part.start, part.stop])) for part in self.parts]

    @property
    def sizes(self) -> list[int]:
        """The rows of each shard."""
        return [int(span.stop - span.start) for span in self._spans]

    @cached_property
    def row_bytes(self) -> int:
        """The memory of one converted row, measured on the first shard."""
        first = next(iter(self))
        total = sum(
            3 * each.data.nbytes if sparse.issparse(each) else each.nbytes for each in first
        )
        return max(int(total // first[0].shape[0]), 1)

    def load(self, number: int) -> tuple[Matrix, ...]:
        """Read and convert one shard."""
        part, span = self.parts[number], self._spans[number]
        rows = part.read(self.columns).take(self.rows[span] - part.start)
        return *self.convert(rows), *(extra[span] for extra in self.extras)

    def subset(self, chosen: Array) -> "Selection":
        """Only the rows where the mask `chosen` (m,) is true."""
        extras = tuple(extra[chosen] for extra in self.extras)
        return replace(self, rows=self.rows[chosen], extras=extras)

    def __iter__(self) -> Iterator[tuple[Matrix, ...]]:
        return (self.load(number) for number, size in enumerate(self.sizes) if size)


def hold_out(rows: int, most: int, seed: int) -> Array:
    """A mask (rows,) of at most `most` rows that measure the loss and are not trained on."""
    if rows < 3:
        raise InputError(f"A network cannot learn from {rows} training rows. Give it more data.")
    count = min(max(round(HELD_OUT_SHARE * rows), 1), most)
    return np.asarray(generator(seed, "held out").permutation(rows) < count)


def training_settings(
    spec: Trained, epochs: int, batch_size: int, rate: float, seed: int, weight_decay: float = 0.0
) -> TrainingSettings:
    """The training loop's settings, with the hardware that `spec` asks for."""
    hardware = spec.device, spec.precision, spec.compile, spec.process_count
    return TrainingSettings(epochs, batch_size, rate, weight_decay, seed, *hardware)
