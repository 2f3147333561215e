"""A run's report: one HTML file that loads nothing from elsewhere."""

import base64
import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from pretextlab.reporting import comparison_tables, tables
from pretextlab.reporting.diagnostic_tables import bound_table, dependence_table


def write_report(
    folder: Path, summary: dict[str, Any], spec_text: str, samples: list[dict[str, Any]]
) -> None:
    """`folder` holds the figures that the summary names."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    diagnostics = [dependence_table(summary), bound_table(summary)]
    flags: dict[str, list[str]] = {}
    for row in summary["diagnostics"]:
        for flag in row.get("flags", ()):
            flags.setdefault(flag, []).append(row["features"])
    answer = summary.get("answer", summary["conclusion"])
    page = environment.get_template("report.html").render(
        summary=summary,
        answer=answer,
        rest=summary["conclusion"].removeprefix(answer).strip(),
        sizes=tables.sizes(summary),
        figures=[
            (name, base64.b64encode((folder / name).read_bytes()).decode())
            for name in summary["figures"]
        ],
        curves=tables.main_tables(summary, errors=True),
        comparisons=_comparisons(summary),
        classes=summary.get("classes") and comparison_tables.class_table(summary),
        details=_details(summary),
        diagnostics=[table for table in diagnostics if len(table.header) > 1],
        flags=flags,
        samples=samples,
        spec=spec_text,
        command=shlex.join(["pretextlab", *summary["repeat"]]),
        has_model=(folder / "model").exists(),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _comparisons(summary: dict[str, Any]) -> list[tables.TextTable]:
    """Only a scored experiment has them: not a sweep, and not a study."""
    if "gains" not in summary:
        return []
    makers = [comparison_tables.gain_table, comparison_tables.efficiency_table]
    makers = [*(makers if summary["gains"] else ()), comparison_tables.metric_table]
    return [make(summary) for make in makers]


def _details(summary: dict[str, Any]) -> list[tables.TextTable]:
    found = [comparison_tables.difference_table(summary)] if summary.get("differences") else []
    others = tables.metrics_of(summary)[1:]
    return found + [tables.curve_table(summary, metric, errors=True) for metric in others]
