"""Decides which cells of a column of labels mean "no label", or asks."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.numbers import (
    MISSING,
    Mark,
    marks_of,
    numbers_among,
    without_missing,
)
from pretextlab.sources.columns.tags import is_list, says_no_tag
from pretextlab.sources.tables.limits import MAX_CLASSES
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.placeholders import find_placeholders

# Of the usual marks, those that are also names: North America, "not applicable", a null result.
_ALSO_NAMES = ("na", "n/a", "null")
_ABBREVIATION = re.compile(r"[A-Z]{2,5}")


class LabelSettings(Protocol):
    """The settings of a source that say how its labels are read."""

    @property
    def missing(self) -> Sequence[Mark]: ...
    @property
    def missing_labels(self) -> Sequence[Mark] | None: ...
    @property
    def task(self) -> str | None: ...
    @property
    def tag_separator(self) -> str | Sequence[str] | None: ...
    @property
    def keep_case(self) -> bool: ...


def label_marks(spec: LabelSettings) -> list[Mark]:
    """The values that mean "no label" by the settings alone."""
    return marks_of(spec.missing if spec.missing_labels is None else spec.missing_labels)


def given_separators(spec: LabelSettings) -> list[str]:
    """What parts the tags of a cell by the settings. Empty if it is to be detected."""
    given = spec.tag_separator
    return [given] if isinstance(given, str) else [*(given or ())]


@dataclass
class LabelCounts:
    """How often each spelling occurs in one place that labels come from."""

    place: str
    counts: Counter[str] = field(default_factory=Counter)

    def update(self, cells: Cells) -> None:
        """Count a batch's labels, which are strings as they were typed."""
        found = pc.value_counts(cells.filter(pc.not_equal(cells, "")))
        if len(self.counts) + len(found) > 2 * MAX_CLASSES:
            # These are quantities. A sample shows their range, and a placeholder is frequent.
            frequent = pc.top_k_unstable(found.field("counts"), 10).to_pylist()
            sample = range(0, len(found), 1 + len(found) // max(1, MAX_CLASSES - len(self.counts)))
            found = found.take(pa.array(sorted({*frequent, *sample}), pa.int64()))
        self.counts.update({row["values"]: row["counts"] for row in found.to_pylist()})

    def merge(self, later: "LabelCounts") -> None:
        is_full = len(self.counts) > MAX_CLASSES
        self.counts.update(dict(later.counts.most_common(10 if is_full else None)))


def review_labels(
    places: Collection[LabelCounts], rows: int, spec: LabelSettings
) -> tuple[list[Mark], list[str]]:
    """Find the marks for "no label" that the settings lack, and give warnings on all that count.

    The data has `rows` rows. Raises InputError where a value may be a real label or none.
    """
    if spec.missing_labels is not None or not spec.missing:
        return [], []
    are_usual, marks = tuple(spec.missing) == MISSING, label_marks(spec)
    # A usual mark that the user has taken off the list is a class.
    cleared = {mark.lower() for mark in MISSING}
    further, absent, doubts = list[str](), Counter[str](), list[tuple[LabelCounts, list[str]]]()
    has_lists = spec.task is None and any(any(map(is_list, it.counts)) for it in places)
    are_tags = spec.task == "tags" or has_lists
    for labels in places:
        counts = labels.counts
        known = set(without_missing(pa.array(counts, "string"), marks).to_pylist())
        judged = {text: n for text, n in counts.items() if text in known}
        real = {text for text in judged if text.lower() in cleared}
        if are_tags:
            real.update(filter(says_no_tag, judged))
        found = find_placeholders({t: n for t, n in judged.items() if t not in real}, spec.task)
        classes = {text: n for text, n in judged.items() if text not in found.sure}
        marked = [text for text in counts if text not in known]
        names = [
            text for text in marked if are_usual and _may_be_class(text, counts, classes, rows)
        ]
        if are_tags and "None" in judged and any(map(is_list, judged)):
            names.append("None")  # Beside lists, this is how Python spells a gap.
        if are_tags and spec.missing_labels is None:
            names += [text for text in classes if not text.strip("-\u2013\u2014")]
        further += found.sure
        absent.update({text: counts[text] for text in marked + found.sure if text not in names})
        if doubtful := names + found.doubtful:
            doubts.append((labels, doubtful))
    if doubts:
        raise _question(doubts, list(absent), are_tags)
    if not are_usual:
        absent = Counter({text: absent[text] for text in further})
    warning = (
        f"{absent.total():,} labels are one of {listing(list(absent))}, and count as no label. "
        "If they are real, set `source.missing_labels: []`."
    )
    return marks_of(further), [warning] if absent else []


def _may_be_class(mark: str, counts: Counter[str], classes: dict[str, int], rows: int) -> bool:
    """Whether a usual mark, such as NA, could be one more of these classes."""
    names = pa.array(classes, "string")
    if mark.lower() not in _ALSO_NAMES or 2 * numbers_among(names).null_count <= len(names):
        return False
    if mark == "NA" and all(_ABBREVIATION.fullmatch(name.strip()) for name in classes):
        return True
    if 2 * counts[mark] > rows or 4 * counts[mark] < min(classes.values()):
        return False
    # A program writes its mark in every gap, and in capitals whatever the classes look like.
    in_lower_case = sum(n for name, n in classes.items() if name.islower())
    is_unlike = mark.isupper() and 2 * in_lower_case > sum(classes.values())
    return not (is_unlike and (counts.total() == rows or counts[mark] < 3))


def _question(
    doubts: list[tuple[LabelCounts, list[str]]], absent: list[str], are_tags: bool
) -> InputError:
    """The error that asks whether these values are labels, with the setting for each answer."""
    doubtful = list(dict.fromkeys(text for _, texts in doubts for text in texts))
    count = sum(labels.counts[text] for labels, texts in doubts for text in texts)
    total = sum(labels.counts.total() for labels, _ in doubts)
    absent = [text for text in absent if text not in doubtful]
    none, real = (
        json.dumps(marks_of(texts), ensure_ascii=False) for texts in (absent + doubtful, absent)
    )
    hint = " For a labelled row that has no tag, write `none`." if are_tags else ""
    return InputError(
        f"{doubts[0][0].place} holds {listing(doubtful)} in {count:,} of its {total:,} filled "
        f"cells. If that means no label, set `source.missing_labels: {none}`. If it is a real "
        f"label, set `source.missing_labels: {real}`.{hint}"
    )
