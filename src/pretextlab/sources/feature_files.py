"""Features that were computed elsewhere: a NumPy array, or a table with a row for each row."""

import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells, as_strings, is_numeric, is_vector
from pretextlab.sources.columns.numbers import MISSING, to_numbers, without_missing
from pretextlab.sources.tables.files import is_parquet, unreadable_parquet
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.names import Column, find_column, listing, match, unique_names
from pretextlab.sources.tables.profile import Profile, identifier_among
from pretextlab.sources.tables.read import Batch


@dataclass(frozen=True)
class FeatureFile:
    """The features of n rows, as another tool computed them."""

    values: Array
    """(n, d), with NaN where a value is missing."""
    names: list[str] | None = None
    """Each row's identifier. Without them, rows go by position."""


def read_array(path: Path, wanted: Sequence[Column] | None) -> FeatureFile:
    """Read an .npy file, or the `wanted` arrays of an .npz file side by side."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            arrays = [loaded] if isinstance(loaded, np.ndarray) else _members(loaded, wanted, path)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path} is damaged, or holds pickled objects. Write an array of numbers with "
            "numpy.save."
        ) from None
    for array in arrays:
        if array.dtype.kind not in "biuf" or not (array.ndim and array.size):
            raise InputError(
                f"{path} holds {array.dtype} values of shape {array.shape}. Give numbers of shape "
                "(rows, features)."
            )
    if len(lengths := {len(array) for array in arrays}) > 1:
        raise InputError(f"{path}: the arrays have {sorted(lengths)} rows. Make them match.")
    return FeatureFile(np.hstack([array.reshape(len(array), -1) for array in arrays]))


def _members(
    archive: np.lib.npyio.NpzFile, wanted: Sequence[Column] | None, path: Path
) -> list[Array]:
    if wanted is None and len(archive.files) != 1:
        raise InputError(
            f"{path} holds the arrays {listing(archive.files)}. Name the features in `columns`."
        )
    return [archive[find_column(name, archive.files, path, "columns")] for name in wanted or [0]]


def read_feature_table(
    path: Path,
    wanted: Sequence[Column] | None,
    key: Column | None,
    usual_keys: Sequence[str],
    labels: Collection[str],
) -> FeatureFile:
    """Read features from Parquet or delimited text.

    Args:
        wanted: The columns of features. By default those of vectors, or else all that are neither
            the key nor one of `labels`.
        key: The column that names the rows. By default the first of `usual_keys` that it has.
    """
    mentioned = [name for name in (key, *(wanted or ())) if isinstance(name, str)]
    rows, separator = _whole_table(path, (*mentioned, *usual_keys))
    names = rows.cells.column_names
    usual = (found for name in usual_keys for found in match(name, names))
    key = next(usual, None) if key is None else find_column(key, names, path, "key")
    taken = {key, *(found for name in labels for found in match(name, names))}
    free = [name for name in names if name not in taken]
    vectors = [name for name in free if is_vector(rows.cells[name].type)]
    if wanted is None and (other := _identifier(rows, free)):
        free.remove(other)
        # A counter, such as the index that pandas writes, says no more than the position.
        counter = [str(position) for position in range(len(rows.cells))]
        key = key or (None if as_strings(rows.cells[other]).to_pylist() == counter else other)
    chosen = [find_column(name, names, path, "columns") for name in wanted or ()] or vectors or free
    if not chosen:
        raise InputError(f"{path} has only the columns {listing(names)}. Add the features.")
    values = np.hstack(_numbers(rows, chosen, separator))
    return FeatureFile(values, None if key is None else as_strings(rows.cells[key]).to_pylist())


def _whole_table(path: Path, names: tuple[str, ...]) -> tuple[Batch, str | None]:
    """All rows, with Parquet's own types, and the separator if it is delimited text."""
    if is_parquet(path):
        try:
            cells = pq.ParquetFile(path).read()
        except (pa.ArrowException, OSError) as error:
            raise unreadable_parquet(path, error) from None
        cells, separator = cells.rename_columns(unique_names(cells.column_names)), None
        numbers, unit = 1 + np.arange(len(cells)), "row"
    else:
        file = open_table(path, Hints(names=names, usual_header=True, holds_labels=False))
        batches, separator = list(file.batches(keep_empty=True)), file.separator
        cells = pa.concat_tables([batch.cells for batch in batches] or [pa.table({})])
        numbers, unit = np.array([n for batch in batches for n in batch.numbers]), "line"
    if not len(cells):
        raise InputError(f"{path} has no rows. Check that it is the right file.")
    return Batch(cells, path, numbers, np.arange(len(cells)), unit), separator


def _identifier(rows: Batch, names: list[str]) -> str | None:
    """The column that names the rows. It comes first, or last as pandas' index does in Parquet."""
    cells = rows.cells
    ends = [name for name in names[:1] + names[-1:] if not pa.types.is_nested(cells[name].type)]
    text = pa.table({name: as_strings(cells[name]) for name in ends})
    return identifier_among(ends, replace(rows, cells=text))


def _numbers(rows: Batch, names: list[str], separator: str | None) -> list[Array]:
    """The values (n, width) of each of these columns."""
    columns = {name: rows.cells[name] for name in names}
    typed = {name for name, it in columns.items() if is_numeric(it) or is_vector(it.type)}
    profiles = {name: Profile(name) for name in names if name not in typed}
    for name, profile in profiles.items():
        columns[name] = without_missing(as_strings(columns[name]), MISSING)
        profile.update(columns[name], rows)
        if profile.not_numbers:
            raise InputError(
                f"{profile.examples['word']}, which is no number. Name the features in `columns`, "
                "and the column that names the rows in `key`."
            )
    for name, profile in profiles.items():
        decimal = profile.decimal(profiles.values(), separator)
        columns[name] = to_numbers(columns[name], decimal, name, rows.place)
    return [_matrix(column, name, rows) for name, column in columns.items()]


def _matrix(column: Cells, name: str, rows: Batch) -> Array:
    if not is_vector(column.type):
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())[:, None]
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if len(odd := np.flatnonzero((lengths != lengths[0]) | (lengths == 0))):
        raise InputError(
            f"{rows.place(odd[0])}: {name!r} has {lengths[odd[0]]} values, and the first row has "
            f"{lengths[0]}. Give every row the same number of features."
        )
    return np.asarray(pc.list_flatten(column).to_numpy(), float).reshape(len(lengths), -1)
