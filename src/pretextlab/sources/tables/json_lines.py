"""Reads JSON Lines, or one small JSON array, as flat records of strings."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from pretextlab.errors import InputError
from pretextlab.sources.tables.lines import MAX_FIELD, read_lines, too_long

MAX_ARRAY = 100_000_000
COMMENTS = ("//", "#")


def json_objects(
    path: Path, encoding: str, counts: Counter[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record with its line, or with its position from 1 in an array."""
    lines, first = read_lines(path, encoding, counts), True
    for number, line in lines:
        if not line.strip() or line.startswith(COMMENTS):
            yield number, {}
            continue
        if first and line.lstrip().startswith("["):
            text = _whole(path, chain([(number, line)], lines))
            for position, value in enumerate(_parse(path, number, text), 1):
                yield position, _record(value, f"{path}, item {position}")
        else:
            yield number, _record(_parse(path, number, line.rstrip()), f"{path}, line {number}")
        first = False


def _whole(path: Path, lines: Iterator[tuple[int, str]]) -> str:
    kept, size = [], 0
    for _, line in lines:
        kept.append(line)
        size += len(line)
        if size > MAX_ARRAY:
            raise InputError(f"{path} is too large for one JSON array. Write one object a line.")
    return "".join(kept)


def _parse(path: Path, number: int, text: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        number, cause = number + error.lineno - 1, f"{error.msg}, column {error.colno}"
    except RecursionError:
        cause = "nested too deeply"
    raise InputError(f"{path}, line {number} is not valid JSON ({cause}). Write one object a line.")


def _record(value: Any, place: str) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InputError(f'{place} is not a JSON object. Write each row as {{"name": value}}.')
    record = dict(_flattened(value, ""))
    if any(len(cell) > MAX_FIELD for cell in record.values()):
        raise too_long(place, "field", MAX_FIELD)
    return record


def _flattened(record: dict[str, Any], prefix: str, depth: int = 8) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = _valid(prefix + key)
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{name}.", depth - 1)
        elif isinstance(value, str):
            yield name, _valid(value)
        else:
            yield name, "" if value is None else json.dumps(value)


def _valid(text: str) -> str:
    """JSON's escapes can spell half a character, as in a tweet that was cut short."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode("utf-8", "replace").decode())
