"""How the theory's terms and the score move with the length of the walk to a row's partner."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.diagnostic_tables import supported
from pretextlab.reporting.panels import COLOURS, add_footnote, columns_of
from pretextlab.reporting.tables import Rows, Summary

MIN_WALKS = 3
_TERMS = {
    "same_class": "Pairs within one class",
    "eps_ci_squared": "eps_CI²",
    "beta": "beta",
    "dependence_term": "eps_CI² / beta²",
}


def walk_figure(summary: Summary) -> Figure | None:
    """None unless the run has one pretext for each of several lengths of walk."""
    found = [_numbers(row) for row in summary.get("diagnostics") or ()]
    walks = sorted((row for row in found if "steps" in row), key=lambda row: row["steps"])
    if not MIN_WALKS <= len(walks) == len({row["steps"] for row in walks}):
        return None
    exact = [row for row in found if row["uses_labels"]][:1]
    figure = Figure(figsize=(15.5, 3.7), layout="constrained")
    figure.suptitle(summary["data"]["title"], parse_math=False)
    *panels, last = figure.subplots(1, len(_TERMS) + 1)
    for panel, (key, title) in zip(panels, _TERMS.items(), strict=True):
        panel.plot(*columns_of(walks, key), "o-", color=COLOURS[0], label="neighbours")
        for row in exact:
            # What exact pairs have by construction is not estimated.
            value = {"same_class": 1, "beta": row["beta"]}.get(key, 0)
            if value is not None:
                panel.axhline(value, color="black", linestyle="--", label="exact pairs *")
        _finish(panel, walks, title)
    # The ratio has no limit as beta falls to 0.
    panels[-1].set_yscale("symlog", linthresh=1)
    panels[-1].set_ylim(-0.2, 2 * panels[-1].get_ylim()[1])
    panels[0].legend(frameon=False, fontsize=9)
    _draw_scores(last, summary["curves"], walks, exact)
    add_footnote(figure, summary["curves"], summary["note"])
    return figure


def _numbers(diagnosis: dict[str, Any]) -> dict[str, Any]:
    """With None for each term that the data does not support."""
    row = supported(diagnosis)
    return row | {key: None for key in _TERMS if not isinstance(row.get(key), float)}


def _draw_scores(panel: Axes, curves: Rows, walks: Rows, exact: Rows) -> None:
    metric = METRICS[curves[0]["metric"]]
    scores = {
        (row["features"], row["n_labels"]): row["mean"]
        for row in curves
        if row["metric"] == metric.name
    }
    budgets = sorted({n_labels for _, n_labels in scores})
    for n_labels, colour in zip(budgets, COLOURS[1:], strict=False):
        own = [scores.get((row["features"], n_labels), float("nan")) for row in walks]
        panel.plot(own, "o-", color=colour, label=f"{n_labels} labels")
        for row in exact:
            if (row["features"], n_labels) in scores:
                panel.axhline(scores[row["features"], n_labels], color=colour, linestyle="--")
    _finish(panel, walks, metric.title[0].upper() + metric.title[1:])
    panel.legend(frameon=False, fontsize=9)


def _finish(panel: Axes, walks: Rows, title: str) -> None:
    panel.set_xticks(range(len(walks)), [str(row["steps"]) for row in walks])
    panel.set(xlabel="Steps of the walk", title=title, xlim=(-0.4, len(walks) - 0.6))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
