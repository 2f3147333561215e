"""What survey tools add to a table: further rows under its header, and columns of their own."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from pretextlab.sources.columns.cells import LOOSE_NUMBER
from pretextlab.sources.tables.placeholders import is_placeholder_word

BOOKKEEPING = "bookkeeping"
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
# What SurveyMonkey writes under a question that has one column.
_ONE_ANSWER = ("Response", "Open-Ended Response")
_IDS = ("responseid", "respondentid")
_OWN_COLUMNS = re.compile(
    r"(start|end|recorded)date|date(created|modified)|status|response(type|set)|ipaddress|progress"
    r"|duration(inseconds)?|finished|(recipient)?(firstname|lastname|email(address)?)|collectorid"
    r"|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel"
    r"|userlanguage|custom(data)?\d|q(recaptcha|relevantid|ballotbox|datapolicy|totalduration).*"
    r"|.+((first|last)click|pagesubmit|clickcount)|" + "|".join(_IDS)
)


def own_columns(names: Sequence[str], has_further_rows: bool) -> dict[str, str]:
    """The role of each column that the tool filled in. Other tables have a status or a date too."""
    own = {name: bare for name in names if _OWN_COLUMNS.fullmatch(bare := _bare(name))}
    ids = [name for name, bare in own.items() if bare in _IDS]
    if len(own) + has_further_rows < 3 or not (ids or has_further_rows):
        return {}
    return dict.fromkeys(own, BOOKKEEPING) | dict.fromkeys(ids[:1], "name")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def further_rows(header: list[str], body: list[list[str]]) -> tuple[int, bool]:
    """How many rows at the top of `body` belong to the header, and whether that is sure."""
    for count, row in enumerate(body[:2], 1):
        if any(map(_IMPORT_ID.match, row)):
            return count, True
    if not body:
        return 0, True
    first = body[0]
    filled = {at: cell for at, cell in enumerate(first[: len(header)]) if cell}
    # A response always has a number or a date in these.
    own = [at for at, it in enumerate(header) if _bare(it) in ("startdate", *_IDS)]
    if own and own_columns(header, False) and not re.search(r"\d|R_", filled.get(own[0], "")):
        below = [row[own[0]] for row in body[1:] if len(row) > own[0]]
        if all(re.search(r"\d|R_", cell) for cell in below):
            return 1, True
    if any(cell in _ONE_ANSWER for cell in filled.values()) and not any(
        cell in _ONE_ANSWER for row in body[1:] for cell in row
    ):
        return 1, "Open-Ended Response" in first
    evidence = 0.0
    for at, cell in filled.items():
        column = [row[at] for row in body[1:] if len(row) > at and row[at]]
        if (weight := _strangeness(cell, column, is_named=bool(header[at]))) is None:
            return 0, True
        evidence += weight
    are_questions = all(cell.endswith("?") for cell in filled.values())
    is_varied = len(set(filled.values())) > 1 and 2 * len(filled) > sum(map(bool, header)) - 1
    return int(is_varied and evidence >= (0.5 if are_questions else 2)), False


def _strangeness(cell: str, column: list[str], is_named: bool) -> float | None:
    """How unlike the values below it a cell is, from 0 to 1. None if it could well be one."""
    if LOOSE_NUMBER.fullmatch(cell) or is_placeholder_word(cell) or cell.startswith("#"):
        return None
    values = {value.casefold() for value in column}
    if cell.casefold() in values:
        return None if is_named and len(values) > 1 else 0  # A tick box holds its own name.
    if sum(bool(LOOSE_NUMBER.fullmatch(value)) for value in column) > 0.9 * len(column):
        return 1
    if not column or 4 * len(values) > len(column):
        return 0
    return 1 if len(cell.split()) > max(2, *(len(value.split()) for value in values)) else 0.7


def joined_names(header: list[str], second: list[str]) -> list[str]:
    """A question with several columns stands over the first, and `second` tells them apart."""
    pairs = list(zip_longest(header, second[: len(header)], fillvalue=""))
    names, question = [], ""
    for (name, part), (next_name, next_part) in pairwise([*pairs, ("", "")]):
        question, is_one_of_several = name or question, not name or (next_part and not next_name)
        has_part = question and is_one_of_several and part and part not in _ONE_ANSWER
        names.append(f"{question} - {part}" if has_part else name)
    return names
