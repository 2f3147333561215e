"""Rows that a worker keeps in a file between the solver's steps, where memory is short.

Dask's own spilling would write them again in every step, and read all of them back at once.
"""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from threading import Lock

from distributed import get_worker

from pretextlab.ridge.kernels.sparse_rows import SparseRows


class RowsOnDisk:
    """Like a list of which one item is in memory at a time.

    Its file has no name, and so goes with the object or with its process.

    Args:
        weight: The bytes that Dask is to count. They keep it from moving the rows lightly.
    """

    def __init__(self, weight: int) -> None:
        folder = None
        with suppress(ValueError):  # This is no task's thread.
            folder = get_worker().local_directory
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._weight, self._starts, self._lock = weight, list[int](), Lock()

    def append(self, rows: SparseRows) -> None:
        with self._lock:
            self._starts.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(rows, self._file, protocol=5)

    def __iter__(self) -> Iterator[SparseRows]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                rows = pickle.load(self._file)
            yield rows

    def __sizeof__(self) -> int:
        return self._weight if self._starts else 0

    def __reduce__(self) -> tuple[object, ...]:
        """The rows travel along, into a file of the next worker's."""
        return RowsOnDisk, (self._weight,), None, iter(self)
