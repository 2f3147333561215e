"""What the figures are made of: curves, gains, bands and legends."""

import textwrap
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.reporting.tables import USES_LABELS, Rows

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B3294", "#8C510A")
GREYS = ("#7A7A7A", "#A89468", "#66779A")
MARKERS = "osD^vPX"
LEGEND_ROWS = 18
Style = dict[str, Any]


def line_styles(curves: dict[str, Rows], leading: list[str]) -> dict[str, Style]:
    """Learned methods are in colour and the others grey; the strongest baseline is black."""
    colours, greys, styles = cycle(COLOURS), cycle(GREYS), {}
    by_lead = sorted(curves, key=lambda name: curves[name][0]["features"] not in leading)
    for name, marker in zip(by_lead, cycle(MARKERS)):
        row = curves[name][0]
        leads, is_learned = row["features"] in leading, row["role"] == "learned"
        styles[name] = {
            "color": next(colours) if is_learned else "black" if leads else next(greys),
            "linestyle": "--" if row["uses_labels"] else "-." if row["role"] == "control" else "-",
            "linewidth": 2.4 if leads else 1.1,
            "marker": marker,
            "markersize": 5 if leads else 3.5,
            "zorder": 3 if leads else 2,
        }
    return styles


def is_bold(style: Style) -> bool:
    return bool(style["zorder"] > 2)


def draw_curves(panel: Axes, curves: dict[str, Rows], styles: dict[str, Style], label: str) -> None:
    """In the order of their last scores, which the legend then has too."""
    points = [row for own in curves.values() for row in own]
    for name in sorted(curves, key=lambda name: -curves[name][-1]["mean"]):
        panel.plot(*columns_of(curves[name], "n_labels", "mean"), label=name, **styles[name])
    if METRICS[points[0]["metric"]].is_share:
        panel.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    _label_axes(panel, points, label)


def draw_gains(panel: Axes, gains: Rows, curves: dict[str, Rows], styles: dict[str, Style]) -> None:
    metric = METRICS[gains[0]["metric"]]
    scale = 100 if metric.is_share else 1
    bands = []
    for name, points in curves.items():
        if own := [row for row in gains if row["features"] == points[0]["features"]]:
            labels, difference = columns_of(own, "n_labels", "difference")
            panel.plot(labels, scale * difference, **styles[name])
            if is_bold(styles[name]):
                low, high = np.array([row["interval"] or [None] * 2 for row in own], float).T
                bands.append((labels, scale * low, scale * high, styles[name]))
    panel.axhline(0, color="black", linewidth=1)
    for band in bands:
        draw_band(panel, *band)
    unit = " (points)" * metric.is_share + ", lower is better" * (metric.direction < 0)
    points = [row for own in curves.values() for row in own]
    _label_axes(panel, points, f"Minus the strongest baseline{unit}")


def draw_constant(panel: Axes, score: float, metric: Metric) -> None:
    """Far from the curves it would squash them, so then only the legend has it."""
    low, high = panel.get_ylim()
    label = f"{CONSTANT}: {metric.shown(score)}"
    if low - (high - low) / 3 <= score <= high + (high - low) / 3:
        panel.axhline(score, color="#555555", linestyle=":", linewidth=1.2, label=label)
    else:
        panel.plot([], [], " ", label=label)


def draw_band(panel: Axes, labels: Any, low: Any, high: Any, style: Style) -> None:
    """It may leave the panel, since a few draws can give a band that would squash the curves."""
    limits = panel.get_ylim()
    if len(labels) == 1:
        panel.vlines(labels, low, high, color=style["color"], alpha=0.2, linewidth=10)
    else:
        panel.fill_between(labels, low, high, color=style["color"], alpha=0.13, linewidth=0)
    room = (limits[1] - limits[0]) / 4
    bottom, top = panel.get_ylim()
    panel.set_ylim(max(bottom, limits[0] - room), min(top, limits[1] + room), auto=True)


def columns_of(rows: Rows, *keys: str) -> list[Any]:
    """None becomes NaN, which is not drawn."""
    return [np.array([row[key] for row in rows], float) for key in keys]


def _label_axes(panel: Axes, points: Rows, label: str) -> None:
    budgets = sorted({row["n_labels"]: row["per_class"] for row in points}.items())
    by_class = any(per_class for _, per_class in budgets)
    # From the right, leave out a tick whose label would run into the next.
    gap = (budgets[-1][0] / budgets[0][0]) ** (1 / 9)
    ticks: dict[int, str] = {}
    for n_labels, per_class in reversed(budgets):
        if n_labels * gap <= min(ticks, default=np.inf):
            ticks[n_labels] = str(per_class or "all") if by_class else str(n_labels)
    panel.set_xscale("log")
    panel.minorticks_off()
    panel.set_xticks(list(ticks), list(ticks.values()), fontsize=9)
    panel.set(xlabel="Labels of each class" if by_class else "Labels", ylabel=label)
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)


def add_legend(beside: Axes, of: Axes) -> None:
    # Matplotlib's own search for handles would skip a name that starts with an underscore.
    lines = of.get_lines()
    legend = beside.legend(
        lines,
        [textwrap.fill(str(line.get_label()), 44) for line in lines],
        loc="center left",
        bbox_to_anchor=(1.01, 0.5),
        frameon=False,
        fontsize=9,
        handlelength=2.8,
        ncols=-(-len(lines) // LEGEND_ROWS),
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def add_footnote(figure: Figure, curves: Rows, note: str | None) -> None:
    texts = [note or "", USES_LABELS * any(row["uses_labels"] for row in curves)]
    # Matplotlib's own wrapping would read dollar signs as mathematics.
    if lines := [line for text in texts for line in textwrap.wrap(text, 120)]:
        figure.supxlabel("\n".join(lines), fontsize=9, parse_math=False)
