"""Any set of images as a table: a row for each image, and the tables that are joined to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from posixpath import basename, splitext

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.numbers import without_missing
from pretextlab.sources.dataset import LABEL, NAME
from pretextlab.sources.images.attached import (
    AttachedTable,
    FileInMemory,
    batch_of_images,
    read_attached,
)
from pretextlab.sources.images.files import Files, is_archive, is_image
from pretextlab.sources.images.folders import class_folders, settings_for_folders
from pretextlab.sources.images.names import NameIndex, name_cells
from pretextlab.sources.images.parquet import open_images, parquet_images
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.images.yearbook import yearbook_table
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.label_files import LabelFile, is_ours
from pretextlab.sources.tables.missing_labels import LabelCounts, label_marks, review_labels
from pretextlab.sources.tables.names import NoSuchLabelError, listing, match, printable
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.row_ids import ROW_ID, checksum, is_row_id, parse_row_id
from pretextlab.sources.tables.sheet_rows import SearchableRows
from pretextlab.sources.tables.spreadsheet import without_guard


@dataclass
class ImageTable:
    """The rows of an image set. `join` gives any column of an attached table for these rows."""

    files: Files
    spec: ImageSettings
    names: list[str]
    """The image of each row. A row's position here is its ROW in the dataset."""
    title: str
    own: AttachedTable | None = None
    """What came with the images: a table, their folders' names, or Parquet's other columns."""
    given: list[AttachedTable] = field(default_factory=list)
    """Further files of labels. Where they differ, the last one counts."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for table in self.attached:
            self.notes += table.notes
            self.warnings += table.warnings

    @property
    def attached(self) -> list[AttachedTable]:
        return [self.own, *self.given] if self.own else self.given

    @property
    def image_column(self) -> str:
        """What the column of images is called in a sheet."""
        return self.files.column or "path"

    def batch(self, columns: Mapping[str, pa.Array], path: Path | None = None) -> Batch:
        """`columns`, each with a cell for every row. Messages say that they are from `path`."""
        return replace(self._rows, cells=pa.table(columns), path=path or self.files.path)

    def checksum(self, row: int) -> str:
        """For a row's id: of the file's name, or of the content of an image in Parquet."""
        name = self.names[row]
        in_parquet = self.files.column is not None
        return checksum(self.files.read(name) if in_parquet else printable(name).encode())

    def join(self, table: AttachedTable, column: str, *, are_tags: bool = False) -> pa.ChunkedArray:
        """The cell of `column` for each row, which is empty where `table` lacks that image."""
        if table.is_sheet:
            file = self._located_sheet(table, column, are_tags)
        else:
            names = name_cells(image or "" for image in table.images)
            keyed = table.as_file({NAME: names, LABEL: table.cells(column)})
            file = LabelFile(keyed, LABEL, NAME, FileInMemory([self._rows]), are_tags)
        cells, used = file.labels(self._rows, 0)
        file.mark_used(used)
        self.warnings += [text for text in file.warnings() if text not in self.warnings]
        return cells

    @cached_property
    def _rows(self) -> Batch:
        return batch_of_images(self.files.path, self.names, {NAME: name_cells(self.names)})

    def _located_sheet(self, sheet: AttachedTable, column: str, are_tags: bool) -> LabelFile:
        """Find the rows of a sheet by their ids, and check them against the images it shows."""
        image, rows = self.image_column, self.batch({self.image_column: self._rows.cells[NAME]})
        columns = {ROW_ID: sheet.cells(str(sheet.key)), LABEL: sheet.cells(column)}
        if shown := match(image, sheet.columns):
            found = map(self._images_shown_as, sheet.cells(shown[0]).to_pylist())
            columns[image] = name_cells(it[0] if len(it) == 1 else "" for it in found)
        file = LabelFile(
            sheet.as_file(columns), LABEL, self.spec.key, FileInMemory([rows]), are_tags
        )
        file.find_rows(
            SearchableRows(
                lambda select: select(rows),
                [image],
                label=None,
                checksums=lambda batch: map(self.checksum, batch.positions),
                name_column=image,
            )
        )
        return file

    def _images_shown_as(self, cell: str) -> list[str]:
        """The images that a cell in a sheet's column of images may mean."""
        if self.files.column is None:
            return self._index.candidates(cell.removeprefix("'")) if cell else []
        # Images from Parquet were saved beside the sheet, each under its row's id.
        if not is_row_id(stem := splitext(basename(cell))[0]):
            return []
        row, check = parse_row_id(stem, cell)
        if row < len(self.names) and check in (None, self.checksum(row)):
            return [self.names[row]]
        return self._names_by_checksum[check]

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    @cached_property
    def _names_by_checksum(self) -> defaultdict[str | None, list[str]]:
        names = defaultdict[str | None, list[str]](list)
        for row, name in enumerate(self.names):
            names[self.checksum(row)].append(name)
        return names


@contextmanager
def open_image_table(spec: ImageSettings, scratch: Path | None = None) -> Iterator[ImageTable]:
    """Open the source. Its images can be read until the block ends, from copies in `scratch`."""
    with open_images(images_root(spec), scratch, spec.image) as files:
        yield image_table(files, spec)


