"""A table with a row for each image, and which image each row is about."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname, splitext

from pretextlab.errors import InputError
from pretextlab.sources.images.files import DAMAGE, Files, is_image
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.source import ImageSource
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.label_files import changed_rows
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.names import listing, match
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.row_ids import ROW_ID, checksum, is_row_id, parse_row_id
from pretextlab.sources.tables.sheet_rows import displaced_cells
from pretextlab.store.drafts import draft_folder


@dataclass
class ImageTable:
    batches: list[Batch]
    images: Sequence[str | None]
    """For each row. None where it names no image."""
    key: str | None = None
    """The column that names the images. Parquet that holds them has none."""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(self.batches[0].cells.column_names)

    @property
    def place(self) -> str:
        return str(self.batches[0].path)

    @property
    def by_row_id(self) -> bool:
        """Whether these are suggested rows."""
        return bool(self.key and match(ROW_ID, [self.key]))


def checksum_of_image(files: Files, name: str) -> str:
    """Of its name, or of its content where the name may be just a position."""
    return checksum(files.read(name) if files.rows else name.encode(errors="backslashreplace"))


def read_image_table(
    files: Files, table: Path | str, spec: ImageSource, order: Sequence[str]
) -> ImageTable:
    """`table` is a path on disk, or the name of one of `files`. `order` is that of the rows."""
    found = _read(files, table, spec)
    key = next(iter(match(ROW_ID, found.columns)), None)
    index, base = NameIndex([] if key else files.images), "" if isinstance(table, Path) else table
    named = next(iter(match(spec.key, found.columns)), None) if spec.key else None
    found.key = key or named or _file_column(found.batches[0], index, dirname(base), files.path)
    cells = [cell for batch in found.batches for cell in batch.cells[found.key].to_pylist()]
    places = [batch.place(row) for batch in found.batches for row in range(len(batch.cells))]
    if key:
        found.images = _by_row_id(files, order, cells, places)
        if named != key:
            found.images = _checked(found, files, cells, places, named)
    else:
        found.images = [index.find(*row, dirname(base)) for row in zip(cells, places, strict=True)]
    if lost := [cell for cell, image in zip(cells, found.images, strict=True) if image is None]:
        found.warnings.append(
            changed_rows(found.place, len(lost), len(cells), lost[0])
            if key
            else f"{len(lost)} rows of {found.place} name no image: {listing(lost, 5)}."
        )
    return found


def _by_row_id(
    files: Files, order: Sequence[str], cells: list[str], places: list[str]
) -> list[str | None]:
    """By their positions, or by their checksums if the images have moved."""

    def in_place(position: int, check: str | None) -> str | None:
        name = order[position] if position < len(order) else None
        return name if name and check in (None, check and checksum_of_image(files, name)) else None

    ids = dict(zip(cells, map(parse_row_id, cells, places), strict=True))
    found = {cell: in_place(*parsed) for cell, parsed in ids.items()}
    if not all(found.values()):
        taken, free = set(found.values()), defaultdict[str | None, list[str]](list)
        for name in (name for name in reversed(files.images) if name not in taken):
            free[checksum_of_image(files, name)].append(name)
        for cell, (_, check) in ids.items():
            found[cell] = found[cell] or (free[check].pop() if free[check] else None)
    return [found[cell] for cell in cells]


def _checked(
    sheet: ImageTable, files: Files, ids: list[str], places: list[str], believed: str | None
) -> list[str | None]:
    """A sheet's images, once its column of file names agrees with its ids or is `believed`."""
    column = next(iter(match(files.column or "path", sheet.columns)), None)
    if column is None:
        return list(sheet.images)
    cells = [cell for batch in sheet.batches for cell in batch.cells[column].to_pylist()]
    if files.column:  # These were written out, each under its id.
        by_id = dict(zip(ids, sheet.images, strict=True))
        stems = [splitext(basename(cell))[0] for cell in cells]
        others = [stem for stem in stems if is_row_id(stem) and stem not in by_id]
        by_id |= zip(others, _by_row_id(files, files.images, others, others), strict=True)
        shown = [by_id.get(stem) for stem in stems]
    else:
        index = NameIndex(files.images)
        found = [index.candidates(cell.removeprefix("'")) if cell else [] for cell in cells]
        shown = [names[0] if len(names) == 1 else None for names in found]
    astray = [at for at, own in enumerate(sheet.images) if own and shown[at] not in (None, own)]
    if astray and believed != column:
        at = astray[0]
        raise displaced_cells(places[at], len(astray), column, ids[at], str(sheet.images[at]))
    pairs = zip(shown, sheet.images, strict=True)
    return [(image or own) if believed == column else own for image, own in pairs]


def _read(files: Files, table: Path | str, spec: ImageSource) -> ImageTable:
    given = [name for name in (spec.label, spec.second_label, spec.group) if isinstance(name, str)]
    hints = Hints(spec.separator, None, spec.skip_lines, spec.encoding, (*given, ROW_ID), True)
    with draft_folder() as folder:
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
    notes = [f"Labels are from {shown.name} ({file.form}).", *mended]
    return ImageTable(batches, [], separator=file.separator, notes=notes)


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
