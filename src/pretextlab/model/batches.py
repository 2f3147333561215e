"""A function of rows over new data: on this machine's cores, or on a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab import progress
from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.new_data import NewFile, table_files_of
from pretextlab.sources.sight import identity_of
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store

# Of what a worker holds for one file. The driver reads the rest of a file that gives more.
MOST_OUTPUT_BYTES = 64 * 2**20
OfRows = Callable[[pa.Table], pa.Table]


def in_order(
    function: OfRows,
    place: str | Path,
    info: DatasetInfo,
    backend: Backend,
    label: str,
    batch_rows: int,
) -> Iterator[pa.Table]:
    """`function` of each batch of the rows at `place`. The batches are the same on any workers."""
    done = 0
    with Copies(Store()) as copies:
        path = copies.path(place)
        if copies.origins:
            function = partial(_named_by_url, function, copies.origins)
        if info.modality == "image":
            with importing:
                from pretextlab.sources.images.new_images import read_new_images

            outputs = read_new_images(path, info, function, backend)
        else:
            outputs = _of_tables(function, table_files_of(path, info), backend, batch_rows)
        for output in outputs:
            progress.advance(label, done := done + len(output), 0)
            yield output


def _named_by_url(function: OfRows, origins: dict[str, str], rows: pa.Table) -> pa.Table:
    ((start, origin),) = origins.items()
    names = pc.replace_substring(rows[NAME], start, origin)
    return function(rows.set_column(rows.column_names.index(NAME), NAME, names))


@dataclass(frozen=True)
class _WholeFile:
    file: NewFile
    identity: object
    batch_rows: int


def _of_tables(
    function: OfRows, files: list[NewFile], backend: Backend, batch_rows: int
) -> Iterator[pa.Table]:
    work, done = partial(_outputs, function), 0

    def read_here(files: Iterable[NewFile], skipped: int = 0) -> Iterator[pa.Table]:
        batches = (batch for file in files for batch in _batches(file, batch_rows))
        for outputs, _ in backend.map(work, islice(batches, skipped, None)):
            yield from outputs

    # With fewer files, some threads would have none.
    if backend.is_cluster and len(files) >= max(2, backend.threads()):
        unseen: list[NewFile] = []
        whole = (_WholeFile(file, identity_of(file.path), batch_rows) for file in files)
        for outputs, is_all in backend.map(work, takewhile(lambda _: not unseen, whole)):
            yield from outputs
            if not is_all:
                unseen.extend([] if outputs else [files[done]])
                yield from read_here([files[done]], len(outputs))
            done += 1
    yield from read_here(files[done:])


def _outputs(function: OfRows, piece: pa.Table | _WholeFile) -> tuple[list[pa.Table], bool]:
    """Of the piece's first batches, and whether those are all. No batch of a file not seen here."""
    if isinstance(piece, pa.Table):
        return [function(piece)], True
    outputs: list[pa.Table] = []
    size, is_seen = 0, False
    with suppress(OSError):
        is_seen = identity_of(piece.file.path) == piece.identity
    for batch in _batches(piece.file, piece.batch_rows) if is_seen else ():
        if size > MOST_OUTPUT_BYTES:
            return outputs, False
        outputs.append(function(batch))
        size += outputs[-1].nbytes
    return outputs, is_seen


def _batches(file: NewFile, batch_rows: int) -> Iterator[pa.Table]:
    for table in file.rows():
        for start in range(0, len(table), batch_rows):
            # A slice would take the whole table along to its worker.
            yield table.take(np.arange(start, min(start + batch_rows, len(table))))
