"""The tags in one cell: a list as JSON, Python or NumPy write it, or names between separators."""

import ast
import json
import re
from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from pretextlab.sources.columns.cells import Cells

# What parts tags unless the user says otherwise. A # does so only between names, unlike that of C#.
_USUAL_SEPARATORS = {";": ";", "|": r"\|", ",": ",", "#": r"\w *#[^\W\d]", "\n": r"\n"}
_USUAL_SEPARATORS |= {mark: mark for mark in "\uff1b\uff0c\u3001"}  # Of Chinese and Japanese
_NO_TAG = ("none", "(none)", "no tag", "no tags", "[]", "()", "{}")

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_ITEM = rf"{_QUOTED}|-?\d++(?:\.0*+)?+"
# NumPy writes no commas in an array, and its own scalars as np.str_('a').
_ITEMS = rf"\s*+(?:(?:{_ITEM}|np\.\w++\((?:{_ITEM})\)|null|None|nan)(?![^\s,\])}}])\s*+,?\s*+)*+"
_LIST = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\((?=\)|.*,){_ITEMS}\)|set\(\)", re.DOTALL)
_ITEM_OF_LIST = re.compile(rf"(?<!\w)(?:{_ITEM})", re.DOTALL)
_UNQUOTED_LIST = re.compile(r"\[[^\[\]{}]*\]|\{(?:[^\[\]{}:]|(?<![\"']):)*\}")
_ITEM_AMONG_WORDS = re.compile(rf"\s*+({_QUOTED}|[^,]+)", re.DOTALL)


def is_list(cell: str) -> bool:
    """Whether the cell is a list of quoted names or of whole numbers, which may be empty."""
    return bool(_LIST.fullmatch(cell))


def has_lists(cells: Cells) -> bool:
    """Whether any of these strings `is_list`."""
    opened = cells.filter(pc.match_substring_regex(cells, r"^[\[({]"))
    return any(map(is_list, pc.unique(opened).to_pylist()))


def is_bracketed(cell: str) -> bool:
    """Whether the cell is a list, even one without quotes, such as [a, b] or PostgreSQL's {a,b}."""
    return is_list(cell) or bool(_UNQUOTED_LIST.fullmatch(cell))


def says_no_tag(cell: str) -> bool:
    """Whether the cell says that its row is labelled and has no tag, as `none` and [] do."""
    return cell.casefold().strip(". ") in _NO_TAG


def split_lines(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.replace("\r", "\n").split("\n"))))


def separators_in(cell: str) -> list[str]:
    """Which of the usual separators a cell has outside of lists."""
    plain = "\n".join(line for line in split_lines(cell) if not is_bracketed(line))
    return [
        mark for mark, it in _USUAL_SEPARATORS.items() if mark in plain and re.search(it, plain)
    ]


def tags_in(cell: str, separators: Sequence[str]) -> list[str]:
    """The cell's tags, trimmed and in their order. Those of a list are not split any further.

    A line break parts tags whatever the `separators` are.
    """
    if is_list(cell):
        found = _ITEM_OF_LIST.findall(cell)
    elif is_bracketed(cell):
        found = _ITEM_AMONG_WORDS.findall(cell[1:-1])
    elif len(lines := split_lines(cell)) > 1:
        return [tag for line in lines for tag in tags_in(line, separators)]
    else:
        parts = re.split("|".join(map(re.escape, separators)), cell) if separators else [cell]
        found = [part for part in parts if not says_no_tag(part)]
    return list(filter(None, (_unquoted(item.strip()).strip() for item in found)))


def as_cell(tags: Iterable[str]) -> str:
    """The cell from which `tags_in` reads just these tags."""
    return json.dumps(list(tags), ensure_ascii=False)


def _unquoted(item: str) -> str:
    if item[:1].isalnum():
        return item
    if re.fullmatch("\u201c.*\u201d|\u2018.*\u2019", item):  # As autocorrection leaves them.
        return item[1:-1]
    if not re.fullmatch(_QUOTED, item, re.DOTALL):
        return item
    # Any other escape is a backslash that someone typed.
    if "\\" not in item or not re.fullmatch(r"""(?:[^\\]|\\[\\/'"bfnrtxuU])*""", item):
        return item[1:-1]
    for read in (json.loads, ast.literal_eval):
        try:
            return str(read(item)).encode(errors="replace").decode()
        except (ValueError, SyntaxError):
            continue
    return item[1:-1]
