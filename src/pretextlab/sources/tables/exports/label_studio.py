"""Label Studio's exports: JSON with a task a row, and JSON-MIN, CSV and TSV with an annotation."""

import re
from collections.abc import Iterator
from typing import Any

from pretextlab.sources.tables.exports.entries import Answer, Entry, Row, divided, items_in
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.names import match
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID

_BOOKKEEPING = re.compile(
    r"id|annotator(\..*)?|annotation_id|(cre|upd)ated_at|lead_time|was_cancelled|agreement|history"
)
_ORDER = ["id", "annotator", "annotation_id"]
_OF_A_WHOLE_ROW = ("choices", "taxonomy", "rating", "number")
_OF_A_REGION = {"start", "x", "points", "rle", "ranges", "sequence", "from_id"}
# `suggest` puts these among a task's data.
_SUGGESTED = re.compile(rf"{ROW_ID}|{GUESS}|{CONFIDENCE}|shown_\d+|more_classes")
# A measurement, a file's name, or a text.
_NO_CHOICE = re.compile(r"\d[.,]\d|\.[a-z]{3,4}$|(\S+\s+){3}|.{60}")


def has_tasks(file: TableFile, hints: Hints) -> bool:
    data = {name for name in file.names if name.startswith("data.")}
    others = set(file.names) - data
    is_export = not others.isdisjoint(("annotations", "completions", "predictions"))
    return bool(data) and (is_export or others <= {"id"}) and data.isdisjoint(hints.names)


def task_entries(rows: list[Row], hints: Hints) -> Iterator[Entry]:
    """Neither `predictions` nor `drafts` are looked at."""
    for number, row in rows:
        cells, bookkeeping = divided(row, lambda name: not name.startswith("data."))
        made = _objects(items_in(row.get("annotations") or row.get("completions", "")))
        made = [it for it in made if not (it.get("was_cancelled") or it.get("skipped"))]
        answers = [
            (str(result.get("from_name", "label")), answer)
            for annotation in [it for it in made if it.get("ground_truth")] or made
            for result in _objects(annotation.get("result"))
            if (answer := _answer(result.get("value"))) != frozenset()
        ]
        cells = {name.removeprefix("data."): cell for name, cell in cells.items()}
        yield Entry(number, row.get("id") or str(number), cells, bookkeeping, answers)


def _objects(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _answer(value: object) -> Answer:
    """What a result's `value` chose. A typed comment chose nothing."""
    if not isinstance(value, dict) or not _OF_A_REGION.isdisjoint(value):
        return None
    chosen: object = next((value[it] for it in _OF_A_WHOLE_ROW if value.get(it) is not None), [])
    items = chosen if isinstance(chosen, list) else [chosen]
    return frozenset(" > ".join(map(str, it)) if isinstance(it, list) else str(it) for it in items)


def has_annotations(file: TableFile, hints: Hints) -> bool:
    return "lead_time" in file.names and not {"annotation_id", "annotator"}.isdisjoint(file.names)


def annotation_entries(rows: list[Row], hints: Hints) -> Iterator[Entry]:
    for _, row in rows:  # JSON-MIN has an object only where several choices were made.
        for name in [name for name in row if name.endswith(".choices")]:
            control, several = name.removesuffix(".choices"), row.pop(name)
            row[control] = f'{{"choices": {several}}}' if several else row.get(control, "")
    controls, unsure = _controls([row for _, row in rows], hints)
    for number, row in rows:
        cells, bookkeeping = divided(row, lambda it: it in controls or _BOOKKEEPING.fullmatch(it))
        is_skipped = row.get("was_cancelled", "").lower() in ("true", "1")
        answers = [
            (name, answer)
            for name in ([] if is_skipped else [*controls, *unsure])
            for answer in _answers_in(row[name])
            if answer != frozenset()
        ]
        yield Entry(number, row.get("id") or str(number), cells, bookkeeping, answers)


def _answers_in(cell: str) -> list[Answer]:
    if values := _objects(items_in(cell)):
        return list(map(_answer, values))
    return [] if cell in ("", "[]") else [frozenset([cell])]


def _controls(rows: list[dict[str, str]], hints: Hints) -> tuple[list[str], list[str]]:
    """The columns that hold answers, and those that may as well be data.

    These formats write a single choice just as they write the data.
    """
    names = list(rows[0])
    free = [n for n in names if not _BOOKKEEPING.fullmatch(n) and not _SUGGESTED.fullmatch(n)]
    cells = {name: [row[name] for row in rows if row[name]] for name in free}
    sure = [name for name in free if any(map(_is_result, set(cells[name])))]
    untouched = [row for row in rows if not (row.get("annotation_id") or row["lead_time"])]
    possible = [
        name
        for name in free
        if name not in sure and cells[name] and not any(row[name] for row in untouched)
    ]
    # Only JSON-MIN has this order, and it puts the answers after the id.
    if [name for name in names if name in _ORDER] == _ORDER:
        possible = [name for name in possible if names.index(name) > names.index("id")]
    named = match(hints.label, [*sure, *possible]) if hints.label else []
    possible = [
        name
        for name in possible
        if name in named or (_may_be_choices(cells[name]) and not match(name, hints.data_columns))
    ]
    # Labels that were imported with the data leave gaps in the rows that were then annotated.
    filled = [name for name in possible if 2 * len(cells[name]) > len(rows) - len(untouched)]
    possible = filled or ([] if sure else possible)
    if chosen := [name for name in named if name in sure + possible]:
        return list(dict.fromkeys(sure + chosen)), []
    return (sure, possible) if len(sure + possible) > 1 else (sure + possible, [])


def _is_result(cell: str) -> bool:
    keys = {key for value in _objects(items_in(cell)) for key in value}
    return not keys.isdisjoint((*_OF_A_WHOLE_ROW, *_OF_A_REGION))


def _may_be_choices(cells: list[str]) -> bool:
    """Choices recur. Among few rows they may not, but they are short and no measurements."""
    distinct = set(cells)
    if 2 * len(distinct) <= len(cells) and max(map(len, distinct)) < 40:
        return True
    are_names = not any(_NO_CHOICE.search(it[:60]) for it in distinct)
    return are_names and (len(cells) < 20 or len(distinct) < 0.9 * len(cells))
