"""New data, from files or from memory, in the form of a dataset's inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing
from pretextlab.sources.dataset import PIXELS, DatasetInfo
from pretextlab.sources.shift import CellCounts, require_no_shift
from pretextlab.sources.tables.files import shown_name, table_files
from pretextlab.sources.tables.new_rows import open_new_tables, read_new_rows, read_new_table
from pretextlab.sources.tables.objects import GIVEN, GivenData, table_rows


@dataclass(frozen=True)
class NewFile:
    """A file of new rows, which any machine that sees it can read."""

    path: Path
    rows: Callable[[], Iterator[pa.Table]]
    """Gives the input columns and NAME, a batch at a time."""


def table_files_of(path: Path, info: DatasetInfo) -> list[NewFile]:
    """The new rows at `path`: one entry for each file that is a table, or else one for all."""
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


def rows_of_objects(
    data: GivenData,
    info: DatasetInfo,
    from_request: bool = False,
    *,
    allow_shift: bool = False,
    shift_setting: str = "allow_shift=True",
) -> pa.Table:
    """Texts, records or images in memory, as the input columns of the dataset that `info` is of.

    Args:
        from_request: Whether the data came to a server. An image that is a string is then base64,
            and no path is opened. An unreadable one gets null as its pixels, and fails no other.
        allow_shift: Only warn of a column that is unlike the training data's, and raise no error.
        shift_setting: How the user allows that, for the error's message.
    """
    if info.modality == "image":
        with importing:
            from pretextlab.sources.images.objects import image_rows

        return image_rows(data, info, from_request)
    rows = table_rows(data, info)
    counts = CellCounts.of(rows, info.schema)
    require_no_shift(counts, info.schema, GIVEN, allowed=allow_shift, setting=shift_setting)
    return rows


def readable_rows(rows: pa.Table, info: DatasetInfo) -> Array:
    """(n,), false for each image that could not be read."""
    if info.modality != "image":
        return np.ones(len(rows), bool)
    return np.asarray(rows[PIXELS].is_valid())
