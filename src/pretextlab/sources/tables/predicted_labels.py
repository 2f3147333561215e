"""Finds the rows that the file of `predict` is about, so that it can serve as a file of labels."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from os.path import normpath
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells, as_text
from pretextlab.sources.columns.tags import as_cell, separators_in, tags_in
from pretextlab.sources.tables.names import match, printable
from pretextlab.sources.tables.placeholders import is_placeholder_word
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.row_ids import ROW_ID
from pretextlab.sources.tables.sheet_rows import Row, SearchableRows
from pretextlab.sources.tables.spreadsheet import without_guard

ROW_NAME, PREDICTION = "name", "prediction"
ANSWERS = (ROW_NAME, PREDICTION, "confidence", "novelty", "low", "high")
_LONG_NUMBER = re.compile(r"(-?\d{1,20})\.(\d{4,30})")
# Goes before the name of a kept column that is called like one of the output's own.
KEPT = "input_"
BY_KEY = (
    "Predict with `--keep COLUMN`, for one that tells the rows apart, and set `source.key` to it."
)


def holds_predictions(columns: Sequence[str]) -> bool:
    return all(match(it, columns) for it in (ROW_NAME, PREDICTION)) and not match(ROW_ID, columns)


def with_predictions(label: str | None, cells: pa.Table, path: Path) -> tuple[str, str]:
    """The column that holds the labels, and a warning. `label` is that of the user's, if any."""
    predicted = match(PREDICTION, cells.column_names)[0]
    typed = [] if label in (None, predicted) else cells[label].unique().to_pylist()
    if not all(it == "-1" or is_placeholder_word(it) for it in typed):
        return str(label), (
            f"The labels of {path.name} are those in {label!r}. To take the ones in {predicted!r}, "
            "remove that column."
        )
    return predicted, (
        f"The predictions in {path.name} count as labels. Those that nobody has checked make the "
        "estimate too high."
    )


def in_any_dialect(cells: pa.ChunkedArray, columns: Sequence[str], are_tags: bool) -> Cells:
    """Predicted tags or numbers in a form that suits any separator or decimal mark of the data."""

    def neutral(cell: str) -> str:
        if are_tags:
            return cell and as_cell(tags_in(cell, separators_in(cell)))
        number = _LONG_NUMBER.fullmatch(cell)
        return f"{int(number[1] + number[2])}e-{len(number[2])}" if number else cell

    if match("confidence", columns) and not are_tags:
        return cells
    distinct = cells.unique()
    respelt = pa.array(map(neutral, distinct.to_pylist()), pa.string())
    return respelt.take(pc.index_in(cells, distinct))


def ending_of(path: object, names: Collection[str]) -> str | None:
    """The longest of these `names` of files that `path` ends with, from whatever folder."""
    whole = _tail(printable(str(path)))
    fitting = (it for it in names if whole.endswith(_tail(it)))
    return max(fitting, key=len, default=None)


def _tail(name: str) -> str:
    return "/" + normpath(name).rpartition("../")[2].lstrip("/")


def require_distinct(names: Cells, path: Path) -> None:
    values, counts = pc.value_counts(names).flatten()
    if len(repeated := values.filter(pc.greater(counts, 1))):
        raise InputError(f"{path}: several rows are called {repeated[0].as_py()!r}. {BY_KEY}")


def positions_of(
    names: pa.Array, data: SearchableRows, identifiers: Sequence[str], path: Path
) -> dict[str, int]:
    """The position of each row that one of `names` means: by FILE:LINE, or by an identifier.

    Of the columns `identifiers`, the one that has the most of these names counts.
    """
    places = pc.extract_regex(names, r"^(?P<file>.*):\d+$").drop_null()
    files = places.field("file").unique().to_pylist()
    found, given, names = list[Row](), names.to_pylist(), _as_saved(names)
    for column in identifiers or [""]:
        if len(found) < len(names):
            found = max(found, list(data.search(partial(_named, names, files, column))), key=len)
    require_distinct(pa.array([row.cells[ROW_NAME] for row in found], pa.string()), path)
    positions = {row.cells[ROW_NAME]: row.position for row in found}
    pairs = zip(given, names.to_pylist(), strict=True)
    return {name: positions[saved] for name, saved in pairs if saved in positions}


def _as_saved(names: Cells) -> Cells:
    """In a form that a spreadsheet or pandas leaves alone: they make 7 or 7.0 of 007."""
    return pc.replace_substring_regex(without_guard(names), r"^0*(\d+)(\.0+)?$", r"\1")


def _named(names: pa.Array, files: list[str], column: str, batch: Batch) -> list[Row]:
    own = batch.row_names(ending_of(batch.path.absolute(), files) or batch.path.name)
    if column:
        own = pc.if_else(pc.is_in(own, names), own, _as_saved(as_text(batch.cells[column])))
    found = np.flatnonzero(pc.is_in(own, names))
    rows = zip(batch.positions[found].tolist(), own.take(found).to_pylist(), strict=True)
    return [Row(position, {ROW_NAME: name}, "", False) for position, name in rows]
