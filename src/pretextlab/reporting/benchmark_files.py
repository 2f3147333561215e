"""A benchmark's table as HTML, CSV, Markdown and LaTeX. In each, users' text stays text."""

import base64
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from pretextlab.evaluation.standings import Pooled, SetScore, standings
from pretextlab.reporting.benchmark_table import Line, TableSection, blocks, conclusion, legend
from pretextlab.reporting.csv_table import write_csv
from pretextlab.reporting.tables import markdown_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "²": r"\textsuperscript{2}",
    }
)


def write_tables(folder: Path, results: Sequence[SetScore]) -> None:
    write_csv(folder / "table.csv", _csv_rows(results))
    (folder / "table.md").write_text(as_markdown(results), encoding="utf-8")
    (folder / "table.tex").write_text(as_latex(results), encoding="utf-8")


def write_page(
    folder: Path, summary: dict[str, Any], results: Sequence[SetScore], file_text: str
) -> None:
    """One HTML file that loads nothing from elsewhere. `folder` holds the summary's figure."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = environment.get_template("benchmark.html").render(
        summary=summary,
        sentences=conclusion(results),
        figures=[base64.b64encode((folder / f).read_bytes()).decode() for f in summary["figures"]],
        blocks=blocks(results),
        legend=legend(results),
        file=file_text,
        command=shlex.join(["pretextlab", *summary["repeat"]]),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def as_markdown(results: Sequence[SetScore]) -> str:
    parts = []
    for block in blocks(results):
        rows = [
            ["Set", *map(markdown_text, block.methods)],
            ["---", *["---:"] * len(block.methods)],
            *(_cells(line, markdown_text, "**{}**", "*{}*") for line in block.sets + block.totals),
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        parts += [f"**{markdown_text(block.title)}**", table, markdown_text(block.caption)]
    return "\n\n".join(filter(None, [*parts, markdown_text(legend(results))])) + "\n"


def as_latex(results: Sequence[SetScore]) -> str:
    head = "% Needs \\usepackage{booktabs,adjustbox}, and XeLaTeX for names in other scripts.\n"
    captions = [legend(results)]
    tables = [_latex_table(one, captions.pop() if captions else "") for one in blocks(results)]
    return head + "\n".join(tables)


def latex_text(text: str) -> str:
    printable = "".join(" " if unicodedata.category(one) == "Cc" else one for one in text)
    return " ".join(printable.split()).translate(_LATEX).replace("--", "-{}-")


def _latex_table(block: TableSection, legend_text: str) -> str:
    def row(cells: list[str]) -> str:
        # Braces keep a leading [ or * from being read as an argument of the line break above.
        return " & ".join(f"{{{cell}}}" for cell in cells) + r" \\"

    body = [row(["Set", *map(latex_text, block.methods)])]
    for lines in filter(None, [block.sets, block.totals]):
        cells = [_cells(line, latex_text, r"\textbf{{{}}}", r"\quad {}") for line in lines]
        body += [r"\midrule", *map(row, cells)]
    return "\n".join(
        [
            r"\begin{table}\centering",
            rf"\caption{{{latex_text(f'{block.title}. {block.caption} {legend_text}')}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{l{'r' * len(block.methods)}}}\toprule",
            *body,
            r"\bottomrule\end{tabular}",
            r"\end{adjustbox}",
            "\\end{table}\n",
        ]
    )


def _cells(line: Line, escape: Callable[[str], str], bold: str, minor: str) -> list[str]:
    label = minor.format(escape(line.label)) if line.is_difference else escape(line.label)
    cells = map(escape, line.cells)
    return [label, *(bold.format(one) if at in line.best else one for at, one in enumerate(cells))]


def _csv_rows(results: Sequence[SetScore]) -> list[dict[str, Any]]:
    """A row for each set, budget and method, and then those over sets, which name no set."""

    def flat(fields: dict[str, Any]) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for key, value in fields.items():
            if key in ("score", "difference"):
                low, high = (value and value.interval) or (None, None)
                value = value.value if isinstance(value, Pooled) else None
                row |= {key: value, f"{key}_low": low, f"{key}_high": high}
            else:
                row[key] = value
        return row

    return [flat(vars(one)) for one in [*results, *standings(results)]]
