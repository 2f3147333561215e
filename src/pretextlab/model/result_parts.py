"""Results as the parts of a Parquet folder, which workers read, compute, write and hash."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab import progress
from pretextlab.execution.backend import Backend
from pretextlab.model.batches import BatchResult, RowJob, keep_all_busy
from pretextlab.sources.new_data import NewFile, parquet_files_at, table_files_of
from pretextlab.sources.shift import CellCounts
from pretextlab.sources.visibility import Fingerprint, fingerprints_at, first_unseen
from pretextlab.store.output_folder import Part, PartsDraft
from pretextlab.urls import as_path, is_url

logger = logging.getLogger(__name__)
# A part is made in memory. The results of a file that gives more go into several.
PART_BYTES = 64 * 2**20
_Reading = Callable[[Backend], Iterable[BatchResult]]


@dataclass
class Written:
    """All that the driver learns of some rows."""

    parts: list[Part] = field(default_factory=list)
    rows: int = 0
    counts: CellCounts = field(default_factory=CellCounts)

    def merge(self, later: "Written") -> None:
        self.parts += later.parts
        self.rows += later.rows
        self.counts.merge(later.counts)


@dataclass(frozen=True)
class PartsWriter:
    """Writes the results of `job` into `draft`. The parts are the same whoever writes them."""

    job: RowJob
    draft: PartsDraft
    label: str
    """Names the work in the progress display."""

    def write(self, place: str | Path, backend: Backend) -> Written:
        """The results of the rows at a path or URL. The workers write them if they can."""
        whole = str(place) if is_url(place) else str(as_path(place).absolute())
        if backend.is_cluster:
            prints = fingerprints_at([whole])
            unseen = next(
                filter(None, backend.on_every_worker(partial(_unseen, self.draft, prints))), None
            )
            if not unseen:
                return self._on_workers(place, whole, prints, backend)
            logger.info(
                "Not every worker %s, so all rows pass through this machine. To spare it, put the "
                "data and the output on a file system that they share, or at URLs that they reach.",
                unseen,
            )
        return self._written(self.job.at(place, backend))

    def add(self, rows: pa.Table) -> Part:
        content = pa.BufferOutputStream()
        pq.write_table(rows, content, use_dictionary=False)
        return self.draft.add(memoryview(content.getvalue()))

    def _on_workers(
        self, place: str | Path, whole: str, prints: Sequence[Fingerprint], backend: Backend
    ) -> Written:
        job, files = self.job, list[NewFile]()
        if is_url(place):
            files = parquet_files_at(whole, job.info, job.selection)
        elif job.info.modality != "image":
            files = table_files_of(as_path(place), job.info, backend, job.selection)
        elif not as_path(place).is_absolute():
            job = job.renaming(rf"^{re.escape(str(Path.cwd()))}/(.*:\d+)$", r"\1")
        if keep_all_busy(files, backend):
            return self._file_by_file(files, prints, backend)
        # One worker reads, and shares out the batches.
        results: _Reading = partial(job.of_files, files) if files else partial(job.at, whole)
        written = backend.run(partial(self._if_seen, prints, results), name="write")
        return written or self._written(results(backend))

    def _file_by_file(
        self, files: list[NewFile], prints: Sequence[Fingerprint], backend: Backend
    ) -> Written:
        """`prints` are those of the whole input. They stand for a file that is at a URL."""

        def of_file(piece: tuple[NewFile, Sequence[Fingerprint]]) -> Written | None:
            file, own = piece
            return None if _unseen(self.draft, own) else self._written(self.job.of_file(file))

        pieces = (
            (file, prints if is_url(file.place) else fingerprints_at([], [Path(file.place)]))
            for file in files
        )
        whole = Written()
        for file, written in zip(files, backend.map(of_file, pieces), strict=True):
            # A worker that has joined since may see less than the others.
            whole.merge(written or self._written(self.job.of_files([file], backend)))
            progress.advance(self.label, whole.rows, 0)
        return whole

    def _if_seen(
        self, prints: Sequence[Fingerprint], results: _Reading, backend: Backend
    ) -> Written | None:
        return None if _unseen(self.draft, prints) else self._written(results(backend))

    def _written(self, results: Iterable[BatchResult]) -> Written:
        written = Written()

        def counted(results: Iterable[BatchResult]) -> Iterator[pa.Table]:
            for result in results:
                written.rows += len(result.rows)
                written.counts.merge(result.counts)
                progress.advance(self.label, written.rows, 0)
                yield result.rows

        for _, of_file in groupby(results, lambda result: result.file):
            written.parts += map(self.add, _in_parts(counted(of_file)))
        return written


def _in_parts(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held, size = list[pa.Table](), 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= PART_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _unseen(draft: PartsDraft, prints: Sequence[Fingerprint]) -> str | None:
    """What this machine would have to do to take part, and does not."""
    if place := first_unseen(prints):
        return f"sees {place}"
    return None if draft.is_open() else "can write beside the output"
