"""The one form that every source is read into: Parquet parts and a description."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from pretextlab.arrays import Array
from pretextlab.formats import require_format
from pretextlab.sources.format_1 import upgraded_description
from pretextlab.sources.schema import ColumnKind as ColumnKind
from pretextlab.sources.schema import ImageSchema, Schema
from pretextlab.store.digests import digest_of_json

FORMAT = 2
DESCRIPTION = "dataset.json"

# Reserved columns. Classes are strings, numbers are float64, and a missing value is null. Tags are
# a sorted list of strings, which is empty for a labelled row that has none.
LABEL = "@label"
LATENT = "@latent"
GROUP = "@group"
SECOND_LABEL = "@second_label"
# All that must be hidden of a row whose label is.
LABEL_COLUMNS = (LABEL, LATENT, SECOND_LABEL)
# A row's identifier, or else FILE:LINE, and its position from 0 among the rows of the source.
NAME = "@name"
ROW = "@row"
# The input column of an image dataset: height * width * channels bytes a row.
PIXELS = "pixels"

# The rows of a Parquet row group. It is small, so that a few rows can be read alone.
ROW_GROUP = 1024
VALUES_IN_A_PIECE = 2**26
MAX_ROWS_IN_MEMORY = 200_000
MAX_BYTES_IN_MEMORY = 4 * 2**30
_MOST_BYTES_KEPT = 2**24

Split = Literal["train", "validation", "test"]
# `mixed` is text beside other columns, and `vectors` is a table with a column of vectors.
Modality = Literal["text", "table", "image", "arrays", "mixed", "vectors"]


@dataclass(frozen=True)
class Dialect:
    """How the training file was written. A new file is read in its own way: this breaks ties."""

    encoding: str | None = None
    """As the user gave it. None where it was detected."""
    separator: str | None = None
    has_header: bool = False


@dataclass(frozen=True)
class DatasetInfo:
    """The description of a dataset. A model holds a copy, by which it reads new data."""

    modality: Modality
    inputs: dict[str, ColumnKind]
    """The stored columns that encoders see. For a table these are the schema's `features`."""
    title: str
    """What the data is, in a few words, for figures and reports."""
    label_names: dict[str, str] = field(default_factory=dict)
    """The user's name for each reserved column that is present."""
    image_shape: list[int] | None = None
    """[height, width, channels]"""
    notes: list[str] = field(default_factory=list)
    """What was detected or dropped while reading."""
    warnings: list[str] = field(default_factory=list)
    _: KW_ONLY
    schema: Schema = field(default_factory=Schema)
    """How a table's columns become `inputs`. By default they are the same."""
    images: ImageSchema = field(default_factory=ImageSchema)
    dialect: Dialect = field(default_factory=Dialect)
    source_rows: int | None = None
    """How many rows the source has, test rows and dropped rows included."""
    drawn_split: bool = False
    """Whether the test rows were drawn at random, and not given by the user or the data."""
    mixable: bool = False
    """Whether `source.mixed` would add inputs."""
    missing_labels: list[str | int | float] | None = None
    """All that meant "no label", detected placeholders too. Release 0.2 did not write it."""

    def __post_init__(self) -> None:
        if not self.schema.columns:
            object.__setattr__(self, "schema", Schema.of(self.inputs))

    def columns_of(self, *kinds: ColumnKind) -> list[str]:
        """The names of the inputs of these kinds, in their order."""
        return [name for name, kind in self.inputs.items() if kind in kinds]

    def save(self, folder: Path) -> None:
        fields = _json_adapter().dump_python(self, mode="json")
        (folder / DESCRIPTION).write_text(json.dumps({"format": FORMAT, **fields}))

    @classmethod
    def load(cls, folder: Path) -> "DatasetInfo":
        """Read the description in a dataset's or a model's folder, of any release."""
        header = json.loads((folder / DESCRIPTION).read_text())
        require_format(header, FORMAT, folder)
        if header["format"] == 1:
            header = upgraded_description(header)
        return _json_adapter().validate_python(header)


