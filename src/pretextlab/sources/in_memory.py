"""Stores data in memory as a Parquet file named by its content, so that its run can be repeated.

The file keeps the columns' types, and the reader takes them from there.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.sources.columns.cells import Cells, as_strings, is_numeric
from pretextlab.sources.columns.dates import is_date_type
from pretextlab.sources.columns.durations import is_duration_type
from pretextlab.sources.columns.numbers import numbers_among
from pretextlab.sources.columns.tags import as_cell
from pretextlab.sources.images.files import is_image
from pretextlab.sources.images.objects import encoded_image, looks_like_image, path_of
from pretextlab.sources.tables.layout import USUAL_LABEL
from pretextlab.sources.tables.names import canonical, match
from pretextlab.sources.tables.objects import GIVEN, GivenData, as_column, named_columns, spelt
from pretextlab.sources.tables.row_ids import ROW_ID
from pretextlab.store.given import given_folder, keep_copy, temporary_folder

if TYPE_CHECKING:
    import pandas as pd

# The values of each column by its name, and the settings of a source that say what they are.
_Columns: TypeAlias = tuple[dict[str, Any], dict[str, JsonValue]]

_COLLECTIONS = (list, set, frozenset, np.ndarray)
_IMAGES_AT_ONCE = 256
_IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})


def stored_source(
    data: GivenData, labels: object = None, task: str | None = None, folder: Path | None = None
) -> dict[str, JsonValue]:
    """Store `data`, and return the keys of a spec's `source` that read it.

    `data` is a DataFrame, an (n, d) array, n texts or n images. `labels` are n values, with None
    or NaN where there is none; without them, a DataFrame may hold its own. For the `task` tags each
    is a list. The copies go to `folder`, or else to the home, where a run's spec can name them.
    """
    columns, settings = _columns(data)
    if labels is not None:  # It would be a rival to the labels' own key.
        rivals = match(ROW_ID, list(columns))
        columns = {name: values for name, values in columns.items() if name not in rivals}
    count = len(next(iter(columns.values()), ()))
    if not count:
        raise InputError(f"{GIVEN} has no rows or no columns. Give at least one of each.")
    spell = _spelt_tags if task == "tags" else spelt_labels
    spellings = [] if labels is None else spell(labels)
    if labels is not None and len(spellings) != count:
        raise InputError(
            f"There are {len(spellings):,} labels for {count:,} rows. Give one for each row, with "
            "None where it has no label."
        )
    image = str(settings["image"]) if "image" in settings else None
    settings["path"] = _stored(_tables(columns, image, count), "data.parquet", folder)
    if task is not None:
        settings["task"] = task
    if any(spellings):
        return settings | _label_settings(spellings, columns, folder)
    if labels is not None and settings["kind"] == "images":
        settings["task"] = "none"
    elif labels is not None:
        settings["label"] = None
    return settings


def spelt_labels(labels: object) -> list[str | None]:
    """Each label as the dataset holds a class, or None where it is missing."""
    values = np.asarray(labels, object)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.ndim != 1:
        raise InputError(f"The labels have the shape {values.shape}. Give one label for each row.")
    given = np.flatnonzero([value is not None for value in values])
    if several := [value for value in values[given] if isinstance(value, _COLLECTIONS)]:
        raise InputError(
            f"The labels hold lists, such as {several[0]!r:.40}. Give one label for each row, or "
            "use FewLabelTagger for rows that have several."
        )
    found, texts = np.full(len(values), None), ((spelt(it) or "").strip() for it in values[given])
    # NumPy spells a NaN out when it stands among strings.
    found[given] = [None if text in ("", "nan") else text for text in texts]
    return list(found)


def _spelt_tags(labels: Any) -> list[str | None]:
    """Each row's tags as one cell, or None where it has no label. A string is a cell already."""
    return [
        as_cell(sorted(filter(None, map(spelt, row))))
        if np.iterable(row) and not isinstance(row, str)
        else spelt(row) or None
        for row in labels
    ]


def _label_settings(
    spellings: list[str | None], columns: Iterable[str], folder: Path | None
) -> dict[str, JsonValue]:
    """Stores the labels in a file of their own, so that others need no second copy of the data."""
    known = {row: label for row, label in enumerate(spellings) if label is not None}
    # A column that has the labels' name, or holds it, would be taken for a copy of them.
    name, taken = USUAL_LABEL, [f" {canonical(column)} " for column in columns]
    while any(f" {name} " in column for column in taken):
        name = f"given {name}"
    rows = pa.table({ROW_ID: list(known), name: list(known.values())})
    path = _stored([rows], "labels.parquet", folder)
    as_given: dict[str, JsonValue] = {
        "keep_case": True,
        "missing_labels": [],
        "check_spelling": False,
    }
    return {"label": name, "labels": path} | as_given


