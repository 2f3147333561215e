"""Applies a function to new data in batches: on this machine's cores, or on a cluster's workers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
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
from pretextlab.sources.shift import CellCounts
from pretextlab.sources.tables.selection import ALL, Selection
from pretextlab.sources.visibility import FileIdentity, identity_of
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store

# The most output that a worker holds for one file. The driver reads the rest of such a file.
MOST_OUTPUT_BYTES = 64 * 2**20
# Gives one row of results for each of the rows that it is given.
RowFunction = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class BatchResult:
    """The results of one batch, and the counts by which its rows are checked for a shift."""

    rows: pa.Table
    counts: CellCounts
    file: str = ""
    """The table that the batch is from."""


@dataclass(frozen=True)
class _WholeFile:
    """A file that a worker reads for itself, if it sees the same one at that path."""

    file: NewFile
    identity: FileIdentity


@dataclass(frozen=True)
class RowJob:
    """`function` of each batch of new rows, in their order and whatever the workers."""

    function: RowFunction
    info: DatasetInfo
    batch_rows: int
    selection: Selection = ALL

    def at(self, place: str | Path, backend: Backend) -> Iterator[BatchResult]:
        """The results of the rows at a path or URL."""
        with Copies(Store()) as copies:
            path, job = copies.path(place), self
            for start, origin in copies.origins.items():
                job = self.renaming(re.escape(start), origin)
            if self.info.modality != "image":
                files = table_files_of(path, self.info, selection=self.selection)
                yield from job._of_tables(files, backend)
                return
            with importing:
                from pretextlab.sources.images.new_images import read_new_images

            for rows in read_new_images(path, self.info, job.function, backend, self.selection):
                yield BatchResult(rows, CellCounts())

    def renaming(self, pattern: str, replacement: str) -> "RowJob":
        """The same job, for rows whose names hold a path other than the one that the user gave."""
        return replace(self, function=partial(_renamed, self.function, pattern, replacement))

    def of_files(
        self, files: Iterable[NewFile], backend: Backend, skipped: int = 0
    ) -> Iterator[BatchResult]:
        """This process reads the files, and `backend` gets their batches, but for the first few."""
        batches = ((file.place, it) for file in files for it in _batches(file, self.batch_rows))
        return backend.map(self._result, islice(batches, skipped, None))

    def of_file(self, file: NewFile) -> Iterator[BatchResult]:
        """All in this thread."""
        return (self._result((file.place, batch)) for batch in _batches(file, self.batch_rows))

    def _result(self, batch: tuple[str, pa.Table]) -> BatchResult:
        file, rows = batch
        return BatchResult(self.function(rows), CellCounts.of(rows, self.info.schema), file)

    def _of_tables(self, files: list[NewFile], backend: Backend) -> Iterator[BatchResult]:
        """Workers read whole files while they see them. Otherwise they are sent batches."""
        done = 0
        if keep_all_busy(files, backend):
            unseen: list[NewFile] = []
            whole = (_WholeFile(file, identity_of(Path(file.place))) for file in files)
            pieces = takewhile(lambda _: not unseen, whole)
            for results, is_all in backend.map(self._first_results, pieces):
                yield from results
                if not is_all:
                    if not results:
                        unseen.append(files[done])
                    yield from self.of_files([files[done]], backend, len(results))
                done += 1
        yield from self.of_files(files[done:], backend)

    def _first_results(self, piece: _WholeFile) -> tuple[list[BatchResult], bool]:
        """The results of the file's first batches, and whether those are all of its batches.

        There are none for a file that this machine does not see.
        """
        is_seen = False
        with suppress(OSError):
            is_seen = identity_of(Path(piece.file.place)) == piece.identity
        if not is_seen:
            return [], False
        results, size = list[BatchResult](), 0
        for batch in _batches(piece.file, self.batch_rows):
            if size > MOST_OUTPUT_BYTES:
                return results, False
            results.append(self._result((piece.file.place, batch)))
            size += results[-1].rows.nbytes
        return results, True


def keep_all_busy(files: Sequence[NewFile], backend: Backend) -> bool:
    """Whether it is a cluster, and each of its threads can have a file of its own."""
    return backend.is_cluster and len(files) >= max(2, backend.threads())


def _renamed(function: RowFunction, pattern: str, replacement: str, rows: pa.Table) -> pa.Table:
    names = pc.replace_substring_regex(rows[NAME], pattern, replacement)
    return function(rows.set_column(rows.column_names.index(NAME), NAME, names))


def _batches(file: NewFile, batch_rows: int) -> Iterator[pa.Table]:
    for table in file.rows():
        for start in range(0, len(table), batch_rows):
            # A slice would take the whole table along to its worker.
            yield table.take(np.arange(start, min(start + batch_rows, len(table))))
