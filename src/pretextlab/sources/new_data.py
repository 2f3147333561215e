"""New data in the form of a dataset's inputs. Readers are imported late, to keep start-up short."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from pretextlab.sources.dataset import DatasetInfo


@dataclass(frozen=True)
class NewFile:
    """A file that any machine which sees it can read."""

    path: Path
    rows: Callable[[], Iterator[pa.Table]]
    """The input columns and NAME, a batch at a time."""


def table_files_of(path: Path, info: DatasetInfo) -> list[NewFile]:
    """The rows of `read_new_rows`, file by file where each file is a table."""
    from pretextlab.sources.tables.files import shown_name, table_files
    from pretextlab.sources.tables.new_rows import open_new_tables, read_new_rows, read_new_table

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

    In data `from_request`, an image that is a string is base64, and no path is opened.
    """
    if info.modality == "image":
        from pretextlab.sources.images.ingest import image_rows

        return image_rows(data, info, from_request)
    from pretextlab.sources.tables.ingest import table_rows

    return table_rows(data, info)
