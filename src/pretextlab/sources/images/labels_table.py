"""Labels from a table that has a row for each image."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import basename, dirname
from typing import Any

from pretextlab.errors import InputError
from pretextlab.sources.dataset import GROUP, LABEL, SECOND_LABEL
from pretextlab.sources.images.catalog import Catalog, Value
from pretextlab.sources.images.files import DAMAGE, Files, is_image
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.tables.labels import Labels
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.names import canonical, find_column, listing, match
from pretextlab.sources.tables.numbers import without_missing
from pretextlab.sources.tables.read import Batch, open_table
from pretextlab.sources.tables.split import named_test_rows
from pretextlab.spec.images import ImageSource, Yearbook

_USUAL_LABELS = ("label", "class", "target", "category", "y")
_DATES, _GENDERS = ("year", "born", "date"), ("gender", "sex")


def table_among(files: Files) -> str | None:
    """The table that was shipped with the images."""
    usual = [name for name in files.tables if basename(name).lower().startswith(("label", "meta"))]
    found = usual or files.tables
    if len(found) > 1:
        raise InputError(
            f"{files.path} holds several tables: {listing(found)}. Name the one with the labels "
            "in `source.labels`."
        )
    return found[0] if found else None


def from_table(files: Files, table: Path | str, spec: ImageSource) -> Catalog:
    """`table` is a path on disk, or the name of one of `files`."""
    batches, notes, separator = _read(files, table, spec)
    spec = spec.model_copy(update={"separator": separator})
    place, columns = str(batches[0].path), batches[0].cells.column_names
    index, base = NameIndex(files.images), dirname(table) if isinstance(table, str) else ""
    key = _file_column(batches[0], index, base, files.path)
    references = [cell for batch in batches for cell in batch.cells[key].to_pylist()]
    places = (batch.place(row) for batch in batches for row in range(len(batch.cells)))
    images = [index.find(*found, base) for found in zip(references, places, strict=True)]

    catalog = Catalog(files.path.name, files.images, notes=notes)
    split = next(iter(match("split", columns)), None)
    roles = _roles([name for name in columns if name not in (key, split)], columns, spec, place)
    for role, column in roles.items():
        values = _values(batches, column, role, spec, catalog.notes)
        catalog.add(role, column, _by_image(images, values, column, batches))
    if split:
        marks = (mark for b in batches for mark in named_test_rows(b.cells[split], split, b))
        catalog.test = {image for image, mark in zip(images, marks, strict=True) if image and mark}
    if lost := [text for text, image in zip(references, images, strict=True) if image is None]:
        catalog.warnings.append(f"{len(lost)} rows of {place} name no image: {listing(lost, 5)}.")
    if spec.path == table:
        catalog.title, catalog.names = Path(table).name, sorted(set(filter(None, images)))
    return catalog


def _read(
    files: Files, table: Path | str, spec: ImageSource
) -> tuple[list[Batch], list[str], str | None]:
    given = [name for name in (spec.label, spec.second_label, spec.group) if isinstance(name, str)]
    hints = Hints(spec.separator, None, spec.skip_lines, spec.encoding, tuple(given), True)
    with tempfile.TemporaryDirectory() as folder:
        path = table if isinstance(table, Path) else Path(folder, basename(table))
        shown = table if isinstance(table, Path) else files.path / table
        try:
            if isinstance(table, str):
                path.write_bytes(files.read(table))
            file = open_table(path, hints)
            if any(map(is_image, file.names)):  # The first row is no header.
                file = open_table(path, replace(hints, header=False))
            batches = [replace(batch, path=shown) for batch in file.batches()]
        except InputError as error:
            raise InputError(str(error).replace(str(path), str(shown))) from None
        except DAMAGE as error:
            raise InputError(f"{shown} is damaged ({error}). Pack the archive again.") from None
    if not batches:
        raise InputError(f"{shown} has no rows. Add a row for each labelled image.")
    mended = [f"{shown.name}: {count} {what}." for what, count in file.counts.items() if count]
    return batches, [f"Labels are from {shown.name} ({file.form}).", *mended], file.separator


def _file_column(batch: Batch, index: NameIndex, base: str, source: Path) -> str:
    def evidence(column: str) -> tuple[bool, int]:
        cells = batch.cells[column].to_pylist()
        found = {cell for cell in cells if index.candidates(cell, base)}
        # Row numbers may happen to be the stems of files, so whole file names win.
        return any(map(is_image, found)), len(found)

    best = max(batch.cells.column_names, key=evidence)
    if not evidence(best)[1]:
        first = [str(cell) for cell in batch.cells.slice(0, 1).to_pylist()[0].values()]
        raise InputError(
            f"No column of {batch.path} names an image in {source}; its first row is "
            f"{listing(first)}. Add a column of file names, name another table in "
            "`source.labels`, or set `source.task` to none."
        )
    return str(best)


def _roles(free: list[str], columns: list[str], spec: ImageSource, place: str) -> dict[str, str]:
    given = {LABEL: spec.label, SECOND_LABEL: spec.second_label, GROUP: spec.group}
    roles = {
        role: find_column(column, columns, place, f"source.{role[1:]}")
        for role, column in given.items()
        if column is not None
    }
    free = [name for name in free if name not in roles.values()]
    dated = isinstance(spec, Yearbook)
    if LABEL not in roles:
        label = _first(_DATES * dated + _USUAL_LABELS, free) or (len(free) == 1 and free[0])
        if not label:
            raise InputError(
                f"{place} has the columns {listing(columns)}, and it is not clear which one to "
                "predict. Name it with `--set source.label=COLUMN`."
            )
        roles[LABEL] = find_column(label, columns, place, "source.label")
    if dated and (gender := _first(_GENDERS, free)) and gender != roles[LABEL]:
        roles.setdefault(SECOND_LABEL, gender)
    return roles


def _first(wanted: Sequence[str], columns: list[str]) -> str | None:
    return next((name for each in wanted for name in columns if canonical(name) == each), None)


def _values(
    batches: list[Batch], column: str, role: str, spec: ImageSource, notes: list[str]
) -> list[Value]:
    missing = [str(mark) for mark in spec.missing]
    cells: list[Any] = [without_missing(batch.cells[column], missing) for batch in batches]
    texts: list[Value] = [cell for some in cells for cell in some.to_pylist()]
    if role == GROUP:
        return texts
    if role == SECOND_LABEL and spec.second_label is None and len(set(texts) - {None}) < 2:
        return [None] * len(texts)
    task = spec.task if role == LABEL else None
    if task is None and isinstance(spec, Yearbook) and canonical(column) in _DATES:
        task = "numbers"
    labels = Labels(column, task, spec.keep_case)
    for some, batch in zip(cells, batches, strict=True):
        labels.update(some, batch)
    labels.settle(
        str(batches[0].path), lambda found: spec.decimal or found.decimal([], spec.separator)
    )
    notes += labels.notes
    converted = (labels.convert(*pair) for pair in zip(cells, batches, strict=True))
    return [value for some in converted for value in some.to_pylist()]


def _by_image(
    images: list[str | None], values: list[Value], column: str, batches: list[Batch]
) -> dict[str, Value]:
    found: dict[str, Value] = {}
    rows = ((batch, row) for batch in batches for row in range(len(batch.cells)))
    for image, value, (batch, row) in zip(images, values, rows, strict=True):
        if image and value is not None and found.setdefault(image, value) != value:
            raise InputError(
                f"{batch.place(row)} gives {image} the {column} {value!r}, and an earlier row "
                f"gives it {found[image]!r}. Keep one row for each image."
            )
    return found
