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
from pretextlab.sources.dataset import LABEL, PIXELS, ROW, DatasetInfo, Split, write_part
from pretextlab.sources.images.catalog import Catalog
from pretextlab.sources.images.decode import ImageDecoder, decode_parts, describe_unreadable
from pretextlab.sources.images.files import DAMAGE, Files, is_archive, is_image, walk
from pretextlab.sources.images.label_search import find_catalog, images_root, label_paths
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.new_images import read_new_images
from pretextlab.sources.images.objects import image_rows
from pretextlab.sources.images.parquet import open_images, parquet_images
from pretextlab.sources.images.source import ImageSource
from pretextlab.sources.images.split import split_images
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.layout import Hints

__all__ = ["image_rows", "ingest_images", "input_files", "is_image_source", "read_new_images"]


def ingest_images(spec: ImageSource, folder: Path, seed: int, backend: Backend = LOCAL) -> None:
    channels = 1 if spec.color == "grey" else 3
    decoder = ImageDecoder(spec.size, spec.size, channels, spec.resize, spec.max_pixels)
    folder.mkdir(parents=True, exist_ok=True)
    with open_images(images_root(spec), folder, spec.image) as files:
        catalog, _ = find_catalog(files, spec)
        unreadable = _write(
            files, catalog, split_images(catalog, spec, seed), decoder, folder, backend
        )
    if unreadable:
        catalog.warnings.append(
            f"{len(unreadable)} unreadable images were left out: {describe_unreadable(unreadable)}."
        )
    if LABEL in catalog.columns and (bare := len(catalog.names) - len(catalog.columns[LABEL])):
        catalog.notes.append(f"{bare} images have no label, and serve the pretext only.")
    reader = {"resize": spec.resize, "max_pixels": spec.max_pixels, "image": files.column}
    reader |= {"rows": len(catalog.names), "drawn_split": catalog.drawn_split}
    DatasetInfo(
        "image",
        {PIXELS: "image"},
        catalog.title,
        catalog.label_names,
        [spec.size, spec.size, channels],
        catalog.notes,
        catalog.warnings,
        reader,
    ).save(folder)


def input_files(spec: ImageSource) -> list[Path]:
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
    batch = next(open_table(table, Hints(usual_header=True)).batches(), None)
    rows = [] if batch is None else batch.cells.slice(0, 20).to_pylist()
    cells = [cell for row in rows for cell in row.values() if is_image(cell)]
    index = NameIndex(list(filter(is_image, walk(table.parent))) if cells else [])
    return any(index.candidates(cell) for cell in cells)


def _write(
    files: Files,
    catalog: Catalog,
    sides: dict[Split, list[str]],
    decoder: ImageDecoder,
    folder: Path,
    backend: Backend,
) -> dict[str, str]:
    """Write both sides, and return the unreadable images with the cause for each."""
    unreadable: dict[str, str] = {}
    done, total = 0, sum(map(len, sides.values()))
    positions = {name: row for row, name in enumerate(catalog.order or catalog.names)}
    for side, names in sides.items():
        number = -1
        for number, (found, rows) in enumerate(
            decode_parts(files, names, decoder, unreadable, backend)
        ):
            rows = rows.append_column(ROW, pa.array([positions[name] for name in found]))
            for column, values in catalog.columns.items():
                kind = pa.scalar(next(iter(values.values()))).type
                rows = rows.append_column(column, pa.array(map(values.get, found), kind))
            write_part(folder, side, number, rows)
            done += len(found)
            progress.advance("Reading images", done + len(unreadable), total)
        if number < 0 and (side == "train" or names):
            cause = f"Unreadable: {describe_unreadable(unreadable, 5)}. Repair or replace them."
            raise InputError(
                f"{files.path} leaves no image for the {side} set. "
                + (cause if unreadable else "Change the split.")
            )
    return unreadable
