"""Detects a delimited file's separator, the lines above its table, and its header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from pretextlab.errors import InputError
from pretextlab.sources.columns.cells import EDGE, LOOSE_NUMBER
from pretextlab.sources.tables.files import suffix_of
from pretextlab.sources.tables.limits import require_width
from pretextlab.sources.tables.names import canonical, unique_names
from pretextlab.sources.tables.records import BLANKS, LABEL_TEXT, LINES, Record, read_records
from pretextlab.sources.tables.surveys import further_rows, joined_names
from pretextlab.sources.tables.text import LikelyText

# A tie goes to the earlier one: commas also occur in numbers and in prose.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
USUAL_LABEL = "label"
_CODED = re.compile(r"(__label__\S+|-?\d\d?) [^\s,]")
_NAME = re.compile(r'"?[^\W\d]{1,20}( [^\W\d]{1,12})?"?')
_ABSENT = {"", "na", "n/a", "nan", "null", "?"}


class NoRowsError(InputError):
    """A file is empty, which does not matter for one part of a folder."""

    pass


@dataclass(frozen=True)
class Hints:
    """What is known before a file is opened. None means: detect it."""

    separator: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    encoding: str | None = None
    names: tuple[str, ...] = ()
    """Column names that the user mentioned, which give a header away."""
    usual_header: bool | None = None
    """What to assume when the file does not show whether it has a header."""
    holds_labels: bool = True
    """False where the labels are elsewhere or absent, so that no first word is taken for one."""
    sheet: str | None = None
    names_pick_sheet: bool = False
    """Whether a workbook's sheet with the most of `names` goes before its largest."""
    usual_separator: str | None = None
    """One more separator to try, beside the common ones."""
    likely_text: LikelyText | None = None
    """What helps to detect the encoding."""
    label: str | None = USUAL_LABEL
    """Which answers of a labelling tool's export are wanted. None if no labels are read."""
    are_tags: bool = False
    header_rows: int | None = None
    quote: str | None = None
    data_columns: tuple[str, ...] = ()
    """For a file of labels, the columns of the data."""


@dataclass(frozen=True)
class Layout:
    """The dialect of a delimited file. `header` has the header's cells, if there is one."""

    separator: str
    first_line: int
    """The line of the header, or of the first row."""
    header: list[str] | None
    names: list[str]
    quote: str = '"'
    further_lines: tuple[int, ...] = ()
    """The first line of each further row of the header."""
    doubtful_row: list[str] | None = None
    """One of those that was told only by being unlike the rows below it."""
    unnamed: int = 0
    """How many empty cells end the header, beyond `names`."""

    def describe(self) -> str:
        """The dialect in words, for the user."""
        mark = {**SEPARATORS, BLANKS: "blanks"}.get(self.separator, repr(self.separator))
        forms = {LABEL_TEXT: "`label text` lines", LINES: "one cell a line"}
        fields = "one column" if len(self.names) == 1 else f"separated by {mark}"
        form = forms.get(self.separator, fields)
        above = f", from line {self.first_line}" if self.first_line > 1 else ""
        form += ", in single quotes" if self.quote == "'" else ""
        rows = f" of {len(self.further_lines) + 1} rows" if self.further_lines else ""
        return f"{form}, {'with a' if self.header else 'no'} header{rows}{above}"


def detect_layout(path: Path, lines: list[tuple[int, str]], hints: Hints) -> Layout:
    """Detect what `hints` leave open, from the file's first `lines` with their numbers."""
    lines = [(number, line) for number, line in lines if number > (hints.skip_lines or 0)]
    separator = hints.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[\r\n]+', lines[0][1])):
        separator, lines = separator or declared[1], lines[1:]
    quote = hints.quote or '"'
    if hints.quote != '"' and (parting := _between_single_quotes(path, lines, separator)):
        separator, quote = parting, "'"
    separator = separator or _detect_separator(path, lines, hints)
    records, problem = _sample(path, lines, separator, quote)
    if problem and len(records) < 2:
        raise problem
    if not records:
        raise NoRowsError(f"{path} has no rows. Check that it is the right file.")
    require_width(path, _usual_width(records))
    if separator == LINES:
        return _lines_layout(path, records, hints)
    named = _named_row(records, hints) if hints.header is not False else None
    if named is None and hints.header is not False and _usual_width(records) == 1:
        lone = _lone_header(path, lines)
        named = next((row for row, (number, _) in enumerate(records) if number == lone), None)
    if hints.skip_lines is None:
        records = records[_table_start(records) if named is None else named :]
    (first_line, first), body = records[0], [fields for _, fields in records[1:]]
    header = True if hints.header_rows else hints.header
    if header is None:
        header = named is not None or (
            separator != LABEL_TEXT and _has_header(path, first_line, first, body, hints)
        )
    if separator == LABEL_TEXT:
        return Layout(separator, first_line, first if header else None, ["label", "text"])
    if header:
        return replace(_with_header(separator, records, hints.header_rows), quote=quote)
    width = max(_filled_width(first), _usual_width(records))
    return Layout(separator, first_line, None, unique_names([""] * width), quote)


