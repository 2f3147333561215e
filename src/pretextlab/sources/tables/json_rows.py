"""JSON Lines, or one JSON document, as a table."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeGuard, cast

from pydantic import JsonValue

from pretextlab.errors import InputError
from pretextlab.sources.tables.limits import MAX_COLUMNS, MAX_DOCUMENT, require_width
from pretextlab.sources.tables.names import canonical, unique_names
from pretextlab.sources.tables.read import TableFile
from pretextlab.sources.tables.records import Record
from pretextlab.sources.tables.split import VALIDATION
from pretextlab.sources.tables.text import Text

_COMMENT = re.compile(r"^(//|#|```).*", re.MULTILINE)
_canonical = lru_cache(MAX_COLUMNS)(canonical)
_SHAPES = (
    'Write one {"name": value} a line, a list of rows, {"train": [rows], "test": [rows]}, or '
    '{"name": [values]}.'
)


class _Number(str):
    """A JSON number, kept as it was spelt so that no digit is lost."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)


def is_json(opening: str) -> bool:
    """Whether a file that starts with this text is JSON."""
    start = r'\s*((\[\s*)?\{\s*["}]|\[\s*\[\s*["\d-]|\["[^\r\n]*\]\s*[\r\n])'
    return bool(re.match(start, _COMMENT.sub("", opening)))


class JsonTable(TableFile):
    """A JSON file. Opening it reads it once, to find all its columns."""

    form = "JSON"
    text: Text

    def __init__(self, text: Text, opening: str) -> None:
        super().__init__(text.path, text)
        self._is_lines = bool(
            re.match(r"\s*[\[{][^\r\n]*[\]}]\s*[\r\n]\s*[\[{]", _COMMENT.sub("", opening))
        )
        self.unit = "line" if self._is_lines else "item"
        # The label's key may first appear on the last line, so every row is looked at.
        self._keys: dict[str, str] = {}
        self.first_row: dict[str, str] = {}
        for _, row in self._rows():
            self.first_row = self.first_row or row
            for key in row:
                self._keys.setdefault(_canonical(key), key)
            require_width(self.path, len(self._keys))
        if not self._keys:
            raise InputError(f"{self.path} has no fields. Check that it is the right file.")
        self.names = unique_names(list(self._keys.values()))

    def _records(self) -> Iterator[Record]:
        for number, row in self._rows():
            cells = {_canonical(key): cell for key, cell in row.items()}
            yield number, [cells.get(key, "") for key in self._keys]

    def _rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's cells by name, with its line, or with its position from 1 in a document."""
        values: Iterator[tuple[int, JsonValue]]
        if self._is_lines:
            lines = (it for it in self.text.lines() if it[1].strip() and it[1][0] not in "/#`")
            values = ((number, self._parse(number, line.rstrip())) for number, line in lines)
        else:
            with self.text.open() as stream:
                document = self.text.read(stream, MAX_DOCUMENT + 1)
            if len(document) > MAX_DOCUMENT:
                raise InputError(
                    f"{self.path} is too large for one JSON value. Write a row a line."
                )
            values = enumerate(self._items(self._parse(1, _COMMENT.sub("", document))), 1)
        for number, value in values:
            if not isinstance(value, dict | list):
                raise InputError(
                    f"{self.path}, {self.unit} {number} is not a JSON object. {_SHAPES}"
                )
            yield number, dict(_flattened(_as_object(value), ""))

    def _parse(self, number: int, text: str) -> JsonValue:
        try:
            return cast(JsonValue, _DECODER.decode(text))
        except json.JSONDecodeError as error:
            number, cause = number + error.lineno - 1, f"{error.msg}, column {error.colno}"
        except RecursionError:
            cause = "nested too deeply"
        raise InputError(f"{self.path}, line {number} is not valid JSON ({cause}). {_SHAPES}")

    def _items(self, document: Any) -> list[JsonValue]:
        """The rows of a list, of lists by split, or of columns. Any other object is one row."""
        if not isinstance(document, dict):
            return document if isinstance(document, list) else [document]
        if all(isinstance(document.get(key), list) for key in ("columns", "data")):  # From pandas.
            names = list(map(str, document["columns"]))
            return [
                dict(zip(names, _as_object(row).values(), strict=False)) for row in document["data"]
            ]
        lists = {key: it for key, it in document.items() if it and isinstance(it, list)}
        tables = {key: it for key, it in lists.items() if isinstance(it[0], dict | list)}
        if any("train" in key.lower() for key in tables) and len(tables) > 1:
            self.declared["split"] = "split"
            return [
                {**_as_object(row), "split": _side(key)}
                for key, rows in tables.items()
                for row in rows
            ]
        if len(lists) == len(tables) == 1 and not _is_vector(next(iter(lists.values()))[0]):
            return next(iter(lists.values()))
        if not all(isinstance(column, dict | list) for column in document.values()):
            return [document]
        columns = {name: _as_object(column) for name, column in document.items()}
        if len({tuple(column) for column in columns.values()}) > 1:
            raise InputError(f"{self.path} is JSON, but not a table. {_SHAPES}")
        rows = next(iter(columns.values()), {})
        return [{name: column[row] for name, column in columns.items()} for row in rows]


def _as_object(value: JsonValue) -> dict[str, JsonValue]:
    """A row as an object. The items of a list go by their positions."""
    if isinstance(value, dict):
        return value
    return {str(at): cell for at, cell in enumerate(value if isinstance(value, list) else [value])}


def _is_vector(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(each, _Number) for each in value)


def _flattened(row: dict[str, JsonValue], prefix: str, depth: int = 8) -> Iterator[tuple[str, str]]:
    """The names and cells of a row, in which nested keys become outer.inner."""
    for key, value in row.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
            continue
        if _is_vector(value):
            value = f"[{', '.join(value)}]"
        elif not isinstance(value, str):
            value = "" if value is None else json.dumps(value, ensure_ascii=False)
        # JSON's escapes can spell half a character, as in a tweet that was cut short.
        yield (
            (prefix + key).encode(errors="replace").decode(),
            value.encode(errors="replace").decode(),
        )


def _side(key: str) -> str:
    """The side of the split that a list called `key` is, such as `oos_val`."""
    if "test" in key.lower():
        return "test"
    return "train" if set(re.findall("[a-z]+", key.lower())).isdisjoint(VALIDATION) else "val"