def _columns(data: GivenData) -> _Columns:
    if isinstance(data, pa.Table):
        data = data.to_pandas()
    if hasattr(data, "columns"):
        return _frame_columns(data)
    if hasattr(data, "toarray"):
        raise InputError(f"{GIVEN} is a sparse matrix. Give the texts themselves, or .toarray().")
    if hasattr(data, "__array__"):
        data = np.asarray(data)
    if isinstance(data, str | bytes | Mapping) or not np.iterable(data):
        raise InputError(
            f"{GIVEN} is one {type(data).__name__}. Give a DataFrame, a 2-D array, or a list of "
            "texts or images."
        )
    values = data if isinstance(data, np.ndarray) else list(data)
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return _array_columns(values)
    if _are_images(values):
        return {"image": values}, {"kind": "images", "image": "image"}
    if all(isinstance(value, str) or spelt(value) is None for value in values):
        return {"text": [spelt(value) for value in values]}, {"kind": "table", "text": "text"}
    with importing:
        import pandas as pd

    if all(isinstance(value, Mapping) for value in values):
        return _frame_columns(pd.DataFrame(list(values)))
    rows = np.array(list(values), object)
    if rows.ndim != 2:
        raise InputError(
            f"{GIVEN} is neither texts, images nor rows of one length. Reshape your data: one "
            "column of numbers is X.reshape(-1, 1)."
        )
    return _array_columns(rows)


def _are_images(values: Iterable[object]) -> bool:
    known = (value for value in values if value is not None and not isinstance(value, float))
    first = list(islice(known, 20))
    if len(paths := [value for value in first if isinstance(value, str)]) == len(first):
        return all(map(is_image, paths)) and any(map(looks_like_image, first))
    return any(map(looks_like_image, first))


def _frame_columns(frame: "pd.DataFrame") -> _Columns:
    columns = {name: _with_sets_sorted(column) for name, column in named_columns(frame).items()}
    for name, column in columns.items():
        if column.dtype.kind == "O" and _are_images(column):
            return columns, {"kind": "images", "image": name}
    coded: dict[str, JsonValue] = {
        name: "category" for name, column in columns.items() if _holds_codes(column)
    }
    return columns, {"kind": "table", "types": coded} if coded else {"kind": "table"}


def _with_sets_sorted(column: "pd.Series") -> "pd.Series":
    """A set's order differs between processes, and so would the copy and its store key."""
    sets = (set, frozenset)
    if column.dtype != object or not any(isinstance(cell, sets) for cell in column):
        return column
    return column.map(lambda cell: sorted(cell, key=str) if isinstance(cell, sets) else cell)


def _holds_codes(column: "pd.Series") -> bool:
    """Whether pandas holds as categories what would be read as numbers, such as 10 or "01234"."""
    if column.dtype != "category":
        return False
    values = as_column(column.cat.categories)
    return bool(2 * numbers_among(as_strings(values)).null_count < len(values))


def _array_columns(array: Array) -> _Columns:
    if array.dtype.kind == "c":
        raise InputError(f"{GIVEN} holds complex numbers. Complex data is not supported.")
    columns = {str(at): as_column(values) for at, values in enumerate(array.T)}
    kinds: dict[str, JsonValue] = {name: _role(it) for name, it in columns.items()}
    if len(columns) == 1 and kinds["0"] == "category":
        return columns, {"kind": "table", "text": "0"}
    for name, column in columns.items():
        columns[name] = column.cast(pa.int8()) if column.type == pa.bool_() else column
    are_numbers = all(kind == "number" for kind in kinds.values())
    return columns, {"kind": "table", "types": "number" if are_numbers else kinds}


def _role(column: Cells) -> str:
    """The role of an array's column. Every one is an input, and so none is left to be detected."""
    if is_date_type(column.type):
        return "date"
    if is_duration_type(column.type):
        return "duration"
    return "number" if is_numeric(column) else "category"


def _tables(columns: dict[str, Any], image: str | None, count: int) -> Iterable[pa.Table]:
    """The rows to store. Images are encoded a few at a time, as they may not fit in memory."""
    others = pa.table({name: as_column(it) for name, it in columns.items() if name != image})
    if image is None:
        yield others
        return
    images = list(columns[image])
    for start in range(0, count, _IMAGES_AT_ONCE):
        some = others.slice(start, _IMAGES_AT_ONCE)
        encoded = _image_column(images[start : start + _IMAGES_AT_ONCE], start)
        yield pa.table([encoded, *some.columns], [image, *some.column_names])


def _image_column(images: Sequence[object], start: int) -> pa.Array:
    rows = []
    for position, image in enumerate(images, start):
        path = spelt(path_of(image))
        rows.append({"bytes": encoded_image(image, path or f"Image {position}"), "path": path})
    return pa.array(rows, _IMAGE)


def _stored(tables: Iterable[pa.Table], name: str, folder: Path | None) -> str:
    with temporary_folder() as scratch:
        draft, parts = scratch / name, iter(tables)
        first = next(parts)
        with pq.ParquetWriter(draft, first.schema) as writer:
            for table in chain([first], parts):
                writer.write_table(table)
        return str(keep_copy(draft, folder or given_folder()))
