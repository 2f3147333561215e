"""Reads further images in the way that a dataset's were read."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import (
    ImageDecoder,
    NamedImage,
    decode_piece,
    describe_unreadable,
    encoded_pieces,
)
from pretextlab.sources.images.files import Files
from pretextlab.sources.images.names import name_cells
from pretextlab.sources.images.parquet import open_images, parquet_images
from pretextlab.sources.images.source import Images
from pretextlab.sources.images.table import image_table
from pretextlab.sources.tables.names import find_column
from pretextlab.sources.tables.selection import ALL, Selection

log = logging.getLogger(__name__)


def read_new_images(
    path: Path | str,
    info: DatasetInfo,
    then: Callable[[pa.Table], pa.Table] = pa.table,
    backend: Backend = LOCAL,
    selection: Selection = ALL,
) -> Iterator[pa.Table]:
    """Yield batches of NAME and PIXELS: files in order of name, or Parquet's rows in order.

    An unreadable image keeps its row, with null as its pixels. `then` is applied to each batch
    where it was decoded, so that a worker can return predictions in place of pixels.
    """
    path, unreadable = Path(path), dict[str, str]()
    tables, column = parquet_images(path), info.images.column
    if not all(column in pq.read_schema(table).names for table in tables):
        column = None
    with open_images(path, column=column) as files:
        chosen = np.setdiff1d(np.arange(len(files.images)), selection.labelled.get("", ()))
        names, kept = [files.images[at] for at in chosen], _kept_columns(files, selection.keep)
        work = partial(_decoded, decoder := ImageDecoder.of(info), path, then, selection)

        def pieces() -> Iterator[tuple[list[NamedImage], list[Cells]]]:
            start = 0
            for piece in encoded_pieces(files, names, decoder):
                rows = chosen[start : (start := start + len(piece))]
                yield piece, [column.take(rows) for column in kept]

        for rows, failed in backend.map(work, pieces()):
            unreadable |= failed
            yield rows
    count, total, named = len(unreadable), len(names), describe_unreadable(unreadable)
    if count == total > 0:
        raise InputError(f"{path} holds no readable image: {named}. Repair or replace them.")
    if count:
        message = "%d unreadable images, of %d in %s, have empty results: %s."
        log.warning(message, count, total, path, named)


def _kept_columns(files: Files, keep: Sequence[str]) -> list[Cells]:
    """A cell for each image: of Parquet's other columns, a table among the files, or its path."""
    if not keep:
        return []
    images = image_table(files, Images.model_validate({"path": files.path, "missing_labels": ()}))
    columns: dict[str, Cells] = images.own.cells_of(files.images) if images.own else {}
    if files.column is None:
        columns.setdefault("path", name_cells(files.images))
    return [columns[find_column(name, [*columns], files.path, "--keep")] for name in keep]


def _decoded(
    decoder: ImageDecoder,
    path: Path,
    then: Callable[[pa.Table], pa.Table],
    selection: Selection,
    piece: tuple[list[NamedImage], list[Cells]],
) -> tuple[pa.Table, dict[str, str]]:
    rows, unreadable = decoder.table_of(decode_piece(decoder, path, piece[0]))
    return then(selection.beside(rows, piece[1])), unreadable
