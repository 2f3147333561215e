"""Tables as LaTeX, for a paper. Any text compiles with pdfLaTeX, and none is run as a command."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil

from pretextlab.reporting.tables import CellStyle, TextTable

HEAD = "% Needs \\usepackage{booktabs}. With graphicx too, a table that is too wide shrinks.\n"
INTERVALS = "Brackets hold 95% intervals, and the best score of a column is bold."
# What fits on a page of the class `article`, in characters and in lines, with a little shrinking.
PAGE_WIDTH, PAGE_LINES = 100, 36
# A longer cell is wrapped.
LONGEST_CELL = 40
# LaTeX holds only so many tables that wait for a page.
MOST_WAITING = 12

_COMMANDS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "▲": r"$\bigtriangleup$",
    "▼": r"$\bigtriangledown$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "\N{MINUS SIGN}": "$-$",
    "\N{MICRO SIGN}": r"$\mu$",
}
# pdfLaTeX knows these without a package: the first in any font, the others in its encoding T1.
_KNOWN = set("ßæÆœŒøØłŁıĳĲ¡¿§¶©®°¹²³£¥€×÷·…–—‘’“”†‡→←")  # noqa: RUF001
_KNOWN_IN_T1 = set("ðÐþÞđĐŋŊąĄęĘįĮųŲ«»„")
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327",
        "`'^~=u.\"rHvdcc",
        strict=True,
    )
)
_MINUS = re.compile(r"(?:^|(?<=[\s(\[/=]))-(?=\.?\d)")


def latex_tables(tables: Sequence[TextTable]) -> str:
    """A file to paste or to `\\input`. A table that is larger than a page comes in pieces."""
    floats = [piece for table in tables if table.rows for piece in _floats(table)]
    for at in range(MOST_WAITING, len(floats), MOST_WAITING):
        floats[at] = f"\\clearpage\n{floats[at]}"
    return HEAD + "\n".join(floats)


def latex_text(text: str) -> str:
    """`text` on one line. A script that pdfLaTeX lacks shows as code points there."""
    text = "".join(" " if unicodedata.category(one) in ("Cc", "Cs") else one for one in text)
    text = _MINUS.sub("\N{MINUS SIGN}", " ".join(unicodedata.normalize("NFC", text).split()))
    pieces = []
    for is_known, run in groupby(text, lambda character: bool(_spelled(character))):
        characters = "".join(run)
        if is_known:
            # Two dashes or apostrophes would become one sign.
            pieces.append(re.sub(r"([-'])(?=\1)", r"\1{}", "".join(map(_spelled, characters))))
        else:
            codes = " ".join(f"U+{ord(character):04X}" for character in characters)
            pieces.append(rf"\ifdefined\Umathchar{{}}{characters}\else({codes})\fi{{}}")
    return "".join(pieces)


def _spelled(character: str) -> str:
    """The character for pdfLaTeX, or nothing if that cannot print it."""
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii() or character in _KNOWN:
        return character
    if character in _KNOWN_IN_T1:
        return rf"{{\ifdefined\Umathchar\else\fontencoding{{T1}}\selectfont\fi {character}}}"
    if "\N{GREEK SMALL LETTER ALPHA}" <= character <= "ω" and character not in "ςο":
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name}$"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and set(marks) <= set(_ACCENTS)):
        return ""
    # Those above the letter first, or TeX misplaces them.
    for mark in sorted(marks, key=unicodedata.combining, reverse=True):
        letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
    return letter


def _floats(table: TextTable) -> Iterator[str]:
    """Columns that do not fit side by side stand in blocks, one below the other."""
    blocks = [(rows, columns) for rows in _row_groups(table) for columns in _column_groups(table)]
    height = max(2 + sum(_lines(table, row) for row in rows) for rows, _ in blocks)
    caption = " ".join([f"{table.title}.", INTERVALS if table.intervals else "", table.caption])
    for start in range(0, len(blocks), size := max(1, PAGE_LINES // height)):
        lines = [
            r"\begin{table}[htbp]\centering",
            rf"\caption{{{latex_text(caption)}}}",
            r"\providecommand{\resizebox}[3]{#3}",
            *(_tabular(table, *block) for block in blocks[start : start + size]),
            r"\end{table}",
        ]
        yield "\n".join(lines) + "\n"
        caption = f"{table.title}, continued."


def _tabular(table: TextTable, rows: Sequence[int], columns: Sequence[int]) -> str:
    def line(cells: list[str]) -> str:
        # Braces keep a leading [ or * from being read as an argument of the line break above.
        return " & ".join(f"{{{cell}}}" for cell in cells) + r" \\"

    body = [line([_cell(table.header[column]) for column in columns])]
    for row in rows:
        if row == rows[0] or table.styles.get((row, 0)) == "total":
            body.append(r"\midrule")
        body.append(
            line([_cell(table.rows[row][at], table.styles.get((row, at))) for at in columns])
        )
        intervals = [latex_text(table.intervals.get((row, column), "")) for column in columns]
        if any(intervals):
            body[-1] += "[-3pt]"
            body.append(line([one and rf"\scriptsize {one}" for one in intervals]))
    return "\n".join(
        [
            r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}\toprule",
            *body,
            r"\bottomrule\end{tabular}}",
        ]
    )


def _cell(text: str, style: CellStyle | None = None) -> str:
    cell = latex_text(text)
    if len(text) > LONGEST_CELL:
        cell = rf"\parbox[b]{{{LONGEST_CELL // 2}em}}{{\raggedright\strut {cell}}}"
    return {"best": rf"\textbf{{{cell}}}", "minor": rf"\quad {cell}"}.get(style or "", cell)


def _lines(table: TextTable, row: int) -> int:
    return max(1, ceil(max(map(len, table.rows[row])) / LONGEST_CELL)) + bool(table.intervals)


def _longest(table: TextTable, column: int) -> int:
    """The length of the column's longest cell. Intervals are in smaller type."""
    intervals = (len(text) * 3 // 4 for (_, own), text in table.intervals.items() if own == column)
    return max(len(table.header[column]), *(len(row[column]) for row in table.rows), *intervals)


def _column_groups(table: TextTable) -> Iterator[list[int]]:
    """Each starts with the column of names."""
    names, *values = (min(_longest(table, at), LONGEST_CELL) + 2 for at in range(len(table.header)))
    count = len(values) or 1
    size = ceil(count / max(1, ceil(sum(values) / (PAGE_WIDTH - names))))
    for start in range(0, count, size):
        yield [0, *range(1 + start, 1 + min(start + size, len(values)))]


def _row_groups(table: TextTable) -> Iterator[list[int]]:
    """A minor row stays with the row above."""
    group: list[int] = []
    lines = 0
    for row in range(len(table.rows)):
        if lines >= PAGE_LINES and table.styles.get((row, 0)) != "minor":
            yield group
            group, lines = [], 0
        group.append(row)
        lines += _lines(table, row)
    yield group
