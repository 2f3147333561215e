"""doccano's exports. An empty list is a row that nobody has labelled."""

import re
from collections.abc import Iterator

from pretextlab.sources.tables.exports.entries import Answer, Entry, Row, divided, items_in
from pretextlab.sources.tables.json_rows import JsonTable
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.row_ids import ROW_ID

_LABELS = ("cats", "label", "labels", "annotations", "entities")
_BOOKKEEPING = re.compile(
    r"id|[Cc]omments|comment_count|annotation_approver|relations|" + "|".join(_LABELS)
)
# In CSV. Those of C# and "issue #1" part nothing.
_JOINING_MARK = re.compile(r"(?<=\S)#(?=[^#\s])")


def is_doccano(file: TableFile, hints: Hints) -> bool:
    names = set(file.names)
    if names.isdisjoint(("text", "data", "filename")) or names.isdisjoint(_LABELS):
        return False
    if "id" in names and names & {"Comments", "annotation_approver"}:
        return True
    has_lists = isinstance(file, JsonTable) and file.first_row.get("label", "").startswith("[")
    if not has_lists or names.isdisjoint(("id", ROW_ID)):
        return False
    # Older releases leave no mark of their own. In any other file, [] is a row with no tag.
    is_sure = "data" in names or ROW_ID in names
    if hints.are_tags and not is_sure:
        return False
    cells = (cell for batch in file.batches() for cell in batch.cells["label"].unique().to_pylist())
    return all(
        (items := items_in(cell)) is not None
        and (is_sure or len(items) < 2)
        and not any(isinstance(item, str) and _is_quantity(item) for item in items)
        for cell in cells
    )


def _is_quantity(item: str) -> bool:
    return item.replace(".", "", 1).lstrip("-").isdecimal()


def doccano_entries(rows: list[Row], hints: Hints) -> Iterator[Entry]:
    for number, row in rows:
        cells, bookkeeping = divided(row, _BOOKKEEPING.fullmatch)
        cells = {name.removeprefix("meta."): cell for name, cell in cells.items()}
        if "text" not in cells and "data" in cells:
            cells = {"text": cells.pop("data")} | cells
        control = next(filter(row.__contains__, _LABELS))
        answer = _answer(bookkeeping.pop(control))
        answers = [] if answer == frozenset() else [("label", answer)]
        yield Entry(number, row.get("id", ""), cells, bookkeeping, answers)


def _answer(cell: str) -> Answer:
    if (items := items_in(cell)) is None:
        return frozenset(filter(None, _JOINING_MARK.split(cell)))
    # The first releases wrote a class as its number and its user.
    names = [it.get("label") if isinstance(it, dict) and len(it) < 3 else it for it in items]
    return frozenset(map(str, names)) if all(isinstance(name, str) for name in names) else None
