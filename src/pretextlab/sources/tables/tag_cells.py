"""Spells lists of tags as the cells of a CSV file, which `TagColumn` reads back."""

from functools import lru_cache

import pyarrow as pa

from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.columns.tags import as_cell, says_no_tag, separators_in
from pretextlab.sources.tables.limits import MAX_TAGS
from pretextlab.sources.tables.placeholders import is_placeholder_word


def tag_cells(lists: Cells) -> pa.Array:
    """Each row's tags as `a; b`, or `none` if it has none, or "" if the row is null.

    A row with a tag that would be misread there, such as `x, y` or `unknown`, is a JSON list.
    """
    return pa.array(map(_cell, lists.to_pylist()), pa.string())


def _cell(tags: list[str] | None) -> str:
    if tags is None:
        return ""
    return ("; ".join(tags) or "none") if all(map(_is_plain, tags)) else as_cell(tags)


@lru_cache(MAX_TAGS)
def _is_plain(tag: str) -> bool:
    # A letter comes first, so that a spreadsheet takes it for no number, date or formula.
    is_name = tag[:1].isalpha() and tag.isprintable() and not separators_in(tag)
    return is_name and not (says_no_tag(tag) or is_placeholder_word(tag))
