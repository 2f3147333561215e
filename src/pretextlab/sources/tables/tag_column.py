"""Turns a column of labels, as typed, into a list of tags for each row."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.tags import USUAL_SEPARATORS, is_list, tags_in
from pretextlab.sources.tables.limits import MAX_TAGS
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.spellings import usual_spellings

_WHOLE = re.compile(r"-?\d{1,15}(\.0*)?")


def are_lists(cells: Collection[str]) -> bool:
    """Whether these different cells are tags unasked: some are lists, and none is a range."""
    lists = list(filter(is_list, cells))
    is_pair = re.compile(r"[\[(]-?[\d.]+, ?-?[\d.]+[\])]").fullmatch
    others = (cell for cell in cells if cell[0] in "[({" and not is_list(cell))
    return not all(map(is_pair, lists)) and not any(cell[-1] in "])}" for cell in others)


class TagColumn:
    """The tags of a column, made from how often each of its `cells` occurs.

    Attributes:
        sizes: The number of rows that have each tag.
    """

    def __init__(
        self,
        name: str,
        where: str,
        cells: Counter[str],
        separators: Sequence[str] | None,
        keep_case: bool,
    ) -> None:
        self._separators = separators or USUAL_SEPARATORS
        typed = {cell: tags_in(cell, self._separators) for cell in cells}
        spellings: Counter[str] = Counter()
        for cell, tags in typed.items():
            spellings.update(dict.fromkeys(tags, cells[cell]))
        if not spellings:
            raise InputError(
                f"{where} gives none of its {cells.total():,} labelled rows a tag, so there is "
                "nothing to learn. Label some rows that have one."
            )
        if len(spellings) > MAX_TAGS:
            raise InputError(
                f"{where} has {len(spellings):,} different tags (the limit is {MAX_TAGS:,}), such "
                f"as {listing([*spellings], 3)}. Name the column that holds the tags, or remove "
                "the rarest."
            )
        usual = [tag for tag, _ in spellings.most_common()]
        numbers = list(map(float, usual)) if all(map(_WHOLE.fullmatch, usual)) else None
        self._names = usual_spellings(usual, keep_case, numbers)
        self.sizes: Counter[str] = Counter()
        for cell, tags in typed.items():
            self.sizes.update({self._names[tag]: cells[cell] for tag in tags})
        self.notes = [f"{name!r} has {len(self.sizes)} tags: {listing(sorted(self.sizes))}."]
        self.warnings: list[str] = []

    def values_of(self, cells: Cells) -> Cells:
        """Each row's sorted tags, or null where it has no label."""
        distinct = pc.unique(cells.drop_null())
        lists = [
            sorted({self._names[tag] for tag in tags_in(cell, self._separators)})
            for cell in distinct.to_pylist()
        ]
        return pa.array(lists, pa.list_(pa.string())).take(pc.index_in(cells, distinct))
