"""Reads any set of images into a dataset: shuffled Parquet parts of square uint8 pixels."""

import tarfile
import zipfile
from itertools import islice
from pathlib import Path

import pyarrow as pa

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL, PIXELS, DatasetInfo, Split, write_part
from pretextlab.sources.images.catalog import Catalog, from_folders
from pretextlab.sources.images.decode import Decoder, decode_parts, describe_unreadable
from pretextlab.sources.images.files import DAMAGE, Files, is_archive, is_image, open_files, walk
from pretextlab.sources.images.labels_table import from_table, table_among
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.new_images import image_rows, read_new_images
from pretextlab.sources.images.split import split_images
from pretextlab.sources.images.yearbook import from_yearbook_names
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.read import open_table
from pretextlab.spec.images import ImageSource, Yearbook

__all__ = ["image_rows", "ingest_images", "input_files", "is_image_source", "read_new_images"]


def ingest_images(spec: ImageSource, folder: Path, seed: int) -> None:
    channels = 1 if spec.color == "grey" else 3
    decoder = Decoder(spec.size, spec.size, channels, spec.resize, spec.max_pixels)
    folder.mkdir(parents=True, exist_ok=True)
    with open_files(_root(spec), scratch=folder) as files:
        catalog = _catalog(files, spec)
        unreadable = _write(files, catalog, split_images(catalog, spec, seed), decoder, folder)
    if unreadable:
        catalog.warnings.append(
            f"{len(unreadable)} unreadable images were left out: {describe_unreadable(unreadable)}."
        )
    if LABEL in catalog.columns and (bare := len(catalog.names) - len(catalog.columns[LABEL])):
        catalog.notes.append(f"{bare} images have no label, and serve the pretext only.")
    DatasetInfo(
        "image",
        {PIXELS: "image"},
        catalog.title,
        catalog.label_names,
        [spec.size, spec.size, channels],
        catalog.notes,
        catalog.warnings,
        {"resize": spec.resize, "max_pixels": spec.max_pixels, "unreadable": unreadable},
    ).save(folder)


def input_files(spec: ImageSource) -> list[Path]:
    """Every file that the result depends on. Names matter too, as they may hold the labels."""
    root = _root(spec)
    found = [root / name for name in sorted(walk(root))] if root.is_dir() else [root]
    others = [spec.path, spec.labels, *spec.train_lists, *spec.test_lists]
    return [path for path in dict.fromkeys([*found, *others]) if path and path.is_file()]


def is_image_source(path: Path | str) -> bool:
    """Whether `path` is an image, a folder or archive of images, or a table that names images."""
    path = Path(path)
    try:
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


def _root(spec: ImageSource) -> Path:
    """Where the images are: the path itself, or the folder of a labels table."""
    if spec.path is None:
        raise InputError("The images have no path. Pass --data, or set `source.path`.")
    is_table = spec.path.is_file() and not (is_archive(spec.path) or is_image(spec.path.name))
    return spec.path.parent if is_table else spec.path


def _catalog(files: Files, spec: ImageSource) -> Catalog:
    if spec.task == "none":
        return from_folders(files, spec)
    if spec.labels is not None:
        return from_table(files, _given_table(spec.labels, files), spec)
    if spec.path is not None and spec.path != files.path:
        return from_table(files, spec.path, spec)
    if isinstance(spec, Yearbook) and (catalog := from_yearbook_names(files.images)):
        return catalog
    if table := table_among(files):
        return from_table(files, table, spec)
    if isinstance(spec, Yearbook):
        raise InputError(
            f"{files.path} has no labels table, and its images ({files.images[0]}, ...) are not "
            "named as Yearbook's are: F/1944_State_City_School_1-2.png. Add a labels.csv with a "
            "`year` column, or run `pretextlab init` for other kinds of images."
        )
    catalog = from_folders(files, spec)
    if (
        spec.label not in (None, "folder")
        or spec.second_label is not None
        or spec.group is not None
    ):
        if spec.label is None or LABEL not in catalog.columns:
            raise InputError(
                f"{files.path} holds no labels table, so it has no column to name in "
                "`source.label`, `second_label` or `group`. Give a table in `source.labels`."
            )
        catalog.label_names[LABEL] = str(spec.label)
    return catalog


def _given_table(path: Path, files: Files) -> Path | str:
    if path.is_file():
        return path
    inside = [name for name in files.tables if Path(name).name == path.name]
    if len(inside) != 1:
        raise InputError(f"The labels table {path} does not exist. Check `source.labels`.")
    return inside[0]


def _write(
    files: Files, catalog: Catalog, sides: dict[Split, list[str]], decoder: Decoder, folder: Path
) -> dict[str, str]:
    """Write both sides, and return the unreadable images with the cause for each."""
    unreadable: dict[str, str] = {}
    done, total = 0, sum(map(len, sides.values()))
    for side, names in sides.items():
        number = -1
        for number, (found, rows) in enumerate(decode_parts(files, names, decoder, unreadable)):
            for column, values in catalog.columns.items():
                kind = pa.scalar(next(iter(values.values()))).type
                rows = rows.append_column(column, pa.array(map(values.get, found), kind))
            write_part(folder, side, number, rows)
            done += len(found)
            progress.advance("Reading images", done + len(unreadable), total)
        if number < 0 and (side == "train" or LABEL in catalog.columns):
            cause = f"Unreadable: {describe_unreadable(unreadable, 5)}. Repair or replace them."
            raise InputError(
                f"{files.path} leaves no image for the {side} set. "
                + (cause if unreadable else "Put labelled images on both sides of the split.")
            )
    return unreadable
