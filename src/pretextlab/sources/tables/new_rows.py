"""Reads files of new rows for a model: each in its own dialect, and all by the model's schema."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.notation import Notation
from pretextlab.sources.dataset import NAME, DatasetInfo
from pretextlab.sources.schema import CategoryColumn, Schema, VectorColumn
from pretextlab.sources.tables.delimited import Delimited
from pretextlab.sources.tables.folders import TextFiles, open_tables
from pretextlab.sources.tables.layout import Hints, Layout
from pretextlab.sources.tables.names import canonical, find_column, match
from pretextlab.sources.tables.npz import array_batches, array_names
from pretextlab.sources.tables.read import Batch, TableFile, aligned
from pretextlab.sources.tables.records import LINES
from pretextlab.sources.tables.selection import ALL, Selection
from pretextlab.sources.tables.text import LikelyText

log = logging.getLogger(__name__)


def open_new_tables(
    given: str | Path, paths: list[Path], info: DatasetInfo, backend: Backend = LOCAL
) -> list[TableFile]:
    """Open `paths`, the files behind `given`. The training file's dialect only breaks ties."""
    schema, dialect = info.schema, info.dialect
    known = (it for column in schema if isinstance(column, CategoryColumn) for it in column.known)
    letters = frozenset("".join([schema.letters, *schema.names, *known]).lower())
    hints = Hints(
        names=tuple(schema.names),
        usual_header=dialect.has_header and not _is_one_text(info),
        names_pick_sheet=True,
        usual_separator=dialect.separator,
        likely_text=LikelyText(dialect.encoding, letters),
        label=None,
    )
    layout = None if "text" in info.inputs.values() else "table"
    return open_tables(given, paths, hints, layout, backend)


def read_new_table(
    file: TableFile, file_name: str, info: DatasetInfo, selection: Selection = ALL
) -> Iterator[pa.Table]:
    """The input columns, NAME and any kept cells, for the selected rows of an opened table.

    Empty rows are among them. Rows without a key are named after `file_name`.
    """
    schema = info.schema
    key = "file" if isinstance(file, TextFiles) else schema.key
    if _is_one_text(info):
        is_unnamed = isinstance(file, TextFiles) or not match(schema.names[0], file.names)
        if is_unnamed and file.declared.get("text") == "text":
            for batch, kept in _selected(file, file.names, selection):
                names = batch.row_names(file_name, batch.cells[key] if key in file.names else None)
                rows = pa.table([batch.cells["text"], names], [*schema.names, NAME])
                yield selection.beside(rows, kept)
            return
        file = _as_lines_if_prose(file, info)
    notation, looked_ahead = Notation(has_typed_numbers=file.separator is None), False
    for batch, kept in _selected(file, _columns(file, schema), selection, schema.names):
        schema.collect_clues(batch.cells, notation)
        if not looked_ahead and schema.is_in_doubt(notation):
            looked_ahead = True
            _look_ahead(copy(file), schema, notation)
        rows = schema.apply(batch.cells, batch.place, notation)
        identifiers = batch.cells[key] if key in batch.cells.column_names else None
        rows = rows.append_column(NAME, batch.row_names(file_name, identifiers))
        yield selection.beside(rows, kept)
    for warning in file.warnings:
        log.warning(warning)


def _look_ahead(file: TableFile, schema: Schema, notation: Notation) -> None:
    """Read on until the file shows its notation, which may be in its last row."""
    for batch, _ in _selected(file, _columns(file, schema), ALL, schema.names):
        schema.collect_clues(batch.cells, notation)
        if not schema.is_in_doubt(notation):
            return


def _columns(file: TableFile, schema: Schema) -> list[str]:
    """The input columns, by name or else by position, and the key if the file may have it."""
    names = _training_columns(schema)
    if file.has_header or len(file.names) != len(names):
        names = schema.names
        if file.has_header and schema.key is not None and schema.key not in names:
            names = [*names, schema.key]
    return names


def _selected(
    file: TableFile, names: list[str], selection: Selection, required: Sequence[str] = ()
) -> Iterator[tuple[Batch, list[Cells]]]:
    """Batches of the selected rows with the columns `names`, each with its kept cells."""
    is_by_position = not file.has_header and len(file.names) == len(names)
    own = names if is_by_position else file.names
    kept = [find_column(column, own, file.path, "--keep") for column in selection.keep]
    label = None
    if selection.rule and (file.has_header or is_by_position):
        wanted = canonical(selection.rule.column)
        label = next((name for name in own if canonical(name) == wanted), None)
    if further := [name for name in dict.fromkeys([*kept, label]) if name and name not in names]:
        # In the file's own order, since as many names as it has columns may go by position.
        names = own if set(names) <= set(own) else [*names, *further]
    options = {"keep_empty": not isinstance(file, TextFiles), "typed": True, "trim": not kept}
    for batch in aligned(file, names, set(names) - set(required), **options):
        if len((chosen := selection.of(batch, kept, label))[0].cells):
            yield chosen


def _training_columns(schema: Schema) -> list[str]:
    """A built-in data set has no header, and its files start each line with the label."""
    return list(schema.header) or ["label", *schema.names]


def _is_one_text(info: DatasetInfo) -> bool:
    return list(info.inputs.values()) == ["text"]


def _as_lines_if_prose(file: TableFile, info: DatasetInfo) -> TableFile:
    """The file as one text a line, unless it has a header, tabs or the training file's form.

    Prose has commas and first words of its own, which would be taken for columns.
    """
    names, dialect = info.schema.names, info.dialect
    is_unnamed = not file.has_header or (
        file.path.suffix == ".txt" and not match(names[0], file.names)
    )
    if not (file.text and file.separator and is_unnamed):
        return file
    is_tabbed = file.separator == "\t" and len(file.names) > 1 and dialect.separator != LINES
    is_like_training = (
        len(file.names) == len(_training_columns(info.schema))
        and file.separator == dialect.separator
        and not dialect.has_header
    )
    if is_tabbed or is_like_training:
        return file
    return Delimited(file.text, Layout(LINES, 1, None, names))


def array_rows(path: Path, file_name: str, info: DatasetInfo) -> Iterator[pa.Table]:
    """As `read_new_table`, for an .npz file."""
    names = array_names(path)
    views = {
        view.name: find_column(view.array or view.name, names, path, f"source.{view.name}")
        for view in views_of(info.schema)
    }
    for batch in array_batches(path, views, {}):
        require_widths(batch.cells, info.schema, path)
        yield batch.cells.append_column(NAME, batch.row_names(file_name))


def views_of(schema: Schema) -> list[VectorColumn]:
    """The columns x1 and x2 of a dataset that was read from arrays."""
    return [column for column in schema if isinstance(column, VectorColumn)]


def require_widths(rows: pa.Table, schema: Schema, place: object) -> None:
    for view in views_of(schema):
        if (found := rows[view.name].type.list_size) != view.width:
            raise InputError(
                f"{place}: {view.name} has {found} values a row, and the run's has {view.width}."
            )
