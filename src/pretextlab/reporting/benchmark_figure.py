"""A benchmark's figure: each method's gain over the strongest baseline, set by set."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pretextlab.arrays import Array
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import ALL_KINDS, Pooled, SetScore, groups, standings
from pretextlab.reporting.benchmark_tables import block_title, method_name
from pretextlab.reporting.panels import COLOURS, MARKERS, finish_legend

MAX_BUDGETS = 4
MAX_NAME = 40


def gains_figure(results: Sequence[SetScore]) -> Figure:
    """A panel for each kind of data and budget. Baselines are drawn only where all are such."""
    panels = {key: _drawn(group) for key, group in groups(results).items() if key[0] != ALL_KINDS}
    kinds = list(dict.fromkeys(kind for kind, _ in panels))
    budgets = {kind: _evenly_spaced([b for own, b in panels if own == kind]) for kind in kinds}
    methods = list(dict.fromkeys(method_name(one) for group in panels.values() for one in group))
    heights = [max(_inches(panels[kind, budget]) for budget in budgets[kind]) for kind in kinds]
    columns = max(map(len, budgets.values()))
    figure = Figure(figsize=(2.4 + 4 * columns, 0.7 + sum(heights)), layout="constrained")
    grid = figure.subplots(len(kinds), columns, squeeze=False, sharex="row", height_ratios=heights)
    for row, kind in zip(grid, kinds, strict=True):
        for panel, budget in zip(row, budgets[kind], strict=False):
            _draw(panel, panels[kind, budget], methods)
            panel.set_title(block_title(kind, budget), loc="left", fontsize=11)
        for panel in row[len(budgets[kind]) :]:
            panel.remove()
    styles = map(_colour_and_marker, range(len(methods)))
    handles = [Line2D([], [], color=c, marker=marker, linestyle="none") for c, marker in styles]
    names = [name[:MAX_NAME] for name in methods]
    legend = figure.legend(handles, names, loc="outside upper center", ncols=2 * columns + 1)
    finish_legend(legend)
    return figure


def _drawn(group: list[SetScore]) -> list[SetScore]:
    return [one for one in group if one.role != "baseline"] or group


def _evenly_spaced(budgets: list[str]) -> list[str]:
    """At most MAX_BUDGETS of them, from the first to the last."""
    places = np.linspace(0, len(budgets) - 1, min(len(budgets), MAX_BUDGETS))
    return [budgets[round(place)] for place in places]


def _inches(group: list[SetScore]) -> float:
    """The height of the group's panel."""
    sets, methods = len({one.set for one in group}), len({one.method for one in group})
    return 0.9 + (sets + (sets > 1)) * max(0.26, 0.12 * methods)


def _colour_and_marker(at: int) -> tuple[str, str]:
    turn, position = divmod(at, len(COLOURS))
    return COLOURS[position], MARKERS[(position + turn) % len(MARKERS)]


def _draw(panel: Axes, group: list[SetScore], methods: list[str]) -> None:
    sets = list(dict.fromkeys(one.set for one in group))
    points = [(sets.index(one.set), method_name(one), _gain(one)) for one in group]
    in_points = set(map(_is_in_points, group))
    if len(sets) > 1 and in_points == {True}:
        means = [one for one in standings(group) if one.difference]
        points += [(len(sets), method_name(one), 100 * _ends(one.difference)) for one in means]
        if means:
            sets.append("Mean")
    own = list(dict.fromkeys(method for _, method, _ in points))
    for row, method, (low, value, high) in points:
        place = row + 0.7 * ((own.index(method) + 0.5) / len(own) - 0.5)
        colour, marker = _colour_and_marker(methods.index(method))
        panel.plot([low, high], [place, place], color=colour, linewidth=1.3)
        panel.plot([value], [place], color=colour, marker=marker, markersize=4.5, linestyle="none")
    for row in range(0, len(sets), 2):
        panel.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(sets)), [name[:MAX_NAME] for name in sets], parse_math=False)
    panel.set_ylim(len(sets) - 0.5, -0.5)
    panel.tick_params(axis="y", length=0)
    panel.spines[["top", "right", "left"]].set_visible(False)
    units = [
        unit for share, unit in ((True, "points"), (False, "% of its score")) if share in in_points
    ]
    panel.set_xlabel(f"Gain over the strongest baseline ({' or '.join(units)})", fontsize=9)


def _is_in_points(one: SetScore) -> bool:
    """R² has no unit either, and a gain over one near 0 would be a huge share of it."""
    return METRICS[one.metric].is_share or one.metric == "r2"


def _gain(one: SetScore) -> Array:
    """(low, value, high) in points or in percent, so that higher is better for every metric."""
    metric, ends = METRICS[one.metric], _ends(one.difference)
    unit = 1.0 if _is_in_points(one) else abs(one.score.value - ends[1]) or np.nan
    return np.asarray(100 * metric.direction * ends / unit)


def _ends(estimate: Pooled | None) -> Array:
    if estimate is None:
        return np.zeros(3)
    low, high = estimate.interval or (np.nan, np.nan)
    return np.array([low, estimate.value, high])