def _with_header(separator: str, records: list[Record], rows: int | None) -> Layout:
    """The layout of a table whose header is the first of `records`, or the first `rows`."""
    (line, first), body = records[0], [fields for _, fields in records[1:]]
    further, is_sure = (rows - 1, True) if rows else further_rows(first, body)
    names = joined_names(first, body[0]) if further and body else first
    # A column without a name counts only if more than a stray row holds something there.
    widths = sorted(map(_filled_width, body), reverse=True)[len(body) // 20 :]
    width = max(_filled_width(names), min(len(first), max(widths, default=0)))
    return Layout(
        separator,
        line,
        first[:width],
        unique_names(names[:width]),
        further_lines=tuple(number for number, _ in records[1 : 1 + further]),
        doubtful_row=body[0] if further and not is_sure else None,
        unnamed=len(first) - width,
    )


def _between_single_quotes(
    path: Path, lines: list[tuple[int, str]], separator: str | None
) -> str | None:
    """The separator of a file whose fields are in single quotes. None for mere apostrophes.

    Such quotes all close, and either make the rows equally wide or stand around a whole column.
    """
    sample = "".join(line for _, line in lines)
    for mark in [separator] if separator else SEPARATORS:
        if mark in (BLANKS, LINES) or not re.search(f"(?m)(^|{re.escape(mark)}) ?'", sample):
            continue
        single, problem = _sample(path, lines, mark, "'")
        # The sample may end within a field.
        is_whole = single and (not problem or single[-1][0] > lines[-1][0] - len(lines) // 20 - 2)
        if not is_whole or (width := _usual_width(single)) < 2:
            continue
        double, _ = _sample(path, lines, mark)
        fitting = [sum(len(cells) == width for _, cells in it) for it in (single, double)]
        columns = zip(*(cells for _, cells in double[1:] if len(cells) == width), strict=True)
        is_wrapped = any(
            len(cells := [it for it in column if it]) > 2
            and all(len(it) > 1 and it[0] == it[-1] == "'" for it in cells)
            for column in columns
        )
        is_better = fitting[0] > fitting[1] or (is_wrapped and fitting[0] == fitting[1])
        if is_better and fitting[0] >= 0.9 * len(single):
            return mark
    return None


def _lines_layout(path: Path, records: list[Record], hints: Hints) -> Layout:
    """The layout of a file with one cell a line."""
    (line, first), body = records[0], [fields for _, fields in records[1:]]
    header = hints.header
    if header is None:
        may_be = first[0].isidentifier() and _vote(first[0], [cell for (cell,) in body]) > 0.5
        header = may_be or _named_row(records[:1], hints) == 0
    if header:
        return Layout(LINES, line, first, unique_names(first))
    return Layout(LINES, 1 + (hints.skip_lines or 0), None, ["0"])


def _sample(
    path: Path, lines: list[tuple[int, str]], separator: str, quote: str = '"'
) -> tuple[list[Record], InputError | None]:
    """The records that `lines` give with this separator, up to the first error, and that error."""
    records = []
    try:
        start = lines[0][0] if lines else 1
        texts = [line for _, line in lines]
        for number, fields in read_records(path, texts, start, separator, quote=quote):
            if any(cells := [field.strip(EDGE) for field in fields]):
                records.append((number, cells))
    except InputError as problem:  # The wrong separator, or a sample that ends inside a quote.
        return records, problem
    return records, None


def _filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)


def _usual_width(records: list[Record]) -> int:
    """The most frequent number of cells in a record. Lines that were not split count less."""
    widths = Counter(len(cells) for _, cells in records)
    return max(widths, key=lambda width: (widths[width] * (1 if width > 1 else 0.1), width))


def _detect_separator(path: Path, lines: list[tuple[int, str]], hints: Hints) -> str:
    """The separator that gives rows of equal width, or else BLANKS, LABEL_TEXT or LINES."""
    scores, sample = {}, "".join(line for _, line in lines)
    is_prose = not hints.holds_labels and suffix_of(path) == ".txt"
    candidates, usual = list(SEPARATORS), hints.usual_separator
    if usual is not None and usual not in (BLANKS, LABEL_TEXT, LINES, *SEPARATORS):
        candidates.insert(0, usual)
    for separator in filter(sample.__contains__, candidates):
        records, problem = _sample(path, lines, separator)
        if records and (width := _usual_width(records)) > 1:
            share = sum(len(cells) == width for _, cells in records) / len(records)
            named = _named_row(records, hints)
            confirmed = named is not None and len(records[named][1]) > 1
            early_failure = problem is not None and len(records) < len(lines) / 10
            # In sentences, a blank follows the mark.
            punctuates = (
                is_prose
                and width < 4
                and sample.count(f"{separator} ") > 0.9 * sample.count(separator)
            )
            scores[separator] = share * (not punctuates) + confirmed - early_failure / 2
    best = max(scores.values(), default=0)
    # Under a lone name, marks are part of the cells, unless they also part a header further down.
    if best <= 1 and _named_row([(0, [line.strip()]) for _, line in lines[:1]], hints) == 0:
        return "\t"
    # Sentences may happen to agree in their number of commas, but not also in a leading code.
    coded = all(_CODED.match(line) for _, line in lines if line.strip())
    if best >= 0.8 and not (coded and list(scores) == [","]):
        return next(separator for separator, score in scores.items() if score >= best - 0.1)
    words = [line.split() for _, line in lines if line.strip()]
    if len(words) > 1 and len({len(row) for row in words[len(words) // 4 :]}) == 1:
        cells = [cell for row in words[1:] for cell in row]
        if sum(bool(LOOSE_NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2:
            return BLANKS
    # One column has no separator. In a CSV file it may be quoted, and tabs leave its commas alone.
    one_column = LINES if suffix_of(path) == ".txt" else "\t"
    if _lone_header(path, lines) is not None:
        return "\t"
    firsts = [row[0] for row in words if len(row) > 1]
    repeated = len(set(firsts)) <= max(2, len(firsts) / 2)
    if (
        hints.holds_labels
        and len(firsts) > 0.9 * len(words)
        and not any(mark in word for word in firsts for mark in ",;|")
        and not any("\t" in line[: len(line.split(" ")[0]) + 1] for _, line in lines)
        and (repeated or all(LOOSE_NUMBER.fullmatch(word) for word in firsts))
    ):
        return LABEL_TEXT
    return one_column if best < 0.3 or is_prose else max(scores, key=scores.__getitem__)


def _lone_header(path: Path, lines: list[tuple[int, str]]) -> int | None:
    """The line of a short name over one column of longer texts: the first, or one under a title."""
    if suffix_of(path) != ".csv" or median([len(line) for _, line in lines] or [0]) <= 15:
        return None
    openings = Counter(word for _, line in lines for word in line.split()[:1])
    names, above = [], ""
    for number, line in lines[:5]:
        stands_apart = not above.strip('"\r\n ') or above.startswith("# ")
        if stands_apart and _NAME.fullmatch(line.strip()) and openings[line.split()[0]] == 1:
            names.append((len(line.split()), number))
        above = line
    # A title may be short too, but it is rarely one word.
    return min(names)[1] if names else None


def _named_row(records: list[Record], hints: Hints) -> int | None:
    """The position of the early row that holds the most of the names in `hints`, if any does."""
    wanted = {canonical(name) for name in hints.names if not name.lstrip("-").isdecimal()}
    # A wide table has many thousand numbers in each row, which their last digit rules out.
    others = set("0123456789") - {name[-1:] for name in wanted}
    found = [
        (len(wanted & {canonical(c) for c in cells if c[-1:] not in others}), sum(map(bool, cells)))
        for _, cells in records[:30]
    ]
    most = max((count for count, _ in found), default=0)
    rows = [row for row, (count, _) in enumerate(found) if count == most > 0]
    # A title may mention a column, but it does not fill the row.
    width = _usual_width(records) if rows else 0
    return next((row for row in rows if found[row][1] >= width - 1), rows[0] if rows else None)


def _table_start(records: list[Record]) -> int:
    """The position of the first row that is as wide as the table, and is no padded title."""
    width = _usual_width(records)
    filled = median(sum(map(bool, cells)) for _, cells in records)
    for row, (_, cells) in enumerate(records[:30]):
        alone = bool(cells[0]) and not any(cells[1:]) and filled > 1
        sparse = sum(map(bool, cells)) <= min(2, filled / 2 - 1)
        if len(cells) >= width and not (alone or sparse or cells[0].startswith("# ")):
            return row
    return 0


def _has_header(
    path: Path, line: int, first: list[str], body: list[list[str]], hints: Hints
) -> bool:
    """Whether the `first` row is unlike the `body`, by a vote of the columns."""
    named = [cell for cell in first if cell]
    if len(named) > 2 and named[:-1] == [str(position) for position in range(len(named) - 1)]:
        return True  # pandas numbers the columns of an array.
    if body.count(first) <= len(body) / 10:  # Files that were joined repeat their header.
        body = [row for row in body if row != first]
    votes = 0.0
    for position, cell in enumerate(first):
        column = [row[position] for row in body if position < len(row)]
        votes += _vote(cell, [value for value in column if value.casefold() not in _ABSENT])
    if votes == 0 and hints.usual_header is None:
        raise InputError(
            f"{path}, line {line} could be a header or a row. Set `source.header` to true or false."
        )
    return votes > 0 if votes else bool(hints.usual_header)


def _vote(cell: str, column: list[str]) -> float:
    """Above zero if `cell` is unlike the values below it, as a name would be."""
    if cell.casefold() in _ABSENT or not column:
        return 0
    if sum(bool(LOOSE_NUMBER.fullmatch(value)) for value in column) > 0.9 * len(column):
        return -1 if LOOSE_NUMBER.fullmatch(cell) else 3
    values = {value.casefold() for value in column}
    if cell.casefold() in values:
        return -2
    if median(len(value) for value in column) > 15:
        return 1 if len(cell) <= 15 and len(cell.split()) <= 2 else -1
    return 0.5 if len(values) <= len(column) / 4 else 0
