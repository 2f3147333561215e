"""A run's report: one HTML file that loads nothing from elsewhere."""

import base64
import shlex
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from pretextlab.reporting import tables


def write_report(
    folder: Path, summary: dict[str, Any], spec_text: str, samples: list[dict[str, Any]]
) -> None:
    """`folder` holds the figures that the summary names."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    curves = [tables.curve_table(summary, metric, True) for metric in tables.metrics_of(summary)]
    if summary.get("differences"):
        curves += [tables.difference_table(summary), tables.efficiency_table(summary)]
    found = summary["diagnostics"]
    diagnostics = [tables.dependence_table(summary), tables.bound_table(summary)]
    flags: dict[str, list[str]] = {}
    for row in found:
        for flag in row.get("flags", ()):
            flags.setdefault(flag, []).append(row["features"])
    page = environment.get_template("report.html").render(
        summary=summary,
        figures={
            name: base64.b64encode((folder / name).read_bytes()).decode()
            for name in summary["figures"]
        },
        curves=curves,
        diagnostics=[table for table in diagnostics if len(table.header) > 1],
        flags=flags,
        samples=samples,
        spec=spec_text,
        command=shlex.join(["pretextlab", *summary["repeat"]]),
        has_model=(folder / "model").exists(),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
