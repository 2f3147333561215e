"""Reads further images in the way that a dataset's were read."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import (
    ImageDecoder,
    NamedImage,
    decode_piece,
    describe_unreadable,
    encoded_pieces,
)
from pretextlab.sources.images.parquet import open_images, parquet_images

log = logging.getLogger(__name__)


def read_new_images(
    path: Path | str,
    info: DatasetInfo,
    then: Callable[[pa.Table], pa.Table] = pa.table,
    backend: Backend = LOCAL,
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
        work = partial(_decoded, decoder := ImageDecoder.of(info), path, then)
        for rows, failed in backend.map(work, encoded_pieces(files, files.images, decoder)):
            unreadable |= failed
            yield rows
    count, total, named = len(unreadable), len(files.images), describe_unreadable(unreadable)
    if count == total:
        raise InputError(f"{path} holds no readable image: {named}. Repair or replace them.")
    if count:
        message = "%d unreadable images, of %d in %s, have empty results: %s."
        log.warning(message, count, total, path, named)


def _decoded(
    decoder: ImageDecoder, path: Path, then: Callable[[pa.Table], pa.Table], piece: list[NamedImage]
) -> tuple[pa.Table, dict[str, str]]:
    rows, unreadable = decoder.table_of(decode_piece(decoder, path, piece))
    return then(rows), unreadable
