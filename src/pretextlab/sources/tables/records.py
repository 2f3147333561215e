"""Cuts lines into records of fields, and knows on which line each one starts."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from threading import Lock

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import EDGE
from pretextlab.sources.tables.files import suffix_of
from pretextlab.sources.tables.limits import MAX_ROW, too_long

BLANKS, LABEL_TEXT, LINES = " ", "label text", "lines"
_FENCE = re.compile(r"```\w*\s*")  # Around a table that was copied out of Markdown.

Record = tuple[int, list[str]]

_field_limit = Lock()


def _first_row(
    lines: Callable[[], Iterator[str]], separator: str, quote: str
) -> tuple[list[str], int]:
    """The fields of the row that `lines` start with, and how many lines it takes."""

    def parsed() -> tuple[list[str], int]:
        rows = csv.reader(
            lines(), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        return next(rows), rows.line_num

    try:
        return parsed()
    except csv.Error as error:
        if "field limit" not in str(error):
            raise
    # The csv module has one limit for the whole process, so it is lifted for this row alone.
    with _field_limit:
        usual = csv.field_size_limit(2 * MAX_ROW)
        try:
            return parsed()
        finally:
            csv.field_size_limit(usual)


def read_records(
    path: Path,
    lines: list[str],
    start: int,
    separator: str,
    more: Callable[[], str] = str,
    width: int = 2,
    counts: Counter[str] | None = None,
    quote: str = '"',
) -> Iterator[Record]:
    """Each record's first line and its fields. A blank line has no fields.

    Args:
        lines: The lines to cut, of which the first has the number `start`.
        more: Gives the next line, for a quoted field that goes on. That is appended to `lines`.
        width: The number of fields in the record before these.
        counts: Where to count quotes that were taken for text.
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
            if quote == "'":  # As MySQL and Weka write it.
                text = text.replace("\\'", "''")
            yield re.sub(f"{quote} +(?=\r?$|{re.escape(separator)})", quote, text) if tidy else text

    def quoted() -> tuple[list[str], int]:
        for tidy in (False, True):
            try:
                fields, used = _first_row(partial(following, tidy), separator, quote)
            except csv.Error:
                continue
            # Many TSV writers do not quote. If every line is a full row, the quotes are just text.
            tabs = {text.count("\t") for text in lines[at : at + used]}
            is_one_csv_column = width == 1 and suffix_of(path) == ".csv"
            if (
                quote == "'"
                or is_one_csv_column
                or not (separator == "\t" and used > 1 and tabs == {width - 1})
            ):
                return fields, used
            if counts is not None and len(fields) == width and not tidy:
                counts["Quotes around whole rows, taken for text and not for one cell"] += 1
        if separator == "\t":
            return lines[at].rstrip("\r\n").split(separator), 1
        raise InputError(
            f"{path}, line {start + at}: a quote is not closed, or text follows a closing quote. "
            f"Put the whole field in quotes, and double ({quote * 2}) each quote inside it."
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
            fields = line.removeprefix("__label__").split(None, 1)
        elif quote in line:
            fields, used = quoted()
        else:
            fields = line.split(None if separator == BLANKS else separator)
        yield start + at, fields
        at, width = at + used, len(fields) if len(fields) > 1 else width
