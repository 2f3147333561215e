"""A summary as small tables of text, for the terminal, the report and Prefect alike."""

import re
from dataclasses import dataclass
from typing import Any

from pretextlab.evaluation.conclusion import METRIC_NAMES, shown

USES_LABELS = "* The pretext was built from all the training labels."
Summary = dict[str, Any]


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


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#])", r"\\\1", " ".join(text.split()))


def marked(row: dict[str, Any]) -> str:
    return f"{row['features']} *" if row.get("uses_labels") else str(row["features"])


def metrics_of(summary: Summary) -> list[str]:
    """The main one comes first."""
    return list(dict.fromkeys(row["metric"] for row in summary["curves"]))


def curve_table(summary: Summary, metric: str, errors: bool = False) -> TextTable:
    points = [row for row in summary["curves"] if row["metric"] == metric]
    budgets = sorted({row["n_labels"] for row in points})
    cells: dict[str, dict[int, str]] = {}
    for row in points:
        cell = shown(row["mean"], metric)
        if errors and row["stderr"]:
            error = row["stderr"]
            cell += f" ± {100 * error:.1f}" if metric == "accuracy" else f" ± {error:.2g}"
        cells.setdefault(marked(row), {})[row["n_labels"]] = cell
    return TextTable(
        f"Test {METRIC_NAMES.get(metric, metric)} by number of labels",
        ["features", *map(str, budgets)],
        [[name, *(own.get(budget, "") for budget in budgets)] for name, own in cells.items()],
        USES_LABELS if any(row["uses_labels"] for row in points) else "",
    )


def efficiency_table(summary: Summary) -> TextTable:
    metric = metrics_of(summary)[0]
    needs = [row for row in summary["efficiency"] if row["metric"] == metric]
    names = {row["features"]: marked(row) for row in summary["curves"]}
    rows = [
        [
            names[row["features"]],
            f"{'at most ' * row['at_most']}{row['labels_needed'] or 'not reached'}",
            "" if row["labels_saved"] is None else str(row["labels_saved"]),
        ]
        for row in needs
    ]
    title = f"Labels needed for {METRIC_NAMES[metric]} {shown(needs[0]['target'], metric)}"
    return TextTable(title, ["features", "labels needed", "saved against raw"], rows)


def difference_table(summary: Summary) -> TextTable:
    metric = metrics_of(summary)[0]
    scale, digits = (100, ".1f") if metric == "accuracy" else (1, ".3g")
    found = [row for row in summary["differences"] if row["metric"] == metric]
    budgets = sorted({row["n_labels"] for row in found})
    learned = {row["features"] for row in found if row["features"].startswith("psi")}
    cells: dict[str, dict[int, str]] = {}
    for row in found:
        # Every pair of many psi would drown the comparison with the baselines.
        if row["against"] in learned and len(learned) > 2:
            continue
        cell = f"{scale * row['difference']:+{digits}}"
        if row["interval"]:
            cell += f" ± {scale * (row['interval'][1] - row['difference']):{digits}}"
        cells.setdefault(f"{row['features']} - {row['against']}", {})[row["n_labels"]] = cell
    return TextTable(
        f"Paired differences in {METRIC_NAMES[metric]}{' (points)' * (scale == 100)}",
        ["methods", *map(str, budgets)],
        [[name, *(own.get(budget, "") for budget in budgets)] for name, own in cells.items()],
        "95% intervals over draws of the labels, for this test set and this psi.",
    )


def pretext_name(row: dict[str, Any], rows: list[dict[str, Any]]) -> str:
    several = any(other["features"] == row["features"] and other.get("part") for other in rows)
    return f"{marked(row)} ({row['part'] + 1}: {row['views']})" if several else marked(row)


def dependence_table(summary: Summary) -> TextTable:
    columns = {
        "conditioned_on": "given",
        "eps_ci_squared": "eps_CI²",
        "interval": "95% interval",
        "p_value": "p",
        "plug_in": "plug-in eps_CI",
        "scale_free": "scale-free",
        "beta": "beta",
    }
    return _diagnostics(summary, "Dependence of X1 and X2", columns, "")


def bound_table(summary: Summary) -> TextTable:
    columns = {
        "n_labels": "labels",
        "estimation_term": "estimation",
        "dependence_term": "eps_CI² / beta²",
        "latent_term": "eps_Ybar²",
        "pretext_term": "eps_pre² / beta²",
        "pretext_loss": "held-out pretext loss",
        "bayes_term": "Bayes term",
        "effective_rank": "effective rank",
    }
    caption = "The bound hides constants: its terms rank pretexts and guarantee nothing."
    return _diagnostics(summary, "Terms of the bound", columns, caption)


def _diagnostics(summary: Summary, title: str, columns: dict[str, str], caption: str) -> TextTable:
    found = summary["diagnostics"]
    keys = [key for key in columns if any(row.get(key) is not None for row in found)]
    rows = [[pretext_name(row, found), *(_cell(row.get(key)) for key in keys)] for row in found]
    return TextTable(title, ["pretext", *(columns[key] for key in keys)], rows, caption)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "unknown" if value is None else str(value)
