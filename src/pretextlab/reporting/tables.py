"""A table of text, as Markdown and HTML, and rows as CSV. Users' text stays text in each."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Literal

# "minor" and "total" stand on a row's first cell and describe the row: one that belongs to the
# row above, and the first row of totals.
CellStyle = Literal["best", "win", "loss", "minor", "total"]


@dataclass(frozen=True)
class TextTable:
    """Cells that are ready to print. The first column names the rows, and the others are values."""

    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    styles: Mapping[tuple[int, int], CellStyle] = field(default_factory=dict)
    """By the positions of a cell's row and column."""
    intervals: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """The 95% interval of a cell, by the same positions. Only LaTeX shows it by itself."""

    def with_intervals(self) -> "TextTable":
        """The table with each interval written after its cell's value."""
        rows = [
            [f"{cell} {self.intervals.get((row, at), '')}".strip() for at, cell in enumerate(own)]
            for row, own in enumerate(self.rows)
        ]
        return replace(self, rows=rows, intervals={})

    def markdown(self) -> str:
        def styled(row: int, column: int) -> str:
            marks = {"best": "**", "minor": "*"}.get(self.styles.get((row, column), ""), "")
            return f"{marks}{markdown_text(self.rows[row][column])}{marks}"

        lines = [
            list(map(markdown_text, self.header)),
            ["---", *["---:"] * (len(self.header) - 1)],
            *([styled(row, at) for at in range(len(own))] for row, own in enumerate(self.rows)),
        ]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        parts = [f"**{markdown_text(self.title)}**", table, markdown_text(self.caption)]
        return "\n\n".join(filter(None, parts))

    def html(self) -> str:
        """A style becomes the class of its cell, and that of a first cell the class of its row."""
        lines = ["<tr>" + "".join(f"<th><bdi>{escape(cell)}</bdi></th>" for cell in self.header)]
        for row, cells in enumerate(self.rows):
            classes = [self.styles.get((row, column)) for column in range(len(cells))]
            first, *others = (f' class="{name}"' if name else "" for name in classes)
            tags = zip(["", *others], map(escape, cells), strict=True)
            lines.append(f"<tr{first}>" + "".join(f"<td{a}><bdi>{t}</bdi></td>" for a, t in tags))
        body = "".join(f"{line}</tr>\n" for line in lines)
        table = f"<table><caption>{escape(self.title)}</caption>\n{body}</table>"
        caption = f'\n<p class="small">{escape(self.caption)}</p>' if self.caption else ""
        return f'<div class="scroll">{table}</div>{caption}'


def markdown_text(text: str) -> str:
    """`text` on one line, with no character that Markdown would read as markup."""
    return re.sub(r"([\\`*_\[\]<>|&!#$~])", r"\\\1", " ".join(text.split()))


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write a column for each key of any row, so that a spreadsheet runs no cell as a formula."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(_without_formula, columns))
        writer.writerows([_without_formula(row.get(column)) for column in columns] for row in rows)


def _without_formula(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
