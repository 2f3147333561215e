"""The tags in one cell: a list as JSON, Python or NumPy write it, or names between separators."""

import ast
import json
import re
from collections.abc import Iterable, Sequence

# What parts tags unless the user says otherwise. One column may use only one of them.
USUAL_SEPARATORS = (";", "|", ",", "\n")
# Like [], this says that a row is labelled and has no tag.
NO_TAG = "none"

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_ITEM = rf"{_QUOTED}|-?\d++(?:\.0*+)?+"
# NumPy writes no commas in an array, and its own scalars as np.str_('a').
_ITEMS = rf"\s*+(?:(?:{_ITEM}|np\.\w++\((?:{_ITEM})\)|null|None|nan)(?![^\s,\])}}])\s*+,?\s*+)*+"
_LIST = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\((?=\)|.*,){_ITEMS}\)|set\(\)", re.DOTALL)
_ITEM_OF_LIST = re.compile(rf"(?<!\w)(?:{_ITEM})", re.DOTALL)
_UNQUOTED_LIST = re.compile(r"\[[^\[\]{}]*\]|\{[^\[\]{}]*\}")
_ITEM_AMONG_WORDS = re.compile(rf"\s*+({_QUOTED}|[^,]+)", re.DOTALL)


def is_list(cell: str) -> bool:
    """Whether the cell is a list of quoted names or of whole numbers, which may be empty."""
    return bool(_LIST.fullmatch(cell))


def is_bracketed(cell: str) -> bool:
    """Whether the cell is a list, even one without quotes, such as [a, b] or PostgreSQL's {a,b}."""
    return is_list(cell) or bool(_UNQUOTED_LIST.fullmatch(cell))


def tags_in(cell: str, separators: Sequence[str]) -> list[str]:
    """The cell's tags, trimmed and in their order. Those of a list are not split any further."""
    if is_list(cell):
        found = list(map(_unquoted, _ITEM_OF_LIST.findall(cell)))
    elif is_bracketed(cell):
        found = list(map(_unquoted, _ITEM_AMONG_WORDS.findall(cell[1:-1])))
    else:
        parts = re.split("|".join(map(re.escape, separators)), cell)
        found = [part for part in parts if part.strip().casefold() != NO_TAG]
    return list(filter(None, map(str.strip, found)))


def as_cell(tags: Iterable[str]) -> str:
    """The cell from which `tags_in` reads just these tags."""
    return json.dumps(list(tags), ensure_ascii=False)


def _unquoted(item: str) -> str:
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