@cache
def _json_adapter() -> TypeAdapter[DatasetInfo]:
    return TypeAdapter(DatasetInfo)


def write_part(folder: Path, split: Split, number: int, rows: pa.Table) -> None:
    """Write one part. All parts of a dataset share one schema, and one part fits in memory."""
    pq.write_table(rows, part_path(folder, split, number), ROW_GROUP)


def part_path(folder: Path, split: Split, number: int) -> Path:
    """Where a new part goes. Its split's folder is made if need be."""
    (folder / split).mkdir(parents=True, exist_ok=True)
    return folder / split / f"part-{number:06d}.parquet"


def part_number(part: Path) -> int:
    return int(part.stem.removeprefix("part-"))


class Dataset:
    """Reads a dataset folder. A row's index is its position in the parts of its split.

    `url` is where Dask workers find the same folder: a shared path or an fsspec URL.
    """

    def __init__(
        self, folder: Path, url: str | None = None, *, labels: bool = True, finished: bool = False
    ) -> None:
        """Without `labels`, it reads as if the columns of labels were not there.

        A process lists the parts of a `finished` folder only once, however many blocks it opens.
        """
        self._is_finished = finished
        self._hidden = () if labels else LABEL_COLUMNS
        self.folder = folder
        self.url = url or str(folder)

    @cached_property
    def info(self) -> DatasetInfo:
        return DatasetInfo.load(self.folder)

    def parts(self, split: Split) -> list[Path]:
        """The split's Parquet files, in the order of their rows."""
        return list(self._listing(split).parts)

    def part_urls(self, split: Split) -> list[str]:
        return [f"{self.url}/{split}/{part.name}" for part in self.parts(split)]

    @cached_property
    def schema(self) -> pa.Schema:
        """The Arrow schema of the stored rows. `info.schema` says how they were made."""
        stored = pq.read_schema(self.parts("train")[0])
        return pa.schema([field for field in stored if field.name not in self._hidden])

    @property
    def width(self) -> int:
        """The number of pixels, numbers or vectors' entries in a row. A text counts as one."""
        sizes = (getattr(self.schema.field(name).type, "list_size", 1) for name in self.info.inputs)
        return math.prod(self.info.image_shape or [sum(sizes)])

    def is_large(self) -> bool:
        """Whether the training rows are too many to be read whole."""
        rows, pixels = self.count("train"), math.prod(self.info.image_shape or [0])
        return rows > MAX_ROWS_IN_MEMORY or 4 * rows * pixels > MAX_BYTES_IN_MEMORY

    def digest_of_inputs(self, split: Split) -> str:
        """A digest of all that an encoder sees, so that it is not fitted again for other labels."""
        info, names = self.info, set(self.info.schema.names)
        # A view may name a column by its position in the file.
        positions = [position for position, name in enumerate(info.schema.header) if name in names]
        about = [info.modality, info.inputs, info.image_shape, positions]
        named = [GROUP, ROW, NAME] if info.schema.key else [GROUP, ROW]
        columns = [*info.inputs, *(name for name in named if name in self.schema.names)]
        # A digest for each column's values and lengths, so that it matters not where parts end.
        digests = {name: (hashlib.sha256(), hashlib.sha256()) for name in columns}
        for rows in self.batches(split, columns):
            for name, both in digests.items():
                for digest, content in zip(both, _bytes_of(rows[name]), strict=True):
                    digest.update(content)
        return digest_of_json([about, [[one.hexdigest() for one in d] for d in digests.values()]])

    def count(self, split: Split) -> int:
        """The number of rows in the split."""
        return int(self._listing(split).starts[-1])

    def labelled_rows(self, split: Split, column: str = LABEL) -> Array:
        """The positions of the rows that have a label."""
        if column not in self.schema.names:
            return np.zeros(0, np.int64)
        found, start = [np.zeros(0, np.int64)], 0
        for rows in self.batches(split, [column]):
            found.append(start + np.flatnonzero(rows[column].is_valid()))
            start += len(rows)
        return np.concatenate(found)

    def batches(self, split: Split, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The split's rows, one part at a time. By default with all columns."""
        columns = self._no_rows(columns).column_names
        for part in self.parts(split):
            yield pq.ParquetFile(part).read(columns)

    def read(self, split: Split, columns: Sequence[str] | None = None) -> pa.Table:
        """All rows of the split, in memory."""
        return pa.concat_tables([self._no_rows(columns), *self.batches(split, columns)])

    def take(self, split: Split, indices: Array, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows at `indices`, a sorted integer array. Of a large split only those are read."""
        found, listing = [self._no_rows(columns)], self._listing(split)
        # A fit takes scattered rows a dozen times, and each time would read most row groups.
        if self._is_finished and len(indices) > 1 and listing.is_small:
            return _all_rows(listing).select(found[0].column_names).take(indices)
        cuts = np.searchsorted(indices, listing.starts)
        for at in np.flatnonzero(np.diff(cuts)):
            within = indices[cuts[at] : cuts[at + 1]] - listing.starts[at]
            found.append(_rows_of(listing.parts[at], within, found[0].column_names))
        return pa.concat_tables(found)

    def pieces(
        self, split: Split, indices: Array, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """As `take`, in tables that are small even where the rows are large images."""
        size = max(min(VALUES_IN_A_PIECE // self.width, MAX_ROWS_IN_MEMORY), 1)
        for start in range(0, len(indices), size):
            yield self.take(split, indices[start : start + size], columns)

    def _listing(self, split: Split) -> "_Listing":
        folder = self.folder / split
        # A draft can change twice within one tick of its folder's time.
        if self._is_finished and folder.is_dir():
            return _kept_listing(folder, folder.stat().st_mtime_ns)
        return _Listing(folder)

    def _no_rows(self, columns: Sequence[str] | None) -> pa.Table:
        empty = self.schema.empty_table()
        return empty if columns is None else empty.select(list(columns))


class _Listing:
    """The parts in one split's folder."""

    def __init__(self, folder: Path) -> None:
        self.parts = sorted(folder.glob("part-*.parquet"))

    @cached_property
    def is_small(self) -> bool:
        if not 0 < len(self.parts) <= 4:
            return False
        files = map(pq.read_metadata, self.parts)
        groups = [file.row_group(at) for file in files for at in range(file.num_row_groups)]
        size = sum(one.total_byte_size + 8 * one.num_rows * one.num_columns for one in groups)
        return bool(size <= _MOST_BYTES_KEPT)

    @cached_property
    def starts(self) -> Array:
        """(parts + 1,) the position of each part's first row, and then the number of rows."""
        return np.cumsum([0, *(pq.read_metadata(part).num_rows for part in self.parts)])


@lru_cache(maxsize=64)
def _kept_listing(folder: Path, version: int) -> _Listing:
    """`version` is the folder's time of change, since a damaged store entry is made again."""
    return _Listing(folder)


@lru_cache(maxsize=2)
def _all_rows(listing: _Listing) -> pa.Table:
    return pa.concat_tables(pq.ParquetFile(part).read() for part in listing.parts).combine_chunks()


def _rows_of(part: Path, indices: Array, columns: list[str]) -> pa.Table:
    """The rows at these sorted positions within one part."""
    file = pq.ParquetFile(part)
    sizes = np.array([file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)])
    ends = np.cumsum(sizes)
    groups, place = np.unique(np.searchsorted(ends, indices, "right"), return_inverse=True)
    skipped = ends[groups] - np.cumsum(sizes[groups])
    return file.read_row_groups(groups.tolist(), columns).take(indices - skipped[place])


def _bytes_of(column: pa.ChunkedArray) -> tuple[bytes, bytes]:
    """What to hash of a column: its values, and for text or images each value's length."""
    if pa.types.is_fixed_size_list(column.type):
        column = pc.list_flatten(column)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy().tobytes(), b""
    cells = column.cast(pa.large_binary())
    lengths = pc.binary_length(cells).fill_null(-1).to_numpy().tobytes()
    return b"".join(cells.drop_null().to_pylist()), lengths
