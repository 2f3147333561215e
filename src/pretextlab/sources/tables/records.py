"""Cuts lines into records of fields, and knows on which line each one starts."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import EDGE
from pretextlab.sources.tables.limits import MAX_ROW, too_long

BLANKS, LABEL_TEXT, LINES = " ", "label text", "lines"
_FENCE = re.compile(r"```\w*\s*")  # Around a table that was copied out of Markdown.

Record = tuple[int, list[str]]

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW))


def read_records(
    path: Path,
    lines: list[str],
    start: int,
    separator: str,
    more: Callable[[], str] = str,
    width: int = 2,
    counts: Counter[str] | None = None,
) -> Iterator[Record]:
    """`start` numbers the first of `lines`. A record that goes on after them appends `more`.

    `width` is that of the record before.
    """
    at, blanks = 0, EDGE.replace("\t", "") if separator == "\t" else EDGE

    def following(tidy: bool) -> Iterator[str]:
        size = 0
        for position in count(at):
            lines.extend(filter(None, [more()]) if position == len(lines) else ())
            if position == len(lines):
                return
            if (size := size + len(text := lines[position])) > MAX_ROW:
                if separator == "\t":
                    return
                raise too_long(f"{path}, line {start + at}", "row")
            yield re.sub(f'" +(?=\r?$|{re.escape(separator)})', '"', text) if tidy else text

    def quoted() -> tuple[list[str], int]:
        for tidy in (False, True):
            rows = csv.reader(
                following(tidy), delimiter=separator, skipinitialspace=True, strict=True
            )
            try:
                fields = next(rows)
            except csv.Error:
                continue
            # Many TSV writers do not quote. If every line is a full row, the quotes are just text.
            tabs = {text.count("\t") for text in lines[at : at + rows.line_num]}
            if not (separator == "\t" and rows.line_num > 1 and tabs == {width - 1}):
                return fields, rows.line_num
            if counts is not None and len(fields) == width and not tidy:
                counts["Quotes around whole rows, taken for text and not for one cell"] += 1
        if separator == "\t":
            return lines[at].rstrip("\r\n").split(separator), 1
        raise InputError(
            f"{path}, line {start + at}: a quote is not closed, or text follows a closing quote. "
            'Put the whole field in quotes, and double ("") each quote inside it.'
        )

    while at < len(lines):
        lines[at] = lines[at].removeprefix("\ufeff")  # Where files were joined.
        line, used = lines[at].rstrip("\r\n"), 1
        if len(line) > MAX_ROW:
            raise too_long(f"{path}, line {start + at}", "row")
        if not line.strip(blanks):
            fields = []
        elif separator == LINES:
            fields = [line]
        elif _FENCE.fullmatch(line):
            fields = []
        elif separator == LABEL_TEXT:
            fields = line.removeprefix("__label__").split(None, 1)  # As fastText writes it.
        elif '"' in line:
            fields, used = quoted()
        else:
            fields = line.split(None if separator == BLANKS else separator)
        yield start + at, fields
        at, width = at + used, len(fields) if len(fields) > 1 else width
