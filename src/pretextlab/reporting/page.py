"""A run as HTML: its report, and what a notebook shows. Neither loads anything from elsewhere."""

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from pretextlab.reporting.summary import Summary
from pretextlab.store.runs import REPORT, SUMMARY


@dataclass(frozen=True)
class ViewExamples:
    """A few rows, as a view splits them."""

    title: str
    methods: list[str]
    """Those that learn from the view."""
    rows: Sequence[Sequence[Mapping[str, str]]]
    """Each row's X1 and X2, as {"text": ...} or as {"png": ...} in base64."""


def write_report(
    folder: Path, summary: Summary, settings_text: str, examples: Sequence[ViewExamples] = ()
) -> None:
    """Write report.html into `folder`, which holds the run's other files.

    `settings_text` is the resolved spec, sweep or benchmark, in YAML.
    """
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = environment.get_template("report.html").render(
        summary=summary,
        overview=summary.overview(),
        figures=[_figure_html(folder / name) for name in summary.figures],
        files=sorted({SUMMARY, *(path.name for path in folder.iterdir())}),
        examples=examples,
        settings=settings_text,
        command=shlex.join(["pretextlab", *summary.repeat]),
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def notebook_html(summary: Summary) -> str:
    """The overview, the figures, and the path of the report."""
    folder = Path(summary.folder)
    figures = [_figure_html(folder / name) for name in summary.figures]
    report = f"<p>Report: <code>{escape(str(folder / REPORT))}</code></p>"
    return "\n".join([summary.overview().html(), *figures, report])


def _figure_html(path: Path) -> str:
    png = base64.b64encode(path.read_bytes()).decode()
    return f'<img class="figure" alt="{escape(path.name)}" src="data:image/png;base64,{png}">'
