"""Reads further images in the way that a dataset's were read."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.dispatch import Spread, spread_quietly
from pretextlab.errors import InputError
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.images.decode import (
    Decoder,
    Piece,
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
    spread: Spread = spread_quietly,
) -> Iterator[pa.Table]:
    """A batch at a time: image files in order of name, and the rows of Parquet in their own.

    Each batch goes through `then` in the place where `spread` has it decoded.
    """
    path, unreadable = Path(path), dict[str, str]()
    tables, column = parquet_images(path), info.reader.get("image")
    if not all(column in pq.read_schema(table).names for table in tables):
        column = None
    with open_images(path, column=column) as files:
        # Rows are known by their position, so none may be left out.
        work = partial(_decoded, decoder := Decoder.of(info), path, bool(tables), then)
        for rows, failed in spread(work, encoded_pieces(files, files.images, decoder)):
            unreadable |= failed
            if rows is not None:
                yield rows
    named = describe_unreadable(unreadable)
    if len(unreadable) == len(files.images):
        raise InputError(f"{path} holds no readable image: {named}. Repair or replace them.")
    if unreadable:
        fate = "taken as black" if tables else "left out"
        log.warning("%d unreadable images of %s were %s: %s.", len(unreadable), path, fate, named)


def _decoded(
    decoder: Decoder, path: Path, blank: bool, then: Callable[[pa.Table], pa.Table], piece: Piece
) -> tuple[pa.Table | None, dict[str, str]]:
    """The unreadable images are left out, or else `blank`. They are returned with their causes."""
    images = decode_piece(decoder, path, piece)
    found = {
        name: pixels if isinstance(pixels, bytes) else bytes(decoder.row_bytes)
        for name, pixels in images
        if blank or isinstance(pixels, bytes)
    }
    rows = then(decoder.table(list(found), list(found.values()))) if found else None
    return rows, {name: cause for name, cause in images if isinstance(cause, str)}
