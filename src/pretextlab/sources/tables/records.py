"""Cuts lines into records of fields."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.sources.tables.lines import MAX_FIELD, MAX_ROW, too_long

BLANKS = " "
LABEL_TEXT = "label text"

Record = tuple[int, list[str]]

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))


def read_records(path: Path, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Record]:
    """Each record's first line number and its fields, which may still have blanks around them."""
    source, width = _Lines(path, lines), 2
    for number, line in source:
        if separator == LABEL_TEXT:
            fields = line.split(None, 1)
        elif '"' in line:
            fields = _quoted_record(source, number, line, separator, width)
        else:
            fields = line.split(None if separator == BLANKS else separator)
        if (len(line) > MAX_FIELD or '"' in line) and any(len(f) > MAX_FIELD for f in fields):
            raise too_long(f"{path}, line {number}", "field", MAX_FIELD)
        width = len(fields) if len(fields) > 1 else width
        yield number, fields


class _Lines:
    """Lines that can be handed back after a look ahead."""

    def __init__(self, path: Path, lines: Iterable[tuple[int, str]]) -> None:
        self.path = path
        self._lines = iter(lines)
        self._returned: list[tuple[int, str]] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> tuple[int, str]:
        return self._returned.pop() if self._returned else next(self._lines)

    def hand_back(self, lines: list[tuple[int, str]]) -> None:
        self._returned.extend(reversed(lines))


def _quoted_record(source: _Lines, number: int, line: str, separator: str, width: int) -> list[str]:
    """`width` is that of the record before."""
    ahead: list[tuple[int, str]] = []

    def feed(tidy: bool) -> Iterator[str]:
        def tidied(text: str) -> str:
            return re.sub(f'" +(?=$|{re.escape(separator)})', '"', text) if tidy else text

        size = len(line)
        yield tidied(line)
        for following in source:
            ahead.append(following)
            size += len(following[1])
            if size > MAX_ROW and separator == "\t":
                return
            if size > MAX_ROW:
                raise too_long(f"{source.path}, line {number}", "row", MAX_ROW)
            yield tidied(following[1])

    for tidy in (False, True):
        try:
            reader = csv.reader(feed(tidy), delimiter=separator, skipinitialspace=True, strict=True)
            fields = next(reader)
        except csv.Error:
            fields = None
        # Many TSV writers do not quote. If every line is a full row, the quotes are just text.
        tabs = {text.count("\t") for _, text in [(number, line), *ahead]}
        are_rows = separator == "\t" and bool(ahead) and tabs == {width - 1}
        if fields is not None and not are_rows:
            return fields
        source.hand_back(ahead)
        ahead.clear()
    if separator == "\t":
        return line.split(separator)
    raise InputError(
        f"{source.path}, line {number}: a quote is not closed, or text follows a closing quote. "
        'Put the whole field in quotes, and double ("") each quote inside it.'
    )