def images_root(spec: ImageSettings) -> Path:
    """Where the images are: the path itself, or the folder of a labels table."""
    path = spec.path
    if path is None:
        raise InputError("The images have no path. Pass --data, or set `source.path`.")
    is_table = path.is_file() and not (is_image(path.name) or parquet_images(path))
    return path.parent if is_table and not is_archive(path) else path


def label_paths(spec: ImageSettings) -> list[Path]:
    """`spec.labels`, with each glob or folder replaced by its files."""
    paths = []
    for path in [spec.labels] if isinstance(spec.labels, Path) else spec.labels or []:
        is_several = path.is_dir() or (not path.exists() and bool(set("*?") & set(str(path))))
        paths += table_files(path) if is_several else [path]
    return paths


def image_table(files: Files, spec: ImageSettings) -> ImageTable:
    """Find where the images keep their labels: in tables, in folders or in file names."""
    paths = [] if spec.task == "none" else [_located(path, files) for path in label_paths(spec)]
    given = [read_attached(files, path, spec) for path in paths]

    def all_images(own: AttachedTable | None, settings: ImageSettings = spec) -> ImageTable:
        return ImageTable(files, settings, files.images, files.path.name, own, given)

    def listed_in(own: AttachedTable, title: str, settings: ImageSettings = spec) -> ImageTable:
        names = list(dict.fromkeys(filter(None, own.images)))
        return ImageTable(files, settings, names, title, own, given)

    if files.rows:
        return all_images(AttachedTable(files.rows, files.images))
    # Sheets add to the labels that came with image files, and any other table replaces them.
    if not all(is_ours(table.columns) for table in given):
        return all_images(None)
    if spec.path is not None and spec.path != files.path:
        return listed_in(read_attached(files, spec.path, spec), spec.path.name)
    if spec.task == "none":
        return all_images(None)
    if spec.kind == "yearbook" and not given and (portraits := yearbook_table(files)):
        return listed_in(portraits, "Yearbook", spec.model_copy(update={"missing_labels": ()}))
    if shipped := _table_among(files, paths):
        table = read_attached(files, shipped, spec)
        if not table.is_sheet:
            return all_images(table)
        given.insert(0, table)
    if given:
        return all_images(_folders_beside(given, files, spec))
    return all_images(_folders_alone(files, spec), settings_for_folders(spec))


def _folders_beside(
    sheets: list[AttachedTable], files: Files, spec: ImageSettings
) -> AttachedTable | None:
    """Class folders count if they leave some images without a label, or a sheet has their names."""
    column = spec.label if isinstance(spec.label, str) else "label"
    if (table := class_folders(files, column)) is None:
        return None
    settings, counts = settings_for_folders(spec), LabelCounts(f"{spec.path}: the folders' names")
    counts.update(cells := table.cells(column))
    placeholders, _ = review_labels([counts], len(files.images), settings)
    labels = without_missing(cells, label_marks(settings) + placeholders).drop_null()
    typed = (sheet.cells(name) for sheet in sheets for name in sheet.columns)
    are_named = any(pc.any(pc.is_in(without_guard(it), labels.unique())).as_py() for it in typed)
    return table if are_named or len(labels) < len(files.images) else None


def _folders_alone(files: Files, spec: ImageSettings) -> AttachedTable | None:
    """Without any table, folders give the labels if there are at least two."""
    if spec.kind == "yearbook":
        raise InputError(
            f"{files.path} has no labels table, and its images ({files.images[0]}, ...) are not "
            "named as Yearbook's are: F/1944_State_City_School_1-2.png. Add a labels.csv with a "
            "`year` column, or run `pretextlab init` for other kinds of images."
        )
    column = spec.label if isinstance(spec.label, str) else "folder"
    table = class_folders(files, column)
    if table and len(table.cells(column).unique()) < 2:
        table = None
    names_others = any(name is not None for name in (spec.second_label, spec.group, spec.split))
    if names_others or (table is None and spec.label not in (None, "folder")):
        raise (InputError if names_others else NoSuchLabelError)(
            f"{files.path} holds no labels table, so it has no column to name in `source.label`, "
            "`second_label`, `group` or `split`. Give a table in `source.labels`."
        )
    return table


def _located(path: Path, files: Files) -> Path | str:
    """A table on disk, or else the name of the one in the archive that is called so."""
    if path.is_file():
        return path
    inside = [name for name in files.tables if Path(name).name == path.name]
    if len(inside) != 1:
        raise InputError(f"The labels table {path} does not exist. Check `source.labels`.")
    return inside[0]


def _table_among(files: Files, given: list[Path | str]) -> str | None:
    """The name of the table that lies among the images, other than those `given`."""
    known = {(files.path / it if isinstance(it, str) else it).resolve() for it in given}
    tables = [name for name in files.tables if (files.path / name).resolve() not in known]
    usual = [name for name in tables if basename(name).lower().startswith(("label", "meta"))]
    found = usual or tables
    if len(found) > 1:
        raise InputError(
            f"{files.path} holds several tables: {listing(found)}. Name the one with the labels "
            "in `source.labels`."
        )
    return found[0] if found else None
