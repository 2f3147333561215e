"""A summary as small tables of text, for the terminal, the report and Prefect alike."""

import re
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.metrics import METRICS
from pretextlab.execution.imports import importing

USES_LABELS = "* The pretext was built from all the training labels."
Summary = dict[str, Any]
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""

    def markdown(self) -> str:
        lines = [self.header, *self.rows]
        cells = [f"| {' | '.join(map(markdown_text, line))} |" for line in lines]
        cells.insert(1, "|---" * len(self.header) + "|")
        parts = [f"**{markdown_text(self.title)}**", "\n".join(cells), markdown_text(self.caption)]
        return "\n\n".join(parts)

    def html(self) -> str:
        lines = [("th", self.header), *(("td", row) for row in self.rows)]
        rows = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in lines)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        table = f"<table><caption>{escape(self.title)}</caption>{body}</table>"
        return f"{table}\n<p>{escape(self.caption)}</p>"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#$~])", r"\\\1", " ".join(text.split()))


def marked(row: dict[str, Any]) -> str:
    return f"{row['features']} *" if row.get("uses_labels") else str(row["features"])


def metrics_of(summary: Summary) -> list[str]:
    """The main one comes first."""
    return list(dict.fromkeys(row["metric"] for row in summary["curves"]))


def sizes(summary: Summary) -> str:
    data = summary["data"]
    if "labelled" not in data:
        return ""
    test = "cross-validated" if data.get("cross_validated") else f"{data['test']} test rows"
    features = f", {data['features']} features" * bool(data["features"])
    return f"{data['train']} training rows ({data['labelled']} labelled), {test}{features}"


def by_data_set(curves: Rows) -> dict[str, Rows]:
    """Only a sweep's rows name their data, and it may have several."""
    found: dict[str, Rows] = {}
    for row in curves:
        found.setdefault(row.get("data", ""), []).append(row)
    return found


def distinct_curves(curves: Rows, metric: str) -> dict[str, Rows]:
    """Each method's points, by the name to show. Methods with the very same scores share one."""
    by_method: dict[str, Rows] = {}
    for row in curves:
        by_method.setdefault(marked(row), []).append(row)
    twins: dict[Any, list[str]] = {}
    for name, rows in by_method.items():
        scores = tuple((row.get("role"), row["n_labels"], row["mean"]) for row in rows)
        twins.setdefault(scores, []).append(name)
    found = {
        " = ".join(names): [row for row in by_method[names[0]] if row["metric"] == metric]
        for names in twins.values()
    }
    return {name: rows for name, rows in found.items() if rows}


def main_tables(summary: Summary, errors: bool = False) -> list[TextTable]:
    """The curves of the main metric, for each data set. A benchmark has a table of its own."""
    if "standings" in summary:
        with importing:
            from pretextlab.reporting.benchmark_table import text_tables

        return text_tables(summary["results"])
    data_sets = by_data_set(summary["curves"])
    found, several = [], len(data_sets) > 1
    for name, rows in data_sets.items():
        table = curve_table(summary | {"curves": rows}, rows[0]["metric"], errors)
        found.append(replace(table, title=f"{name}: {table.title}") if several else table)
    return found


def curve_table(summary: Summary, name: str, errors: bool = False) -> TextTable:
    metric, cells = METRICS[name], {}
    curves = distinct_curves(summary["curves"], name)
    for method, rows in curves.items():
        cells[method] = {
            row["n_labels"]: metric.shown(row["mean"])
            + f" ± {metric.shown_gap(row['stderr'], '')}" * bool(errors and row["stderr"])
            for row in rows
        }
    if (guess := summary.get("constant", {}).get(name)) is not None:
        cells[CONSTANT] = {n: metric.shown(guess) for own in cells.values() for n in own}
    scored = "Cross-validated" if summary["data"].get("cross_validated") else "Test"
    starred = any(rows[0]["uses_labels"] for rows in curves.values())
    title = f"{scored} {metric.title} by number of labels"
    return by_budget(summary, title, "method", cells, USES_LABELS * starred)


def by_budget(
    summary: Summary, title: str, corner: str, cells: dict[str, dict[int, str]], caption: str
) -> TextTable:
    """A row for each key of `cells`, and a column for each number of labels."""
    budgets = sorted({n_labels for own in cells.values() for n_labels in own})
    per_class = {row["n_labels"]: row.get("per_class") for row in summary["curves"]}
    header = [f"{n} ({per_class[n]} a class)" if per_class[n] else str(n) for n in budgets]
    rows = [[name, *(own.get(n, "") for n in budgets)] for name, own in cells.items()]
    return TextTable(title, [corner, *header], rows, caption)
