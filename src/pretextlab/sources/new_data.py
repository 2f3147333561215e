"""New data in the form of a dataset's inputs. Readers are imported late, to keep start-up short."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.dataset import PIXELS, DatasetInfo


@dataclass(frozen=True)
class NewFile:
    """A file that any machine which sees it can read."""

    path: Path
    rows: Callable[[], Iterator[pa.Table]]
    """The input columns and NAME, a batch at a time."""


def table_files_of(path: Path, info: DatasetInfo) -> list[NewFile]:
    """The rows of `read_new_rows`, file by file where each file is a table."""
    with importing:
        from pretextlab.sources.tables.files import shown_name, table_files
        from pretextlab.sources.tables.new_rows import (
            open_new_tables,
            read_new_rows,
            read_new_table,
        )

    if info.modality != "arrays" and len(given := table_files(path)) > 1:
        # A worker has another working folder.
        shown = {file.absolute(): file for file in given}
        files = open_new_tables(path.expanduser().absolute(), list(shown), info)
        if len(files) > 1:
            names = [shown_name(shown[file.path], given) for file in files]
            return [
                NewFile(file.path, partial(read_new_table, file, name, info))
                for file, name in zip(files, names, strict=True)
            ]
    return [NewFile(path, partial(read_new_rows, path, info))]


def rows_of_objects(data: Any, info: DatasetInfo, from_request: bool = False) -> pa.Table:
    """Texts, records or images in memory, in the form of a dataset's inputs.

    In data `from_request`, an image that is a string is base64, and no path is opened. One
    that is unreadable gets null as its pixels, as in a file, so that it fails no other.
    """
    if info.modality == "image":
        with importing:
            from pretextlab.sources.images.ingest import image_rows

        try:
            return image_rows(data, info, from_request)
        except InputError:
            if from_request and isinstance(data, list) and (rows := _readable(data, info)):
                return rows
            raise
    with importing:
        from pretextlab.sources.tables.ingest import table_rows

    return table_rows(data, info)


def _readable(images: list[Any], info: DatasetInfo) -> pa.Table | None:
    """None if none of a request's images is."""
    with importing:
        from pretextlab.sources.images.decode import ImageDecoder
        from pretextlab.sources.images.ingest import image_rows

    pixels: list[bytes | None] = [None] * len(images)
    for position, image in enumerate(images):
        with suppress(InputError):
            pixels[position] = image_rows([image], info, True)[PIXELS][0].as_py()
    names = list(map(str, range(len(images))))
    return ImageDecoder.of(info).table(names, pixels) if any(pixels) else None


def readable_rows(rows: pa.Table, info: DatasetInfo) -> Array:
    """(n,), false for each image that could not be read."""
    if info.modality != "image":
        return np.ones(len(rows), bool)
    return np.asarray(rows[PIXELS].is_valid())
