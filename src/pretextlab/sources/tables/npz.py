"""Reads the arrays of an .npz file in batches of rows, never through pickle."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_strings
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.tables.read import BATCH_ROWS, Batch

BATCH_VALUES = 8_000_000
MAX_WIDTH = 1_000_000


def array_names(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
    except (OSError, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from None


def array_batches(
    path: Path, views: Mapping[str, str], columns: Mapping[str, str], are_tags: bool = False
) -> Iterator[Batch]:
    """The file's rows. Both mappings go from a column's name to that of its array.

    `views` become float32 vectors, and `columns` strings. If the labels `are_tags`, they may be a
    matrix of 0 and 1.
    """
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(path))
            members = {
                column: _StoredArray(path, name, stack.enter_context(archive.open(f"{name}.npy")))
                for column, name in {**views, **columns}.items()
            }
            lengths = {member.name: member.shape[0] for member in members.values()}
            if len(set(lengths.values())) > 1:
                raise InputError(f"{path}: the arrays differ in rows, {lengths}. Make them match.")
            rows, width = max(lengths.values()), sum(m.width for m in members.values())
            step = max(1, min(BATCH_ROWS, BATCH_VALUES // width))
            for start in range(0, rows, step):
                count = min(step, rows - start)
                cells = {c: members[c].vectors(start, count) for c in views}
                cells |= {
                    c: members[c].strings(start, count, are_tags and c == LABEL) for c in columns
                }
                positions = np.arange(start, start + count)
                yield Batch(pa.table(cells), path, positions, positions, "row")
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a readable .npz file ({error}). Write it with numpy.savez.")


class _StoredArray:
    """One array of the file, which is read a few rows at a time."""

    def __init__(self, path: Path, name: str, stream: IO[bytes]) -> None:
        self.name, self._place, self._stream = name, f"{path}, array {name!r}", stream
        old = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        self.shape, by_column, self._dtype = header(stream)
        if self._dtype.kind not in "biufUS":
            raise InputError(
                f"{self._place} holds {self._dtype} values, and pickled objects are never loaded. "
                "Convert it with .astype(float) or .astype(str)."
            )
        self.width = math.prod(self.shape[1:])
        if not self.shape or not 0 < self.width <= MAX_WIDTH:
            raise InputError(
                f"{self._place} has shape {self.shape}. Give it rows of 1 to {MAX_WIDTH:,} values."
            )
        # Fortran order, which pandas often produces, cannot be read a few rows at a time.
        self._whole = None
        if by_column:
            self._whole = np.frombuffer(stream.read(), self._dtype).reshape(self.shape, order="F")

    def _rows(self, start: int, count: int) -> Array:
        if self._whole is not None:
            return self._whole[start : start + count].reshape(count, self.width)
        content = self._stream.read(count * self.width * self._dtype.itemsize)
        return np.frombuffer(content, self._dtype).reshape(count, self.width)

    def vectors(self, start: int, count: int) -> pa.Array:
        return as_vectors(self._rows(start, count), self._place, start)

    def strings(self, start: int, count: int, are_tags: bool) -> pa.Array:
        if self.width > 1 and are_tags and self._dtype.kind in "biuf":
            return self._ticks(self._rows(start, count).astype(float))
        if self.width != 1:
            raise InputError(
                f"{self._place} has shape {self.shape}. Give one value a row; for one-hot labels, "
                "save .argmax(axis=1). For a matrix of tags, set `source.task: tags`."
            )
        return as_strings(pa.array(self._rows(start, count)[:, 0].tolist()))

    def _ticks(self, rows: Array) -> pa.Array:
        """Each row as [0, 1, 1], or "" if it is all NaN or all -1."""
        unlabelled = (np.isnan(rows) | (rows == -1)).all(axis=1)
        if not np.isin(rows[~unlabelled], (0, 1)).all():
            raise InputError(
                f"{self._place} holds other values than 0 and 1. Give one of these for each tag, "
                "or NaN throughout a row that has no label."
            )
        return as_strings(pa.array(rows.tolist(), mask=unlabelled))


def as_vectors(values: Array, place: str, start: int = 0) -> pa.Array:
    """Numbers (n, d) as an Arrow column of float32 vectors. `start` numbers their first row."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{place} holds {values.dtype} values. A view must hold numbers.")
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise InputError(
            f"{place}, row {start + bad[0]} holds NaN or a value beyond float32. "
            "Fill it in, or remove the row."
        )
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
