"""Reads any set of images into a dataset: shuffled Parquet parts of square uint8 pixels."""

import tarfile
import zipfile
from itertools import islice
from pathlib import Path

import pyarrow as pa

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import PIXELS, ROW, DatasetInfo, write_part
from pretextlab.sources.images.decode import ImageDecoder, decode_images, describe_unreadable
from pretextlab.sources.images.files import DAMAGE, is_archive, is_image, walk
from pretextlab.sources.images.labels import ImageLabels, read_labels
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.parquet import parquet_images
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.images.split import ImageSplit, split_images
from pretextlab.sources.images.table import ImageTable, images_root, label_paths, open_image_table
from pretextlab.sources.schema import ImageSchema
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.layout import Hints


def ingest_images(spec: ImageSettings, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
    """Write the dataset into `folder`. Names and labels are held, but only a few parts' pixels."""
    channels = 1 if spec.color == "grey" else 3
    decoder = ImageDecoder(spec.size, spec.size, channels, spec.resize, spec.max_pixels)
    folder.mkdir(parents=True, exist_ok=True)
    with open_image_table(spec, folder) as images:
        labels = read_labels(images)
        split = split_images(images, labels, seed)
        _write_parts(images, labels, split, decoder, folder, backend)
    DatasetInfo(
        modality="image",
        inputs={PIXELS: "image"},
        title=images.title,
        label_names=labels.names,
        image_shape=[spec.size, spec.size, channels],
        notes=images.notes,
        warnings=images.warnings,
        images=ImageSchema(images.files.column, spec.resize, spec.max_pixels),
        source_rows=len(images.names),
        drawn_split=split.is_drawn,
        missing_labels=labels.marks,
    ).save(folder)


def _write_parts(
    images: ImageTable,
    labels: ImageLabels,
    split: ImageSplit,
    decoder: ImageDecoder,
    folder: Path,
    backend: Backend,
) -> None:
    """Decode and write every side. Unreadable images are left out, with a warning."""
    unreadable: dict[str, str] = {}
    done, total = 0, sum(map(len, split.rows.values()))
    columns = pa.table({ROW: pa.array(range(len(images.names)), pa.int64())} | labels.values)
    for side, rows in split.rows.items():
        decoded = decode_images(images.files, [images.names[row] for row in rows], decoder, backend)
        start = written = 0
        while some := list(islice(decoded, decoder.part_rows)):
            part, failed = decoder.table_of(some)
            others = columns.take(rows[start : start + len(some)])
            part = pa.table(part.columns + others.columns, part.column_names + others.column_names)
            if len(failed) < len(some):
                readable = part.filter(part[PIXELS].is_valid()) if failed else part
                write_part(folder, side, written, readable)
                written += 1
            unreadable |= failed
            start, done = start + len(some), done + len(some)
            progress.advance("Reading images", done, total)
        if not written and (len(rows) or (side == "train" and not len(split.rows["validation"]))):
            cause = f"Unreadable: {describe_unreadable(unreadable, 5)}. Repair or replace them."
            raise InputError(
                f"{images.files.path} leaves no image for the {side} set. "
                + (cause if unreadable else "Change the split.")
            )
    if unreadable:
        images.warnings.append(
            f"{len(unreadable)} unreadable images were left out: {describe_unreadable(unreadable)}."
        )


def input_files(spec: ImageSettings) -> list[Path]:
    """Every file that the result depends on. Names matter too, as they may hold the labels."""
    root = images_root(spec)
    found = [root / name for name in sorted(walk(root))] if root.is_dir() else [root]
    found = parquet_images(root) or found
    others = [spec.path, *label_paths(spec), *spec.train_lists, *spec.test_lists]
    return [path for path in dict.fromkeys([*found, *others]) if path and path.is_file()]


def is_image_source(path: Path | str) -> bool:
    """Whether `path` is an image, holds images, or is a table that names images."""
    path = Path(path)
    try:
        if parquet_images(path):
            return True
        if path.is_dir():
            images = [is_image(name) for name in islice(walk(path), 1000)]
            return sum(images) > len(images) / 2
        if not path.is_file() or is_image(path.name):
            return path.is_file()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return any(map(is_image, archive.namelist()))
        if is_archive(path):
            with tarfile.open(path) as members:
                return any(is_image(member.name) for member in islice(members, 1000))
        return _names_images(path)
    except (InputError, *DAMAGE):
        return False


def _names_images(table: Path) -> bool:
    """Whether one of the first rows names an image file that lies beside the table."""
    batch = next(open_table(table, Hints(usual_header=True)).batches(), None)
    rows = [] if batch is None else batch.cells.slice(0, 20).to_pylist()
    cells = [cell for row in rows for cell in row.values() if is_image(cell)]
    index = NameIndex(list(filter(is_image, walk(table.parent))) if cells else [])
    return any(index.candidates(cell) for cell in cells)
