"""Turns a column of labels, as typed, into a list of tags for each row."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.tags import (
    is_bracketed,
    is_list,
    separators_in,
    split_lines,
    tags_in,
)
from pretextlab.sources.tables.combinations import combined_cells
from pretextlab.sources.tables.limits import MAX_TAGS
from pretextlab.sources.tables.missing_labels import LabelSettings, given_separators
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.spellings import usual_spellings

_WHOLE = re.compile(r"-?\d{1,15}(\.0*)?")
_RANGE = re.compile(r"[\[(]-?[\d.]+, ?-?[\d.]+[\])]")
_TICKS = re.compile(r"\[\s*+(([01](\.0*)?|true|false)(,\s*+|\s++|(?=\]))){2,}\]", re.IGNORECASE)
_NESTED_OR_CUT = re.compile(r"""[\[{(]\s*["'\[{]""")
# Among so many labelled rows, one tag in each is no chance.
_MANY_ROWS = 50


def are_lists(cells: Collection[str]) -> bool:
    """Whether these different cells are tags unasked. Ranges and one-hot lists are classes."""
    others = [cell for cell in cells if cell[0] in "[({" and not is_list(cell)]
    if any(cell[-1] in "])}" for cell in others):
        return False
    lists = list(filter(is_list, cells))
    is_one_hot = _are_ticks(lists) and all(len(_ticked(cell)) == 1 for cell in lists)
    return not (is_one_hot or all(map(_RANGE.fullmatch, lists)))


class TagColumn:
    """The tags of the column `name`, from how often each of its `cells` occurs.

    Attributes:
        sizes: The number of rows that have each tag.
    """

    def __init__(self, name: str, where: str, cells: Counter[str], spec: LabelSettings) -> None:
        self._before = getattr(spec, "label_before", None)
        self._are_ticks = _are_ticks(list(filter(is_bracketed, cells)))
        unlisted = [cell for cell in cells if not is_bracketed(cell)]
        _require_no_broken_list(where, unlisted)
        self._separators = given_separators(spec) or _found(where, unlisted)
        typed = {cell: self._typed(cell) for cell in cells}
        spellings: Counter[str] = Counter()
        for cell, tags in typed.items():
            spellings.update(dict.fromkeys(tags, cells[cell]))
        _require_few_tags(where, spellings)
        usual = [tag for tag, _ in spellings.most_common()]
        numbers = list(map(float, usual)) if all(map(_WHOLE.fullmatch, usual)) else None
        self._names = usual_spellings(usual, spec.keep_case, numbers)
        self.sizes: Counter[str] = Counter()
        rows_with: Counter[int] = Counter()
        for cell, tags in typed.items():
            names = {self._names[tag] for tag in tags}
            self.sizes.update(dict.fromkeys(names, cells[cell]))
            rows_with[len(names)] += cells[cell]
        self.notes = self._notes(name, rows_with)
        self.warnings = self._warnings(name, rows_with)

    def values_of(self, cells: Cells) -> Cells:
        """Each row's sorted tags, or null where it has no label."""
        distinct = pc.unique(cells.drop_null())
        lists = [sorted({self._names[it] for it in self._typed(c)}) for c in distinct.to_pylist()]
        return pa.array(lists, pa.list_(pa.string())).take(pc.index_in(cells, distinct))

    def _typed(self, cell: str) -> list[str]:
        if self._are_ticks and is_bracketed(cell):
            return _ticked(cell)
        tags = tags_in(cell, self._separators)
        if self._before:
            return list(filter(None, (tag.partition(self._before)[0].strip() for tag in tags)))
        return tags

    def _notes(self, name: str, rows_with: Counter[int]) -> list[str]:
        if not self.sizes:
            return [f"{name!r} has no tag so far."]
        counted = f"{len(self.sizes):,} tags" if len(self.sizes) > 1 else "one tag so far"
        marks = [mark for mark in self._separators if mark != "\n"]
        parted = f", parted by {listing(marks)}" if marks else ""
        notes = [f"{name!r} has {counted}{parted}: {listing(sorted(self.sizes))}."]
        if self._are_ticks:
            notes.append("Its lists hold 0 or 1 for each tag, which is named by its position.")
        if rows_with[0]:
            notes.append(f"Labelled rows that have no tag: {rows_with[0]:,}.")
        else:
            notes.append("An empty cell has no label. For a row that has no tag, write `none`.")
        if merged := len(self._names) - len(self.sizes):
            notes.append(
                f"{merged} other spellings were merged into those tags "
                "(`source.keep_case` keeps letter case apart)."
            )
        return notes

    def _warnings(self, name: str, rows_with: Counter[int]) -> list[str]:
        rows, found = rows_with.total(), []
        if always := sorted(tag for tag, size in self.sizes.items() if size == rows):
            found.append(
                f"Every labelled row has {listing(always)}, so every new row will too. Label some "
                "rows without."
            )
        elif rows_with[1] == rows >= _MANY_ROWS:
            found.append(
                f"Every cell of {name!r} holds just one tag. If they are classes, set `source.task:"
                " classes`. If a row's tags stand on several lines, put them in one cell, or give "
                "those lines as `source.labels`."
            )
        return found


def _are_ticks(lists: Sequence[str]) -> bool:
    """Whether the lists have a 0 or a 1 for each tag, as [0, 1, 1] has."""
    return all(map(_TICKS.fullmatch, lists)) and len({len(_ticks(it)) for it in lists}) == 1


def _ticks(cell: str) -> list[str]:
    return cell[1:-1].replace(",", " ").split()


def _ticked(cell: str) -> list[str]:
    return [str(at) for at, tick in enumerate(_ticks(cell)) if tick[0] in "1tT"]


def _found(where: str, cells: Collection[str]) -> list[str]:
    """The separator that these cells use, if any. Raises InputError if that is not clear."""
    examples = {mark: cell for cell in cells for mark in separators_in(cell)}
    if examples.keys() in ({";", "\n"}, {"|", "\n"}):  # Unlike a comma, these are hardly in a name.
        del examples["\n"]
    if len(examples) > 1:
        shown = " and ".join(f"{mark!r} in {cell[:40]!r}" for mark, cell in examples.items())
        raise InputError(
            f"{where} has {shown}, so it is not clear what parts its tags. Set "
            f"`source.tag_separator` to the one that does, or to {json.dumps([*examples])} if "
            "each does."
        )
    if not examples and (several := combined_cells(cells)[1]):
        cell = min(several, key=lambda cell: (len(cell), cell))
        mark = next((mark for mark in "/+#" if mark in cell), " ")
        raise InputError(
            f"{where} holds {cell[:40]!r}, which may be one tag or several. If {mark!r} parts "
            f'tags, set `source.tag_separator: {json.dumps(mark)}`. If not, set it to ";".'
        )
    return [*examples]


def _require_no_broken_list(where: str, cells: Collection[str]) -> None:
    for line in (line for cell in cells for line in split_lines(cell)):
        if _NESTED_OR_CUT.match(line) and not is_bracketed(line):
            raise InputError(
                f"{where} holds {line[:60]!r}, which is no plain list of tags. Write a row's tags "
                """as ["a", "b"] or as a; b."""
            )


def _require_few_tags(where: str, tags: Collection[str]) -> None:
    if len(tags) > MAX_TAGS:
        raise InputError(
            f"{where} has {len(tags):,} different tags (the limit is {MAX_TAGS:,}), such as "
            f"{listing([*tags], 3)}. Name the column that holds the tags, or remove the rarest."
        )
