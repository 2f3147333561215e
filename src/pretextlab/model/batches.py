"""Applies a function to new data in batches: on this machine's cores, or on a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.new_data import NewFile, table_files_of
from pretextlab.sources.schema import Schema
from pretextlab.sources.shift import CellCounts, require_no_shift
from pretextlab.sources.visibility import FileIdentity, identity_of
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store

# The most output that a worker holds for one file. The driver reads the rest of such a file.
MOST_OUTPUT_BYTES = 64 * 2**20
# Gives one row of results for each of the rows that it is given.
RowFunction = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class _BatchResult:
    rows: pa.Table
    counts: CellCounts


@dataclass(frozen=True)
class _WholeFile:
    """A file that a worker reads for itself, if it sees the same one at that path."""

    file: NewFile
    identity: FileIdentity
    batch_rows: int


def map_new_rows(
    function: RowFunction,
    place: str | Path,
    info: DatasetInfo,
    backend: Backend,
    *,
    batch_rows: int,
    allow_shift: bool,
) -> Iterator[pa.Table]:
    """`function` of each batch of the rows at a path or URL, in order and whatever the workers.

    After the last batch it raises InputError if the rows are unlike the training data.
    """
    with Copies(Store()) as copies:
        path = copies.path(place)
        if copies.origins:
            function = partial(_named_by_url, function, copies.origins)
        if info.modality == "image":
            with importing:
                from pretextlab.sources.images.new_images import read_new_images

            yield from read_new_images(path, info, function, backend)
            return
        files, counts = table_files_of(path, info), CellCounts()
        for result in _of_tables(function, info.schema, files, backend, batch_rows):
            counts.merge(result.counts)
            yield result.rows
    require_no_shift(counts, info.schema, place, allowed=allow_shift, setting="--allow-shift")


def _named_by_url(function: RowFunction, origins: dict[str, str], rows: pa.Table) -> pa.Table:
    """`function` of rows whose names hold their URL, and not the path of its local copy."""
    ((start, origin),) = origins.items()
    names = pc.replace_substring(rows[NAME], start, origin)
    return function(rows.set_column(rows.column_names.index(NAME), NAME, names))


def _of_tables(
    function: RowFunction, schema: Schema, files: list[NewFile], backend: Backend, batch_rows: int
) -> Iterator[_BatchResult]:
    """Workers read whole files while they see them. Otherwise this process sends them batches."""
    work, done = partial(_results, function, schema), 0

    def read_here(files: Iterable[NewFile], skipped: int = 0) -> Iterator[_BatchResult]:
        batches = (batch for file in files for batch in _batches(file, batch_rows))
        for results, _ in backend.map(work, islice(batches, skipped, None)):
            yield from results

    # With fewer files, some threads would have none.
    if backend.is_cluster and len(files) >= max(2, backend.threads()):
        unseen: list[NewFile] = []
        whole = (_WholeFile(file, identity_of(file.path), batch_rows) for file in files)
        for results, is_all in backend.map(work, takewhile(lambda _: not unseen, whole)):
            yield from results
            if not is_all:
                if not results:
                    unseen.append(files[done])
                yield from read_here([files[done]], len(results))
            done += 1
    yield from read_here(files[done:])


def _results(
    function: RowFunction, schema: Schema, piece: pa.Table | _WholeFile
) -> tuple[list[_BatchResult], bool]:
    """The results of the piece's first batches, and whether those are all of its batches.

    There are none for a file that this machine does not see.
    """
    batches: Iterable[pa.Table] = [piece]
    if isinstance(piece, _WholeFile):
        is_seen = False
        with suppress(OSError):
            is_seen = identity_of(piece.file.path) == piece.identity
        if not is_seen:
            return [], False
        batches = _batches(piece.file, piece.batch_rows)
    results, size = list[_BatchResult](), 0
    for batch in batches:
        if size > MOST_OUTPUT_BYTES:
            return results, False
        results.append(_BatchResult(function(batch), CellCounts.of(batch, schema)))
        size += results[-1].rows.nbytes
    return results, True


def _batches(file: NewFile, batch_rows: int) -> Iterator[pa.Table]:
    for table in file.rows():
        for start in range(0, len(table), batch_rows):
            # A slice would take the whole table along to its worker.
            yield table.take(np.arange(start, min(start + batch_rows, len(table))))
