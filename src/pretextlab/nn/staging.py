"""An uncompressed copy of training rows, from which a process reads just the rows that it wants."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import numpy as np
from scipy import sparse

from pretextlab import progress
from pretextlab.arrays import Array
from pretextlab.execution.stopping import check_stops
from pretextlab.nn import batches
from pretextlab.nn.batches import ALONE, InMemory, Rank, Shards


@dataclass(frozen=True)
class StagedRows:
    """Rows as records in .npy files, with a field for each column. It is a kind of `Shards`.

    Files may differ in a column's length, as tokens do. Rows are filled up with zeros.
    """

    paths: list[Path]
    sizes: list[int]
    records: list[np.dtype[np.void]]

    @cached_property
    def _fields(self) -> list[tuple[str, np.dtype[np.generic], tuple[int, ...]]]:
        return _widest(self.records)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *self.sizes])

    @property
    def row_bytes(self) -> int:
        return np.dtype(self._fields).itemsize

    def load(self, number: int) -> tuple[Array, ...]:
        return self.take(np.arange(*self._starts[number : number + 2]))

    def take(self, rows: Array) -> tuple[Array, ...]:
        """Read the columns (m, ...) of the rows (m,), which may be in any order."""
        columns = tuple(np.zeros((len(rows), *shape), kind) for _, kind, shape in self._fields)
        order = np.argsort(rows)
        files, firsts = np.unique(
            self._starts.searchsorted(rows[order], "right"), return_index=True
        )
        for number, places in zip(files - 1, np.split(order, firsts[1:]), strict=True):
            records = self._read(number, rows[places] - self._starts[number])
            for column, (name, *_) in zip(columns, self._fields, strict=True):
                _put(column, places, records[name])
        return columns

    def _read(self, number: int, rows: Array) -> Array:
        # Not a memory map, whose pages would count as the memory of the process.
        size = self.records[number].itemsize
        with self.paths[number].open("rb", buffering=0) as file:
            header, descriptor = (
                file.seek(0, os.SEEK_END) - self.sizes[number] * size,
                file.fileno(),
            )
            found = [os.pread(descriptor, size, at) for at in (header + rows * size).tolist()]
        return np.frombuffer(b"".join(found), self.records[number])


def is_worth_staging(data: Shards) -> bool:
    """Whether the rows are dense, and too many for every process to hold them."""
    if isinstance(data, InMemory) or sum(data.sizes) * data.row_bytes <= batches.WINDOW_BYTES:
        return False
    return not any(map(sparse.issparse, data.load(int(np.flatnonzero(data.sizes)[0]))))


def write_files(data: Shards, folder: Path, share: Rank = ALONE, label: str = "") -> None:
    """Write a share of the files that `folder` lacks, and report the progress as `label`."""
    groups = list(enumerate(_groups(data)))[share.index :: share.count]
    for done, (number, shards) in enumerate(groups, start=1):
        check_stops()
        if not (path := folder / f"{number}.npy").exists():
            np.save(partial := folder / f"{uuid4().hex}.npy", _as_records(data, shards))
            partial.replace(path)
        if label:
            progress.advance(label, done, len(groups))


def staged(data: Shards, folder: Path, label: str = "") -> StagedRows:
    """The rows of `data` in `folder`. The files that are not there yet are written first."""
    write_files(data, folder, label=label)
    paths = [folder / f"{number}.npy" for number in range(len(_groups(data)))]
    headers = [(len(file), file.dtype) for file in (np.load(path, "r") for path in paths)]
    return StagedRows(paths, [size for size, _ in headers], [record for _, record in headers])


def _groups(data: Shards) -> list[Array]:
    """The numbers of the shards of each file."""
    filled, ends = np.flatnonzero(data.sizes), np.cumsum(data.sizes)
    files = ends[filled] * data.row_bytes // batches.WINDOW_BYTES
    return np.split(filled, np.flatnonzero(np.diff(files)) + 1)


def _as_records(data: Shards, numbers: Array) -> Array:
    shards = [data.load(int(number)) for number in numbers]
    fields = _widest(
        [np.dtype([("", one.dtype, one.shape[1:]) for one in shard]) for shard in shards]
    )
    records, start = np.zeros(sum(len(shard[0]) for shard in shards), fields), 0
    for shard in shards:
        for (name, *_), column in zip(fields, shard, strict=True):
            _put(records[name], slice(start, start + len(column)), column)
        start += len(shard[0])
    return records


def _widest(
    records: list[np.dtype[np.void]],
) -> list[tuple[str, np.dtype[np.generic], tuple[int, ...]]]:
    """The name, type and shape of each field of a record that can hold any of these."""
    return [
        (name, records[0][name].base, max(record[name].shape for record in records))
        for name in records[0].names or ()
    ]


def _put(column: Array, rows: Array | slice, values: Array) -> None:
    column[rows, *map(slice, values.shape[1:])] = values
