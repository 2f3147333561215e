"""Finds where a set of images keeps its labels: in tables, in folders or in file names."""

from pathlib import Path
from posixpath import basename

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL
from pretextlab.sources.images.catalog import (
    Catalog,
    folder_classes,
    folder_rows,
    from_folders,
    without_placeholders,
)
from pretextlab.sources.images.files import Files, is_archive, is_image
from pretextlab.sources.images.image_table import ImageTable, read_image_table
from pretextlab.sources.images.labels_table import add_tables
from pretextlab.sources.images.parquet import parquet_images
from pretextlab.sources.images.source import ImageSource, Yearbook
from pretextlab.sources.images.yearbook import from_yearbook_names
from pretextlab.sources.tables.files import table_files
from pretextlab.sources.tables.names import NoSuchLabelError, listing


def images_root(spec: ImageSource) -> Path:
    """Where the images are: the path itself, or the folder of a labels table."""
    path = spec.path
    if path is None:
        raise InputError("The images have no path. Pass --data, or set `source.path`.")
    is_table = path.is_file() and not (is_image(path.name) or parquet_images(path))
    return path.parent if is_table and not is_archive(path) else path


def label_paths(spec: ImageSource) -> list[Path]:
    """With each glob or folder replaced by its files. A path may also name one in an archive."""
    paths = []
    for path in [spec.labels] if isinstance(spec.labels, Path) else spec.labels or []:
        is_several = path.is_dir() or (not path.exists() and bool(set("*?") & set(str(path))))
        paths += table_files(path) if is_several else [path]
    return paths


def find_catalog(files: Files, spec: ImageSource) -> tuple[Catalog, ImageTable | None]:
    """Also the table that came with the images, if there is one."""
    catalog = Catalog(files.path.name, files.images)
    own = ImageTable(files.rows, files.images) if files.rows else None
    wanted = [] if spec.task == "none" else [_given(path, files) for path in label_paths(spec)]
    order = files.images
    if spec.path is not None and spec.path != files.path:
        own = read_image_table(files, spec.path, spec, order)
        order = list(dict.fromkeys(filter(None, own.images)))
    given = [read_image_table(files, table, spec, order) for table in wanted]
    # Suggested rows add to the labels that came with the images. Another table replaces them.
    if not files.rows and not all(table.by_row_id for table in given):
        own = None
    elif own and spec.path and not files.rows:
        catalog = Catalog(spec.path.name, sorted(order), order=order)
    elif own is None and spec.task != "none":
        if not given and isinstance(spec, Yearbook) and (named := from_yearbook_names(order)):
            return named, None
        if shipped := _table_among(files, wanted):
            own = read_image_table(files, shipped, spec, order)
        if own and own.by_row_id:
            given.insert(0, own)
            own = None
    if own is None and not given:
        return _without_a_table(files, spec), None
    add_tables(catalog, own or _partly_sorted(files, given, spec), given, spec)
    return catalog, own


def _partly_sorted(files: Files, given: list[ImageTable], spec: ImageSource) -> ImageTable | None:
    """Class folders count beside suggested rows if some images are in none of them."""
    classes = folder_classes(files.images)
    if not (classes and all(table.by_row_id for table in given)):
        return None
    name = spec.label if isinstance(spec.label, str) else "label"
    rows = folder_rows(classes, name, files.path)
    known, _ = without_placeholders(rows.cells[name], len(files.images), spec)
    if len(known) - known.null_count == len(files.images):
        return None
    return ImageTable([rows], list(classes), notes=["Labels are also the folders' names."])


def _without_a_table(files: Files, spec: ImageSource) -> Catalog:
    if spec.task == "none":
        return from_folders(files, spec)
    if isinstance(spec, Yearbook):
        raise InputError(
            f"{files.path} has no labels table, and its images ({files.images[0]}, ...) are not "
            "named as Yearbook's are: F/1944_State_City_School_1-2.png. Add a labels.csv with a "
            "`year` column, or run `pretextlab init` for other kinds of images."
        )
    catalog = from_folders(files, spec)
    has_others = any(name is not None for name in (spec.second_label, spec.group, spec.split))
    if spec.label not in (None, "folder") or has_others:
        if spec.label is None or LABEL not in catalog.columns:
            raise (InputError if has_others else NoSuchLabelError)(
                f"{files.path} holds no labels table, so it has no column to name in "
                "`source.label`, `second_label`, `group` or `split`. Give a table in "
                "`source.labels`."
            )
        catalog.label_names[LABEL] = str(spec.label)
    return catalog


def _given(path: Path, files: Files) -> Path | str:
    if path.is_file():
        return path
    inside = [name for name in files.tables if Path(name).name == path.name]
    if len(inside) != 1:
        raise InputError(f"The labels table {path} does not exist. Check `source.labels`.")
    return inside[0]


def _table_among(files: Files, given: list[Path | str]) -> str | None:
    """The table that was shipped with the images."""
    known = {(files.path / t if isinstance(t, str) else t).resolve() for t in given}
    tables = [name for name in files.tables if (files.path / name).resolve() not in known]
    usual = [name for name in tables if basename(name).lower().startswith(("label", "meta"))]
    found = usual or tables
    if len(found) > 1:
        raise InputError(
            f"{files.path} holds several tables: {listing(found)}. Name the one with the labels "
            "in `source.labels`."
        )
    return found[0] if found else None
