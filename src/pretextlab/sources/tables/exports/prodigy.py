"""What Prodigy's `db-out` writes: a row for each question that was asked about a text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from pretextlab.sources.tables.exports.entries import Answer, Entry, Row, divided, items_in
from pretextlab.sources.tables.layout import Hints
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.row_ids import ROW_ID

_BOOKKEEPING = re.compile(
    r"_.*|(meta|config)\..*|answer|accept|options|label|score|priority|flagged|spans|tokens"
    r"|relations|audio_spans|versions|sessions|view_id|user_input"
)


def is_prodigy(file: TableFile, hints: Hints) -> bool:
    names = set(file.names)
    return (
        "_input_hash" in names or "_task_hash" in names or {"answer", "options", "accept"} <= names
    )


def prodigy_entries(rows: list[Row], hints: Hints) -> Iterator[Entry]:
    verdicts = defaultdict[tuple[str, str | None], set[str]](set)
    for _, row in rows:
        if row.get("label") and not row.get("options"):
            verdicts[_task(row), row.get("answer")].add(row["label"])
    asked = {label for labels in verdicts.values() for label in labels}
    for number, row in rows:
        cells, bookkeeping = divided(row, _BOOKKEEPING.fullmatch)
        bookkeeping |= {name.removeprefix("meta."): cell for name, cell in bookkeeping.items()}
        if ROW_ID in bookkeeping:
            cells[ROW_ID] = cells.get(ROW_ID) or bookkeeping[ROW_ID]
        task = _task(row)
        if row.get("options") or row.get("accept"):
            answers = _chosen(row) if row.get("answer") == "accept" else []
        elif row.get("label"):
            answers = _judged(verdicts[task, "accept"], verdicts[task, "reject"], asked)
        else:
            answers = [None] if any(map(row.get, ("spans", "audio_spans", "relations"))) else []
        bookkeeping.pop("label", None)
        yield Entry(number, task, cells, bookkeeping, [("label", it) for it in answers])


def _task(row: dict[str, str]) -> str:
    return row.get("_input_hash") or row.get("text", "")


def _chosen(row: dict[str, str]) -> list[Answer]:
    """The options that were ticked. One whose id is a number goes by its text."""
    options = [it for it in items_in(row.get("options", "")) or () if isinstance(it, dict)]
    texts = {str(it.get("id")): str(it["text"]) for it in options if it.get("text")}
    ids = map(str, items_in(row.get("accept", "")) or ())
    names = frozenset(texts.get(it, it) if it.isdecimal() else it for it in ids)
    return [names] if names or row.get("config.choice_style") == "multiple" else []


def _judged(accepted: set[str], rejected: set[str], asked: Collection[str]) -> list[Answer]:
    """What yes or no to each label amounts to. Both for one label are two answers that differ."""
    if accepted:
        return [frozenset(accepted), frozenset(accepted - rejected)]
    if len(rejected) < len(asked):  # It is open whether another label applies.
        return []
    return [frozenset([f"not {min(asked)}"] if len(asked) == 1 else [])]
