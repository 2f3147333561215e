"""New data, from files or from memory, in the form of a dataset's inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from glob import has_magic
from pathlib import Path

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import PIXELS, DatasetInfo
from pretextlab.sources.shift import CellCounts, require_no_shift
from pretextlab.sources.tables.files import is_side_file, shown_name, table_files
from pretextlab.sources.tables.new_rows import array_rows, open_new_tables, read_new_table
from pretextlab.sources.tables.objects import GIVEN, GivenData, table_rows
from pretextlab.sources.tables.selection import ALL, Selection
from pretextlab.store.copies import Copies, listing
from pretextlab.store.drafts import draft_folder
from pretextlab.store.store import Store
from pretextlab.urls import file_system


@dataclass(frozen=True)
class NewFile:
    """A file of new rows, which any machine that sees it can read."""

    place: str
    """An absolute path, since a worker has another working folder, or a URL."""
    rows: Callable[[], Iterator[pa.Table]]
    """Gives the input columns and NAME, a batch at a time."""


def table_files_of(
    path: Path, info: DatasetInfo, backend: Backend = LOCAL, selection: Selection = ALL
) -> list[NewFile]:
    """The new rows at `path`: one entry for each file that is a table, or else one for all.

    `backend` opens them, which may read each to its end. So its workers must see them.
    """
    given, whole = table_files(path), path.absolute()
    names = {file.absolute(): shown_name(file, given) for file in given}
    if info.modality == "arrays":
        return [NewFile(str(at), partial(array_rows, at, name, info)) for at, name in names.items()]
    if len(given) == 1:
        return [
            NewFile(str(whole), partial(_rows_of_only_file, whole, list(names), info, selection))
        ]
    files = backend.run(partial(open_new_tables, whole, list(names), info), name="open")
    if len(files) == 1:
        names = {files[0].path: files[0].path.name}
    return [
        NewFile(str(it.path), partial(read_new_table, it, names[it.path], info, selection))
        for it in files
    ]


def parquet_files_at(url: str, info: DatasetInfo, selection: Selection) -> list[NewFile]:
    """The tables at `url` if all are Parquet, which is read without a look at the other files.

    Each is downloaded by the machine that reads it, and kept only for so long.
    """
    urls = {} if info.modality in ("image", "arrays") else parquet_urls(url)
    return [NewFile(one, partial(_rows_at, one, info, selection)) for one in urls]


def parquet_urls(url: str) -> dict[str, int]:
    """The bytes of each file at `url`, in order, if there are several and all are Parquet."""
    found = listing(url)[1]
    below = [name for name in sorted(map(Path, found)) if has_magic(url) or not is_side_file(name)]
    if len(below) < 2 or any(name.suffix != ".parquet" for name in below):
        return {}
    # A back end's own names may lack the URL's host.
    start = url.rstrip("/").removesuffix(file_system(url)[1].lstrip("/"))
    details = (found[name.as_posix()] for name in below)
    return {start + one["name"].lstrip("/"): one["size"] for one in details}


def _rows_of_only_file(
    given: Path, paths: list[Path], info: DatasetInfo, selection: Selection
) -> Iterator[pa.Table]:
    (file,) = open_new_tables(given, paths, info)
    return read_new_table(file, file.path.name, info, selection)


def _rows_at(url: str, info: DatasetInfo, selection: Selection) -> Iterator[pa.Table]:
    with draft_folder() as scratch, Copies(Store(str(scratch))) as copies:
        path = copies.path(url)
        (file,) = open_new_tables(path.parent, [path], info)
        yield from read_new_table(file, url, info, selection)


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
