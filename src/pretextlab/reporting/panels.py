"""What the figures are made of: curves, gains, bands and legends."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import FuncFormatter

from pretextlab.arrays import Array
from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.reporting.curve_tables import USES_LABELS, Points
from pretextlab.store.figure_files import write_figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B3294", "#8C510A")
GREYS = ("#7A7A7A", "#A89468", "#66779A")
MARKERS = "osD^vPX"
LEGEND_ROWS = 18
NamedCurves = Mapping[str, Points]


class LineStyle(TypedDict):
    """Arguments of Matplotlib's `plot`."""

    color: str
    linestyle: str
    linewidth: float
    marker: str
    markersize: float
    zorder: int


Styles = Mapping[str, LineStyle]


def save(figure: Figure, path: Path) -> None:
    """Write the PNG `path`, and a PDF and an SVG of its name."""
    write_figure(figure, path, dpi=120)


def titled_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def line_styles(curves: NamedCurves, leading: Sequence[str] = ()) -> dict[str, LineStyle]:
    """Learned methods are in colour and the others grey. The `leading` methods are bold."""
    colours, greys, styles = cycle(COLOURS), cycle(GREYS), {}
    leading_first = sorted(curves, key=lambda name: curves[name][0].features not in leading)
    for name, marker in zip(leading_first, cycle(MARKERS)):
        point = curves[name][0]
        leads, is_learned = point.features in leading, point.role == "learned"
        styles[name] = LineStyle(
            color=next(colours) if is_learned else "black" if leads else next(greys),
            linestyle="--" if point.uses_labels else "-." if point.role == "control" else "-",
            linewidth=2.4 if leads else 1.1,
            marker=marker,
            markersize=5 if leads else 3.5,
            zorder=3 if leads else 2,
        )
    return styles


def draw_curves(panel: Axes, curves: NamedCurves, styles: Styles, label: str) -> None:
    """Draw the means, in the order of their last scores, which the legend then has too."""
    for name in sorted(curves, key=lambda name: -curves[name][-1].mean):
        labels, means = zip(*((one.n_labels, one.mean) for one in curves[name]), strict=True)
        panel.plot(labels, means, label=name, **styles[name])
    if METRICS[next(iter(curves.values()))[0].metric].is_share:
        panel.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    _label_axes(panel, curves, label)


def draw_standard_errors(panel: Axes, curves: NamedCurves, styles: Styles) -> None:
    for name, points in curves.items():
        ends = [(one.n_labels, one.mean - one.stderr, one.mean + one.stderr) for one in points]
        _draw_band(panel, ends, styles[name])


def draw_intervals(panel: Axes, curves: NamedCurves, styles: Styles) -> None:
    """Draw the 95% intervals of the bold curves."""
    for name, points in curves.items():
        if _is_bold(styles[name]):
            _draw_band(panel, [(one.n_labels, one.low, one.high) for one in points], styles[name])


def draw_gains(panel: Axes, gains: Sequence[Gain], curves: NamedCurves, styles: Styles) -> None:
    """Draw each learned method minus the strongest baseline, with a band for the bold one."""
    metric = METRICS[gains[0].metric]
    scale = 100 if metric.is_share else 1
    bands = []
    for name, points in curves.items():
        if own := [gain for gain in gains if gain.features == points[0].features]:
            labels = [gain.n_labels for gain in own]
            panel.plot(labels, [scale * gain.difference for gain in own], **styles[name])
            if _is_bold(styles[name]):
                ends = scale * np.array([gain.interval or (None, None) for gain in own], float)
                bands.append((np.column_stack([labels, ends]), styles[name]))
    panel.axhline(0, color="black", linewidth=1)
    for band, style in bands:
        _draw_band(panel, band, style)
    label = "Minus the strongest baseline"
    if metric.is_share:
        label += " (points)"
    if metric.direction < 0:
        label += ", lower is better"
    _label_axes(panel, curves, label)


def draw_constant(panel: Axes, score: float, metric: Metric) -> None:
    """Draw the constant guess. Far from the curves it would squash them, and is only listed."""
    low, high = panel.get_ylim()
    label = f"{CONSTANT}: {metric.shown(score)}"
    if low - (high - low) / 3 <= score <= high + (high - low) / 3:
        panel.axhline(score, color="#555555", linestyle=":", linewidth=1.2, label=label)
    else:
        panel.plot([], [], " ", label=label)


def finish_panel(panel: Axes) -> None:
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
        fontsize=9,
        handlelength=2.8,
        ncols=-(-len(lines) // LEGEND_ROWS),
    )
    finish_legend(legend)


def finish_legend(legend: Legend) -> None:
    """Remove its frame, and keep dollar signs in users' names from being read as mathematics."""
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def add_footnote(figure: Figure, curves: Points, note: str | None) -> None:
    texts = [note or "", USES_LABELS if any(point.uses_labels for point in curves) else ""]
    # Matplotlib's own wrapping would read dollar signs as mathematics.
    if lines := [line for text in texts for line in textwrap.wrap(text, 120)]:
        figure.supxlabel("\n".join(lines), fontsize=9, parse_math=False)


def _is_bold(style: LineStyle) -> bool:
    return style["zorder"] > 2


def _draw_band(
    panel: Axes, ends: Array | Iterable[Sequence[float | None]], style: LineStyle
) -> None:
    """`ends` has a row (labels, low, high) for each budget, with None where there is no interval.

    The band may leave the panel, since a few draws can give one that would squash the curves.
    """
    labels, low, high = np.array(ends, float).T
    limits = panel.get_ylim()
    if len(labels) == 1:
        panel.vlines(labels, low, high, color=style["color"], alpha=0.2, linewidth=10)
    else:
        panel.fill_between(labels, low, high, color=style["color"], alpha=0.13, linewidth=0)
    room = (limits[1] - limits[0]) / 4
    bottom, top = panel.get_ylim()
    panel.set_ylim(max(bottom, limits[0] - room), min(top, limits[1] + room), auto=True)


def _label_axes(panel: Axes, curves: NamedCurves, label: str) -> None:
    per_class = {one.n_labels: one.per_class for points in curves.values() for one in points}
    by_class = any(per_class.values())
    # From the right, leave out a tick whose label would run into the next.
    fewest = min(filter(None, per_class), default=1)
    gap = (max(per_class) / fewest) ** (1 / 9)
    ticks: dict[int, str] = {}
    for n_labels in sorted(per_class, reverse=True):
        if n_labels * gap <= min(ticks, default=np.inf):
            named = by_class and n_labels
            ticks[n_labels] = str(per_class[n_labels] or "all") if named else str(n_labels)
    if 0 in per_class:
        panel.set_xscale("symlog", linthresh=fewest, linscale=0.4)
    else:
        panel.set_xscale("log")
    panel.minorticks_off()
    panel.set_xticks(list(ticks), list(ticks.values()), fontsize=9)
    panel.set(xlabel="Labels of each class" if by_class else "Labels", ylabel=label)
    finish_panel(panel)
