"""Turns the rows of a part into ridge problems, on a worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.pretext.views.base import FittedView
from pretextlab.ridge import inputs
from pretextlab.ridge.distributed.corpus.parquet import ROWS_IN_A_BATCH, read_batches
from pretextlab.ridge.kernels.hashing import group_keys, row_keys
from pretextlab.ridge.problem import Problem, from_rows
from pretextlab.sources.dataset import GROUP


@dataclass(frozen=True)
class Reader:
    view: FittedView
    columns: list[str]
    batch_size: int = ROWS_IN_A_BATCH

    def batches(self, url: str) -> Iterator[tuple[int, pa.Table]]:
        """Each batch with the number of its first row."""
        start = 0
        for rows in read_batches(url, self.columns, self.batch_size):
            yield start, rows
            start += len(rows)

    def views(self, rows: pa.Table, url: str) -> tuple[Matrix, Array]:
        X1, X2 = self.view.split(rows)
        place = f"a batch from {url}"
        return inputs.features(X1, f"X1 of {place}"), inputs.targets(X2, f"X2 of {place}")

    def own_pairs(self, url: str) -> Iterator[Problem]:
        """Each row's X1 against its own X2."""
        for _, rows in self.batches(url):
            yield from_rows(*self.views(rows, url), _groups(rows), None, whole=False)


def hold_out_keys(rows: pa.Table, X1: Matrix) -> Array:
    groups, contents = _groups(rows), row_keys(X1)
    return contents if groups is None else group_keys(groups, contents)


def _groups(rows: pa.Table) -> Array | None:
    return rows[GROUP].to_numpy() if GROUP in rows.column_names else None
