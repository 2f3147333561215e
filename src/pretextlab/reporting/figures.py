"""The figures of an experiment and of a sweep."""

import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pretextlab.evaluation.conclusion import METRIC_NAMES
from pretextlab.reporting.tables import USES_LABELS, marked, metrics_of

Rows = list[dict[str, Any]]
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B3294", "#8C510A")
GREYS = ("#8A8A8A", "#000000", "#B8A070", "#5A6B8C")
MARKERS = "osD^v"


def draw_experiment(summary: dict[str, Any], folder: Path) -> list[str]:
    """Returns the names of the files."""
    title = summary["data"]["title"]
    figures = {"curves.png": curves_figure(summary["curves"], title, summary["note"])}
    if summary["label_comparison"]:
        figures["label_comparison.png"] = _label_comparison(summary["label_comparison"], title)
    for name, figure in figures.items():
        save(figure, folder / name)
    return list(figures)


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=120)


def curves_figure(curves: Rows, title: str, note: str | None = None) -> Figure:
    """A panel for each metric. The band is one standard error."""
    metrics = metrics_of({"curves": curves})
    longest = max(len(marked(row)) for row in curves)
    figure, panels = _panels(len(metrics), title, legend_inches=0.8 + 0.08 * min(longest, 100))
    for panel, metric in zip(panels, metrics, strict=True):
        _draw_curves(panel, [row for row in curves if row["metric"] == metric])
        panel.set_ylabel(f"Test {METRIC_NAMES[metric]}")
    legend = figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    footnote = [note or "", USES_LABELS * any(row["uses_labels"] for row in curves)]
    if any(footnote):
        # Matplotlib's own wrapping would read dollar signs as mathematics.
        lines = [line for text in footnote for line in textwrap.wrap(text, 140)]
        figure.supxlabel("\n".join(lines), fontsize=9, parse_math=False)
    return figure


def _panels(count: int, title: str, legend_inches: float = 2) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.4 * count + legend_inches, 4.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def _draw_curves(panel: Axes, points: Rows) -> None:
    used = {COLOURS: 0, GREYS: 0}
    for name in dict.fromkeys(row["features"] for row in points):
        own = [row for row in points if row["features"] == name]
        labels, mean, error = np.array([[r["n_labels"], r["mean"], r["stderr"]] for r in own]).T
        palette = GREYS if own[0].get("control", not name.startswith("psi")) else COLOURS
        turn, position = divmod(used[palette], len(palette))
        used[palette] += 1
        panel.plot(
            labels,
            mean,
            "--" if own[0]["uses_labels"] else "-",
            color=palette[position],
            marker=MARKERS[turn % len(MARKERS)],
            markersize=4,
            label=marked(own[0]),
        )
        band = {"color": palette[position], "alpha": 0.18, "linewidth": 0}
        panel.fill_between(labels, mean - error, mean + error, **band)  # type: ignore[arg-type]
    budgets = sorted({row["n_labels"] for row in points})
    panel.set_xscale("log")
    panel.minorticks_off()
    panel.set_xticks(budgets, [str(budget) for budget in budgets], fontsize=9)
    panel.set_xlabel("Labels")


def _label_comparison(compared: Rows, title: str) -> Figure:
    figure, (left, right) = _panels(2, title)
    points = [
        row | {"features": one["label"], "control": False}
        for one in compared
        for row in one["curves"]
    ]
    _draw_curves(left, points)
    left.set_ylabel("Test MSE of the label scaled to unit variance")
    for colour, one in zip(COLOURS, compared, strict=False):
        if (found := one["diagnosis"]) and found["eps_ci_squared"] is not None:
            corrected = max(found["eps_ci_squared"], 0) ** 0.5
            name = f"given {one['label']}: eps_CI {corrected:.3g} (plug-in {found['plug_in']:.3g})"
            spectrum = found["spectrum"]
            right.plot(range(1, len(spectrum) + 1), spectrum, color=colour, label=name)
    right.set(xlabel="Component", ylabel="Singular value of the partial covariance", yscale="log")
    for panel in (left, right):
        for text in panel.legend(frameon=False, fontsize=9).get_texts() if panel.lines else ():
            text.set_parse_math(False)
    return figure
