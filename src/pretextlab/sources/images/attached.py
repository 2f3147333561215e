"""A table whose rows are about images, and which image each row means."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname

import numpy as np
import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.sources.images.files import DAMAGE, Files, is_image
from pretextlab.sources.images.names import NameIndex
from pretextlab.sources.images.settings import ImageSettings
from pretextlab.sources.tables.exports.table import Export
from pretextlab.sources.tables.formats import open_table
from pretextlab.sources.tables.label_files import encoding_warnings
from pretextlab.sources.tables.layout import USUAL_LABEL, Hints
from pretextlab.sources.tables.names import listing, match
from pretextlab.sources.tables.read import Batch, TableFile
from pretextlab.sources.tables.row_ids import ROW_ID
from pretextlab.sources.tables.spreadsheet import without_guard
from pretextlab.store.drafts import draft_folder


@dataclass
class AttachedTable:
    """A file of labels, the other columns of Parquet with images, or what the paths say."""

    batches: list[Batch]
    """The cells, as strings."""
    images: Sequence[str | None] = ()
    """The image of each row, or None where it names none. A sheet has its ids instead."""
    key: str | None = None
    """The column that names the images. None where the rows came with the images themselves."""
    roles: dict[str, str] = field(default_factory=dict)
    """For a table that was made from paths: the column that serves as label, group and so on."""
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(self.batches[0].cells.column_names)

    @property
    def path(self) -> Path:
        return self.batches[0].path

    @property
    def is_sheet(self) -> bool:
        """Whether `suggest` wrote it, so that its rows are found by their ids."""
        return bool(self.key and match(ROW_ID, [self.key]))

    def cells(self, column: str) -> pa.ChunkedArray:
        return pa.concat_tables(batch.cells.select([column]) for batch in self.batches)[column]

    def cells_of(self, images: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        """Every column, with a cell for each of `images`: an empty one where it has no row."""
        row_of = {image: row for row, image in enumerate(self.images)}
        rows = pa.array(map(row_of.get, images), pa.int64())
        return {name: self.cells(name).take(rows).fill_null("") for name in self.columns}

    def as_file(self, columns: Mapping[str, pa.Array]) -> TableFile:
        """A file with other `columns`, whose messages still name the lines of this table."""
        cells, start, batches = pa.table(columns), 0, []
        for batch in self.batches:
            batches.append(replace(batch, cells=cells.slice(start, len(batch.cells))))
            start += len(batch.cells)
        return FileInMemory(batches)


class FileInMemory(TableFile):
    """Batches that have been read already, for code that expects a file."""

    def __init__(self, batches: list[Batch]) -> None:
        super().__init__(batches[0].path)
        self.names, self._batches = batches[0].cells.column_names, batches

    def batches(self, **options: bool) -> Iterator[Batch]:
        return iter(self._batches)


def batch_of_images(path: Path, names: Sequence[str], columns: Mapping[str, pa.Array]) -> Batch:
    """A row for each image, which a message points at by its name: `photos, image a/1.png`."""
    shown = np.array(names, object)
    return Batch(pa.table(columns), path, shown, np.arange(len(names)), "image")


def read_attached(files: Files, source: Path | str, spec: ImageSettings) -> AttachedTable:
    """Read a table of labels. `source` is a path on disk, or the name of one of `files.tables`."""
    table = _read_cells(files, source, spec)
    # A table that is itself the source must name its images, even if it has ids as well.
    if source != spec.path and (ids := match(ROW_ID, table.columns)):
        return replace(table, key=ids[0])
    index, base = NameIndex(files.images), dirname(source) if isinstance(source, str) else ""
    named = match(spec.key, table.columns) if spec.key else []
    key = named[0] if named else _file_column(table.batches[0], index, base, files.path)
    references = without_guard(table.cells(key)).to_pylist()
    places = (batch.place(row) for batch in table.batches for row in range(len(batch.cells)))
    images = [index.find(*row, base) for row in zip(references, places, strict=True)]
    if lost := [cell for cell, image in zip(references, images, strict=True) if image is None]:
        table.warnings.append(
            f"{len(lost)} rows of {table.path} name no image: {listing(lost, 5)}."
        )
    return replace(table, images=images, key=key)


def _read_cells(files: Files, source: Path | str, spec: ImageSettings) -> AttachedTable:
    named = [name for name in (spec.label, spec.second_label, spec.group) if isinstance(name, str)]
    hints = Hints(spec.separator, None, spec.skip_lines, spec.encoding, (*named, ROW_ID), True)
    label = spec.label if isinstance(spec.label, str) else USUAL_LABEL
    hints = replace(hints, label=label, are_tags=spec.task == "tags")
    with draft_folder() as folder:
        # A table in an archive is read from a copy, which no message should mention.
        path = source if isinstance(source, Path) else folder / basename(source)
        shown = source if isinstance(source, Path) else files.path / source
        try:
            if isinstance(source, str):
                path.write_bytes(files.read(source))
            file = open_table(path, hints)
            if any(map(is_image, file.names)):  # The first row is no header.
                file = open_table(path, replace(hints, header=False))
            if isinstance(file, Export) and not match(label, file.names):
                file.names[-1] = label
            batches = [replace(batch, path=shown) for batch in file.batches()]
            warnings = [*file.warnings, *encoding_warnings(file)]
        except InputError as error:
            raise InputError(str(error).replace(str(path), str(shown))) from None
        except DAMAGE as error:
            raise InputError(f"{shown} is damaged ({error}). Pack the archive again.") from None
    if not batches:
        raise InputError(f"{shown} has no rows. Add a row for each labelled image.")
    mended = [f"{shown.name}: {what}: {count:,}." for what, count in file.counts.items() if count]
    notes = [f"Labels are from {shown.name} ({file.form}).", *mended]
    return AttachedTable(batches, separator=file.separator, notes=notes, warnings=warnings)


def _file_column(batch: Batch, index: NameIndex, base: str, source: Path) -> str:
    """The column whose cells name the most images."""

    def evidence(column: str) -> tuple[bool, int]:
        cells = batch.cells[column].to_pylist()
        found = {cell for cell in cells if index.candidates(cell, base)}
        # Row numbers may happen to be the stems of files, so whole file names win.
        return any(map(is_image, found)), len(found)

    scores = {column: evidence(column) for column in batch.cells.column_names}
    best: str = max(scores, key=scores.__getitem__)
    if not scores[best][1]:
        first = [str(cell) for cell in batch.cells.slice(0, 1).to_pylist()[0].values()]
        raise InputError(
            f"No column of {batch.path} names an image in {source}; its first row is "
            f"{listing(first)}. Add a column of file names, name another table in "
            "`source.labels`, or set `source.task` to none."
        )
    return best
