"""The one form that every source is read into: Parquet parts and a description."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from pretextlab.formats import require_format

FORMAT = 1

# Reserved columns. Classes are strings, numbers are float64, and a missing value is null.
LABEL = "@label"
LATENT = "@latent"
GROUP = "@group"
SECOND_LABEL = "@second_label"
NAME = "@name"
# The input column of an image dataset: height * width * channels bytes a row.
PIXELS = "pixels"

Split = Literal["train", "test"]
Modality = Literal["text", "table", "image", "arrays"]
ColumnKind = Literal["text", "number", "category", "image", "vector"]


@dataclass(frozen=True)
class DatasetInfo:
    modality: Modality
    inputs: dict[str, ColumnKind]
    title: str
    """What the data is, in a few words, for figures and reports."""
    label_names: dict[str, str] = field(default_factory=dict)
    """The user's name for each reserved column that is present."""
    image_shape: list[int] | None = None
    """[height, width, channels]"""
    notes: list[str] = field(default_factory=list)
    """What was detected or dropped while reading."""
    warnings: list[str] = field(default_factory=list)
    reader: dict[str, Any] = field(default_factory=dict)
    """What the reader must know to read new rows in the same way."""

    def save(self, folder: Path) -> None:
        (folder / "dataset.json").write_text(json.dumps({"format": FORMAT, **asdict(self)}))

    @classmethod
    def load(cls, folder: Path) -> "DatasetInfo":
        header = json.loads((folder / "dataset.json").read_text())
        require_format(header, FORMAT, folder)
        del header["format"]
        return cls(**header)


def write_part(folder: Path, split: Split, number: int, rows: pa.Table) -> None:
    """Write one part. All parts of a dataset share one schema, and one part fits in memory."""
    (folder / split).mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, folder / split / f"part-{number:06d}.parquet")


class Dataset:
    """Reads a dataset folder. A row's index is its position in the parts of its split.

    `url` is where Dask workers find the same folder: a shared path or an fsspec URL.
    """

    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = folder
        self.url = url or str(folder)
        self.info = DatasetInfo.load(folder)

    def parts(self, split: Split) -> list[Path]:
        return sorted((self.folder / split).glob("part-*.parquet"))

    def part_urls(self, split: Split) -> list[str]:
        return [f"{self.url}/{split}/{part.name}" for part in self.parts(split)]

    @property
    def schema(self) -> pa.Schema:
        return pq.read_schema(self.parts("train")[0])

    def count(self, split: Split) -> int:
        return sum(pq.read_metadata(part).num_rows for part in self.parts(split))

    def batches(self, split: Split, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        for part in self.parts(split):
            yield pq.ParquetFile(part).read(columns)

    def read(self, split: Split, columns: Sequence[str] | None = None) -> pa.Table:
        return pa.concat_tables([self._no_rows(columns), *self.batches(split, columns)])

    def take(self, split: Split, indices: Any, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows at `indices`, a sorted integer array, read one part at a time."""
        found, start = [self._no_rows(columns)], 0
        for part in self.parts(split):
            file = pq.ParquetFile(part)
            stop = start + file.metadata.num_rows
            inside = indices[(indices >= start) & (indices < stop)]
            if len(inside):
                found.append(file.read(columns).take(inside - start))
            start = stop
        return pa.concat_tables(found)

    def _no_rows(self, columns: Sequence[str] | None) -> pa.Table:
        empty = self.schema.empty_table()
        return empty if columns is None else empty.select(list(columns))
