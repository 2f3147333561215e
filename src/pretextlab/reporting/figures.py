"""The figures of an experiment and of a sweep."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.comparison_tables import leaders
from pretextlab.reporting.diagnostic_tables import supported
from pretextlab.reporting.panels import (
    add_footnote,
    add_legend,
    columns_of,
    draw_band,
    draw_constant,
    draw_curves,
    draw_gains,
    is_bold,
    line_styles,
)
from pretextlab.reporting.tables import Rows, Summary, by_data_set, distinct_curves
from pretextlab.reporting.walk_figure import walk_figure


def draw_experiment(summary: Summary, folder: Path) -> list[str]:
    """Returns the names of the files. The first is the figure of the answer."""
    figures = {"curves.png": _answer_figure(summary)}
    if summary["label_comparison"]:
        compared = summary["label_comparison"]
        figures["label_comparison.png"] = _label_comparison(compared, summary["data"]["title"])
    if walks := walk_figure(summary):
        figures["walk.png"] = walks
    for name, figure in figures.items():
        save(figure, folder / name)
    return list(figures)


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=120)


def sweep_figure(curves: Rows, note: str | None) -> Figure:
    """A row for each data set. The bands are one standard error."""
    data_sets = by_data_set(curves)
    figure = Figure(figsize=(11, 4.4 * len(data_sets)), layout="constrained")
    panels = figure.subplots(len(data_sets), squeeze=False)[:, 0]
    for panel, (title, rows) in zip(panels, data_sets.items(), strict=True):
        shown = distinct_curves(rows, rows[0]["metric"])
        styles = line_styles(shown, [])
        draw_curves(panel, shown, styles, f"Test {METRICS[rows[0]['metric']].title}")
        for name, own in shown.items():
            labels, mean, error = columns_of(own, "n_labels", "mean", "stderr")
            draw_band(panel, labels, mean - error, mean + error, styles[name])
        panel.set_title(title, parse_math=False)
        add_legend(panel, panel)
    add_footnote(figure, curves, note)
    return figure


def _answer_figure(summary: Summary) -> Figure:
    """The main metric and the gains. Only the leaders are bold and have bands, to keep it clear.

    Where a pretext was built from labels, as the paper's are, the paper's MSE is drawn as well.
    """
    curves, gains = summary["curves"], summary["gains"]
    metric = METRICS[curves[0]["metric"]]
    shown = distinct_curves(curves, metric.name)
    leading = leaders([row for own in shown.values() for row in own], summary["n_labels"])
    styles = line_styles(shown, [row["features"] for row in leading])
    with_mse = metric.name != "mse" and any(row["uses_labels"] for row in curves)
    count = 1 + bool(gains) + with_mse
    figure = Figure(figsize=((8, 11.5, 13.5)[count - 1], 4.6), layout="constrained")
    figure.suptitle(summary["data"]["title"], parse_math=False)
    first, *others = figure.subplots(1, count, squeeze=False)[0]
    scored = "Cross-validated" if summary["data"]["cross_validated"] else "Test"
    draw_curves(first, shown, styles, f"{scored} {metric.title}")
    draw_constant(first, summary["constant"][metric.name], metric)
    for name, own in shown.items():
        if is_bold(styles[name]):
            labels, low, high = columns_of(own, "n_labels", "low", "high")
            draw_band(first, labels, low, high, styles[name])
    if gains:
        draw_gains(others[0], gains, shown, styles)
    if with_mse:
        draw_curves(others[-1], distinct_curves(curves, "mse"), styles, f"{scored} MSE")
    add_legend(figure.axes[-1], first)
    add_footnote(figure, curves, summary["note"])
    return figure


def _label_comparison(compared: Rows, title: str) -> Figure:
    figure = Figure(figsize=(10.8, 4.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right = figure.subplots(1, 2)
    curves = {one["label"]: one["curves"] for one in compared}
    styles = line_styles(curves, [])
    draw_curves(left, curves, styles, "Test MSE of the label scaled to unit variance")
    for one in compared:
        style = styles[one["label"]]
        labels, mean, error = columns_of(one["curves"], "n_labels", "mean", "stderr")
        draw_band(left, labels, mean - error, mean + error, style)
        if (found := one["diagnosis"]) and found["eps_ci_squared"] is not None:
            squared = supported(found)["eps_ci_squared"]
            size = squared if isinstance(squared, str) else f"{squared**0.5:.3g}"
            name = f"given {one['label']}: eps_CI {size} (plug-in {found['plug_in']:.3g})"
            spectrum = found["spectrum"]
            right.plot(range(1, len(spectrum) + 1), spectrum, color=style["color"], label=name)
    right.set(xlabel="Component", ylabel="Singular value of the partial covariance", yscale="log")
    right.spines[["top", "right"]].set_visible(False)
    for panel in (left, right):
        for text in panel.legend(frameon=False, fontsize=9).get_texts() if panel.lines else ():
            text.set_parse_math(False)
    add_footnote(figure, compared[0]["curves"], None)
    return figure
