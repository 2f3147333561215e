"""A column of classes as numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array


def class_codes(column: pa.ChunkedArray) -> tuple[Array, list[str]]:
    """Each row's position in the sorted class names, -1 where it has none, and those names."""
    names = pc.unique(column.drop_null()).sort()
    codes = pc.index_in(column, value_set=names).fill_null(-1).to_numpy()
    return codes, [str(name) for name in names.to_pylist()]
