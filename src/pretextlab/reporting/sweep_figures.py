"""The figures of a sweep: its learning curves, and its score against each setting."""

import json
import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from pydantic import JsonValue

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.curve_tables import distinct_curves
from pretextlab.reporting.panels import (
    COLOURS,
    add_footnote,
    add_legend,
    draw_curves,
    draw_intervals,
    finish_panel,
    line_styles,
)
from pretextlab.reporting.sweep import ComparedCurve, SweepSummary, by_data_set

# Numbers whose largest is so many times their smallest get a log axis.
LOG_SPAN = 20
PANELS_IN_A_ROW = 3


def curves_figure(summary: SweepSummary) -> Figure:
    """A panel for each data set. The chosen settings are bold, and carry their intervals."""
    data_sets = by_data_set(summary.curves)
    figure = Figure(figsize=(11, 4.4 * len(data_sets)), layout="constrained")
    panels = figure.subplots(len(data_sets), squeeze=False)[:, 0]
    for panel, (title, points) in zip(panels, data_sets.items(), strict=True):
        shown = distinct_curves(summary.leading(points), points[0].metric)
        styles = line_styles(shown, [point.features for point in summary.test_curves])
        draw_curves(panel, shown, styles, f"{summary.rows} {METRICS[points[0].metric].title}")
        draw_intervals(panel, shown, styles)
        panel.set_title(title, parse_math=False)
        add_legend(panel, panel)
    add_footnote(figure, summary.curves, summary.note)
    return figure


def settings_figure(summary: SweepSummary) -> Figure:
    """A panel for each swept key, with a dot for each setting's validation score."""
    rows = summary.compared
    panels = [
        (key, metric)
        for key in summary.points[0].settings
        for metric in dict.fromkeys(row.metric for row in rows)
        if metric and len({repr(row.settings[key]) for row in rows if key in row.settings}) > 1
    ]
    columns = max(min(len(panels), PANELS_IN_A_ROW), 1)
    lines = max(-(-len(panels) // columns), 1)
    figure = Figure(figsize=(3 + 4.5 * columns, 0.4 + 3.8 * lines), layout="constrained")
    colours = cycle(COLOURS)
    colour_of = cache(lambda name: next(colours))
    for number, (key, metric) in enumerate(panels, 1):
        panel = figure.add_subplot(lines, columns, number)
        _draw_key(panel, summary, key, metric, colour_of)
        if number == columns:
            add_legend(panel, panel)
    footnote = "Means over the label budgets, with 95% intervals. Lines join each value's best."
    figure.supxlabel(footnote, fontsize=9)
    return figure


def _draw_key(
    panel: Axes, summary: SweepSummary, key: str, metric_name: str, colour_of: Callable[[str], str]
) -> None:
    metric = METRICS[metric_name]
    rows = [row for row in summary.compared if row.metric == metric_name]
    place = _set_axis(panel, [row.settings[key] for row in rows if key in row.settings])
    is_of_data = key.startswith("source.") or len(summary.best_by_data) < 2
    series: dict[str, list[ComparedCurve]] = {}
    for row in rows:
        series.setdefault(row.method if is_of_data else f"{row.method}, {row.data}", []).append(row)
    chosen = {one.features for one in summary.best_by_data.values()}
    for name, own in series.items():
        colour, best = colour_of(name), dict[float, float]()
        scored = [(row, row.validation) for row in own if row.validation]
        if key not in own[0].settings:
            top = max((score.mean for _, score in scored), key=lambda y: metric.direction * y)
            panel.axhline(top, color=colour, linestyle=":", label=name)
            continue
        for row, score in scored:
            x = place[repr(row.settings[key])]
            best[x] = max(best.get(x, score.mean), score.mean, key=lambda y: metric.direction * y)
            if score.low is not None and score.high is not None:
                panel.vlines(x, score.low, score.high, color=colour, alpha=0.25)
            size, marker = (170, "*") if row.features in chosen else (16, "o")
            panel.scatter(x, score.mean, size, colour, marker=marker, zorder=3)
        panel.plot(sorted(best), [best[x] for x in sorted(best)], color=colour, label=name)
    if metric.is_share:
        panel.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    panel.set_xlabel(textwrap.fill(key, 50), parse_math=False)
    panel.set_ylabel(f"Validation {metric.title}")
    finish_panel(panel)


def _set_axis(panel: Axes, values: Sequence[JsonValue]) -> dict[str, float]:
    """Return the place of each value, by its `repr`: a number's own, or else one after another."""
    distinct = {repr(value): value for value in values}
    # A list of one, such as a single alpha, stands for that one.
    plain = {
        k: it[0] if isinstance(it, list) and len(it) == 1 else it for k, it in distinct.items()
    }
    numbers = {
        k: float(it)
        for k, it in plain.items()
        if isinstance(it, int | float) and not isinstance(it, bool)
    }
    if numbers and len(numbers) == len(plain):
        if 0 < LOG_SPAN * min(numbers.values()) <= max(numbers.values()):
            panel.set_xscale("log")
            panel.set_xlim(min(numbers.values()) / 2, max(numbers.values()) * 2)
        return numbers
    texts = [it if isinstance(it, str) else json.dumps(it) for it in plain.values()]
    labels = [text if len(text) <= 30 else f"…{text[-29:]}" for text in texts]
    panel.set_xticks(range(len(labels)), labels, rotation=20, ha="right", parse_math=False)
    return {name: float(position) for position, name in enumerate(plain)}
