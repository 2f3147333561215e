"""A uniform sample of a table's rows, which is taken while the table streams by."""

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.seeds import generator
from pretextlab.sources.columns.cells import as_text_table

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 2000, 100, 2_000_000


class RowSample:
    """Keeps the rows with the lowest random keys, so that samples of pieces can be merged."""

    def __init__(self, piece: int = 0) -> None:
        self.rows: pa.Table | None = None
        """As strings, in random order. None until a row has been chosen."""
        self._keys, self._random = np.zeros(0), generator(0, "leaks", piece)

    def add(self, cells: pa.Table, chosen: Array) -> None:
        """Offer the rows of `cells` for which `chosen` (n,) is true."""
        self._offer(cells, np.flatnonzero(chosen), self._random.random(chosen.sum()))

    def merge(self, later: "RowSample") -> None:
        if later.rows is not None:
            self._offer(later.rows, np.arange(len(later.rows)), later._keys)

    def _offer(self, cells: pa.Table, rows: Array, keys: Array) -> None:
        limit = int(np.clip(_CELLS // cells.num_columns, _FEWEST_ROWS, _MOST_ROWS))
        keys, held = np.concatenate([self._keys, keys]), len(self._keys)
        kept = np.argsort(keys)[:limit]
        if (is_new := kept >= held).any():
            found = as_text_table(cells.take(rows[kept[is_new] - held]))
            if self.rows is not None:
                order = np.where(is_new, held + np.cumsum(is_new) - 1, kept)
                found = pa.concat_tables([self.rows, found]).take(order)
            self.rows, self._keys = found, keys[kept]
