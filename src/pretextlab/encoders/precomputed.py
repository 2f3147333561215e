"""Features that were computed elsewhere, matched to the rows by identifier or by position."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_read
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.sources.dataset import NAME, ROW, Dataset
from pretextlab.sources.tables.names import Column
from pretextlab.store.digests import digest_of_file
from pretextlab.store.state import State


class Precomputed(Encoder):
    """Features from a file, with a row for each row of the source. It cannot be exported."""

    unkeyed = frozenset({"path"})

    kind: Literal["precomputed"] = "precomputed"
    path: Path
    """.npy or .npz in the order of the source's rows, or a table such as `embed` writes."""
    columns: list[Column] | None = Field(None, min_length=1)
    """The columns or arrays of features. By default the vectors, or else all but key and label."""
    key: Column | None = None
    """The column of identifiers. By default `name` or the source's own. If the file has neither,
    rows are matched by position."""

    @property
    def exportable(self) -> bool:
        return False

    def content(self) -> str:
        if not self.path.is_file():
            raise InputError(f"{self.path} is no file. Check the `path` of `precomputed`.")
        return digest_of_file(self.path)

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        with importing:
            from pretextlab.sources.feature_files import read_array, read_feature_table

        dataset, info = training.dataset, training.dataset.info
        if self.path.suffix.lower() in (".npy", ".npz"):
            file = read_array(self.path, self.columns)
        else:
            keys = list(filter(None, ["name", info.schema.key]))
            labels = ["label", *info.label_names.values()]
            file = read_feature_table(self.path, self.columns, self.key, keys, labels)
        rows = pa.concat_tables(dataset.read(split, [NAME, ROW]) for split in ("train", "test"))
        names = self._names_to_match(file.names, rows)
        if names is None:
            self._require_length(len(file.values), dataset)
        with np.errstate(over="ignore"):
            features = file.values.astype(np.float32)
        state = State({"names": names}, {"features": features}, {"width": features.shape[1]})
        # Refuse now what would otherwise stop the run when its first head is fitted.
        self.restore(state, ())(rows)
        return state

    def _names_to_match(self, names: list[str] | None, rows: pa.Table) -> list[str] | None:
        """The identifiers to match rows by, or None to match them by position.

        Repeated identifiers are accepted only if the file lists the rows in the source's order.
        """
        if names is None or len(set(names)) == len(names):
            return names
        pairs = zip(rows[ROW].to_pylist(), rows[NAME].to_pylist(), strict=True)
        if all(names[row : row + 1] == [name] for row, name in pairs):
            return None
        raise InputError(
            f"{self.path} has several rows for {Counter(names).most_common(1)[0][0]!r}. Keep one "
            "for each identifier, or list the rows in the source's order."
        )

    def _require_length(self, length: int, dataset: Dataset) -> None:
        if (rows := dataset.info.source_rows) not in (None, length):
            raise InputError(
                f"{self.path} has {length:,} rows, and {dataset.info.title} has {rows:,}. Give "
                "features for every row in order, test and empty rows too, or a table with the "
                "rows' identifiers in a column `name`."
            )

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        features, names = state.arrays["features"], state.settings["names"]
        row_of = {name: row for row, name in enumerate(names or ())}

        def looked_up(rows: pa.Table) -> Array:
            if ROW not in rows.column_names:
                raise InputError(
                    f"{self.path} has features for the source's own rows only. Use another "
                    "encoder for new rows."
                )
            wanted = rows[NAME].to_pylist()
            found = np.array([row_of.get(name, -1) for name in wanted] if names else rows[ROW], int)
            if len(missing := np.flatnonzero((found < 0) | (found >= len(features)))):
                like = f" Its rows have names such as {names[0]!r}." if names else ""
                raise InputError(
                    f"{self.path} has no features for {len(missing):,} rows, such as "
                    f"{wanted[missing[0]]!r}.{like} Compute them for every row, test rows too."
                )
            chosen: Array = features[found]
            if len(bad := np.flatnonzero(~np.isfinite(chosen).all(axis=1))):
                raise InputError(
                    f"{self.path} has an empty cell, NaN or a value beyond float32 for "
                    f"{len(bad):,} rows, such as {wanted[bad[0]]!r}. Fill them in."
                )
            return chosen

        return looked_up
