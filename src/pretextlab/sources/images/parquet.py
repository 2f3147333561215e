"""Images inside Parquet files: encoded bytes, or Hugging Face's struct of bytes and path."""

import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import as_strings
from pretextlab.sources.columns.tags import has_lists
from pretextlab.sources.images.decode import suffix_of
from pretextlab.sources.images.files import Files, is_image, open_files, reader_of, walk
from pretextlab.sources.tables.files import is_parquet, shown_name, table_files, unreadable_parquet
from pretextlab.sources.tables.names import find_column, unique_names
from pretextlab.sources.tables.profile import identifier_among
from pretextlab.sources.tables.read import Batch

_IMAGES_AT_ONCE = 64
# A binary column holds no images if this many of its filled cells are none.
_CELLS_TRIED = 1024
_BINARY = (pa.binary(), pa.large_binary(), pa.binary_view())


def parquet_images(path: Path) -> list[Path]:
    """The Parquet files that hold the images of a file, folder or glob. Empty for image files."""
    if path.is_dir() and any(map(is_image, walk(path))):
        return []
    try:
        found = [file for file in table_files(path) if is_parquet(file)]
    except InputError:
        return []
    # A file whose images are all unreadable still has its rows.
    known = {name for file in found for name in _image_columns(file)}
    return [file for file in found if known & set(_byte_columns(file))] if known else []


@contextmanager
def open_images(
    path: Path, scratch: Path | None = None, column: str | int | None = None
) -> Iterator[Files]:
    """Open any container. Images in Parquet are copied to one file in `scratch`, for shuffling."""
    if not (found := parquet_images(path)):
        with open_files(path, scratch) as files:
            yield files
        return
    with tempfile.TemporaryFile(dir=scratch) as content:
        yield _copied_out(path, found, column, content)


def _batches(path: Path, columns: list[str] | None = None) -> Generator[pa.RecordBatch]:
    try:
        # Buffered, since one row group may hold all of the images.
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield from file.iter_batches(_IMAGES_AT_ONCE, columns=columns)
    except (pa.ArrowException, OSError) as error:
        raise unreadable_parquet(path, error) from None


def _encoded(column: pa.Array) -> pa.Array | None:
    """The column itself, or its field `bytes`, if that is binary."""
    if pa.types.is_struct(column.type) and "bytes" in column.type.names:
        column = column.flatten()[column.type.get_field_index("bytes")]
    return column if column.type in (*_BINARY, pa.null()) else None


def _contents(column: pa.Array) -> list[bytes | None]:
    encoded = _encoded(column)
    return [None] * len(column) if encoded is None else list(encoded.to_pylist())


def _byte_columns(path: Path) -> list[str]:
    with closing(_batches(path)) as batches:
        first = next(batches, pa.record_batch({}))
    columns = zip(first.column_names, first.columns, strict=True)
    return [name for name, column in columns if _encoded(column) is not None]


def _image_columns(path: Path) -> list[str]:
    def holds_images(name: str) -> bool:
        with closing(_batches(path, [name])) as batches:
            cells = (cell for rows in batches for cell in _contents(rows[name]) if cell)
            return any(map(suffix_of, islice(cells, _CELLS_TRIED)))

    return list(filter(holds_images, _byte_columns(path)))


def _copied_out(
    path: Path, found: list[Path], wanted: str | int | None, content: IO[bytes]
) -> Files:
    """Stream the images of the files `found` into `content`, and hold their other columns."""
    places: list[tuple[int, int]] = []
    batches, column, readable = [], "", next(filter(_image_columns, found))
    for file in found:
        column = _image_column(file if _image_columns(file) else readable, wanted)
        others, start = [], len(places)
        for rows in _batches(file):
            for image in _contents(rows[column]):
                places.append((content.tell(), content.write(image or b"")))
            flat = pa.table(rows).flatten()
            # Lists come last, so that they move no other column's position.
            kinds = list(enumerate(flat.schema.types))
            chosen = [at for fits in (_is_cell, _may_be_tags) for at, kind in kinds if fits(kind)]
            others.append(flat.select(chosen))
        table, numbers = pa.concat_tables(others), np.arange(len(places) - start)
        cells = pa.table(list(map(as_strings, table.columns)), unique_names(table.column_names))
        batches.append(Batch(cells, file, numbers + 1, start + numbers, "row"))
    names = _row_names(batches, found, column)
    read = reader_of(content, dict(zip(names, places, strict=True)))
    return Files(path, names, [], read, column, _under_one_header(batches))


def _is_cell(kind: pa.DataType) -> bool:
    return kind not in _BINARY and not pa.types.is_nested(kind)


def _may_be_tags(kind: pa.DataType) -> bool:
    """Whether it is a list of names or whole numbers, and so no embedding or list of boxes."""
    item = kind.value_type if pa.types.is_nested(kind) and hasattr(kind, "value_type") else None
    return item is not None and _is_cell(item) and not pa.types.is_floating(item)


def _image_column(file: Path, wanted: str | int | None) -> str:
    images = _image_columns(file)
    if wanted is None:
        return images[0]
    column = find_column(wanted, pq.read_schema(file).names, file, "source.image")
    if column not in images:
        raise InputError(
            f"{file}: {column!r} holds no images. Set `source.image` to {images[0]!r}."
        )
    return column


def _row_names(batches: list[Batch], found: list[Path], column: str) -> list[str]:
    """A unique name for each row: its identifier, its image's path, or else FILE:ROW."""
    first = batches[0]
    plain = [name for name in first.cells.column_names if not has_lists(first.cells[name][:100])]
    for key in (identifier_among(plain, first), f"{column}.path", None):
        names = [
            name
            for batch in batches
            for name in batch.row_names(
                shown_name(batch.path, found),
                batch.cells[key] if key in batch.cells.column_names else None,
            ).to_pylist()
        ]
        if key is not None and key in first.cells.column_names and len(set(names)) == len(names):
            break
    return names


def _under_one_header(batches: list[Batch]) -> list[Batch]:
    """Give all batches the same columns. A file of unlabelled images may lack the labels'."""
    names = dict.fromkeys(name for batch in batches for name in batch.cells.column_names)

    def widened(batch: Batch) -> Batch:
        cells, empty = batch.cells, pa.repeat("", len(batch.numbers))
        columns = {name: cells[name] if name in cells.column_names else empty for name in names}
        return replace(batch, cells=pa.table(columns))

    return [widened(batch) for batch in batches]
