"""Several files as one table, with the labels of a second file joined on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.tables.names import canonical, find_column, listing, match
from pretextlab.sources.tables.read import Batch, TableFile


def aligned(file: TableFile, names: Sequence[str], optional: Collection[str]) -> Iterator[Batch]:
    """The file's batches under `names`, whatever its own order and spelling of them."""
    found: dict[str, str | None]
    if not file.has_header and len(file.names) == len(names):
        found = dict(zip(names, file.names, strict=True))
    else:
        own = {canonical(name): name for name in file.names}
        found = {n: n if n in file.names else own.get(canonical(n)) for n in names}
    if lacking := [name for name in names if found[name] is None and name not in optional]:
        raise InputError(
            f"{file.path} lacks the columns {listing(lacking)}; it has {listing(file.names)}. "
            "Give every file the same columns."
        )
    for batch in file.batches():
        empty = pa.repeat("", len(batch.cells))
        columns = [empty if own is None else batch.cells[own] for own in found.values()]
        yield replace(batch, cells=pa.table(columns, list(names)))


class LabelFile:
    """Labels that sit in a file of their own, matched by a key or else row by row."""

    def __init__(
        self, file: TableFile, label: int | str, key: int | str | None, data: TableFile
    ) -> None:
        self.path: Path = file.path
        self.label = find_column(label, file.names, file.path, "source.label")
        if key is None and file.has_header and data.has_header:
            shared = [n for n in file.names if n != self.label and match(n, data.names)]
            if len(shared) > 1:
                raise InputError(
                    f"{file.path} and {data.path} share the columns {listing(shared)}. "
                    "Set `source.key` to the one that names a row."
                )
            key = shared[0] if shared else None
        batches = list(file.batches())
        if not batches:
            raise InputError(f"{file.path} has no rows. Check that it is the right file.")
        cells = pa.concat_tables(batch.cells for batch in batches)
        self.key = None if key is None else find_column(key, data.names, data.path, "source.key")
        if key is None:
            if len(file.names) > 1 or file.counts.total():
                raise InputError(
                    f"{file.path} shares no column with {data.path}, and is not one full column "
                    "of labels. Set `source.key` to the column that names a row in both."
                )
        else:
            own = find_column(key, file.names, file.path, "source.key")
            cells = cells.filter(pc.field(own) != "").filter(pc.field(self.label) != "")
            cells = cells.group_by([own, self.label], use_threads=False).aggregate([])
            self._keys = cells[own].combine_chunks()
            counted = pc.value_counts(self._keys)
            if twice := counted.filter(pc.greater(counted.field("counts"), 1)).to_pylist():
                raise InputError(
                    f"{file.path} gives {twice[0]['values']!r} more than one label. Keep one."
                )
        self._labels = cells[self.label]
        self._used = np.zeros(len(cells), bool)
        self._rows = 0

    def labels(self, batch: Batch) -> pa.ChunkedArray:
        start, self._rows = self._rows, self._rows + len(batch.cells)
        if self.key is None:
            rows = np.arange(start, self._rows)
            positions = pa.array(rows, mask=rows >= len(self._labels))
        else:
            positions = pc.index_in(batch.cells[self.key], self._keys)
        self._used[positions.drop_null().to_numpy()] = True
        return self._labels.take(positions).fill_null("")

    def warnings(self) -> list[str]:
        """Call this after the last batch."""
        if self.key is None and self._rows != len(self._labels):
            raise InputError(
                f"{self.path} has {len(self._labels):,} labels for {self._rows:,} rows. "
                "Give one label a row, or give both files a column that names the row."
            )
        if self._used.all():
            return []
        example = self._keys[int(np.argmin(self._used))].as_py()
        if not self._used.any():
            raise InputError(
                f"No {self.key!r} in {self.path}, such as {example!r}, occurs in the data. "
                "Spell them alike, or set `source.key`."
            )
        unused = int((~self._used).sum())
        return [f"{unused:,} labels in {self.path.name} match no row, such as {example!r}."]
