"""The figures of an experiment."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.curve_tables import distinct_curves, leaders, scored_on
from pretextlab.reporting.diagnostic_tables import supported_terms
from pretextlab.reporting.panels import (
    add_footnote,
    add_legend,
    draw_constant,
    draw_curves,
    draw_gains,
    draw_intervals,
    draw_standard_errors,
    finish_legend,
    line_styles,
    save,
    titled_figure,
)
from pretextlab.reporting.results import ExperimentResults, LabelCurve
from pretextlab.reporting.walk_figure import walk_figure


def draw_experiment(results: ExperimentResults, folder: Path) -> list[str]:
    """Save the figures in `folder`, and return their names. The first shows the answer."""
    figures = {"curves.png": _answer_figure(results)}
    if compared := results.label_comparison:
        figures["label_comparison.png"] = _label_comparison(compared, results.data.title)
    if walks := walk_figure(results):
        figures["walk.png"] = walks
    for name, figure in figures.items():
        save(figure, folder / name)
    return list(figures)


def _answer_figure(results: ExperimentResults) -> Figure:
    """The main metric and the gains. Only the leaders are bold and have bands, to keep it clear.

    Where a pretext was built from labels, as the paper's are, the paper's MSE is drawn as well.
    """
    curves, gains = results.curves, results.gains
    metric = METRICS[curves[0].metric]
    shown = distinct_curves(curves, metric.name)
    points = [point for own in shown.values() for point in own]
    leading = leaders(points, results.n_labels, results.best)
    styles = line_styles(shown, [point.features for point in leading])
    with_mse = metric.name != "mse" and any(point.uses_labels for point in curves)
    count = 1 + bool(gains) + with_mse
    figure = titled_figure(results.data.title, (8, 11.5, 13.5)[count - 1], 4.6)
    first, *others = figure.subplots(1, count, squeeze=False)[0]
    scored = scored_on(results.data.cross_validated)
    draw_curves(first, shown, styles, f"{scored} {metric.title}")
    draw_constant(first, results.constant[metric.name], metric)
    draw_intervals(first, shown, styles)
    if gains:
        draw_gains(others[0], gains, shown, styles)
    if with_mse:
        draw_curves(others[-1], distinct_curves(curves, "mse"), styles, f"{scored} MSE")
    add_legend(figure.axes[-1], first)
    add_footnote(figure, curves, results.note)
    return figure


def _label_comparison(compared: Sequence[LabelCurve], title: str) -> Figure:
    """The paper's Figure 4: for each label, psi's MSE and the spectrum of the dependence."""
    figure = titled_figure(title, 10.8, 4.2)
    left, right = figure.subplots(1, 2)
    curves = {one.label: one.curves for one in compared}
    styles = line_styles(curves)
    draw_curves(left, curves, styles, "Test MSE of the label scaled to unit variance")
    draw_standard_errors(left, curves, styles)
    for one in compared:
        if (found := one.diagnosis) and found.eps_ci_squared is not None:
            squared = supported_terms(found)["eps_ci_squared"]
            size = f"{squared**0.5:.3g}" if isinstance(squared, float) else squared
            name = f"given {one.label}: eps_CI {size} (plug-in {found.plug_in:.3g})"
            components = range(1, len(found.spectrum) + 1)
            right.plot(components, found.spectrum, color=styles[one.label]["color"], label=name)
    right.set(xlabel="Component", ylabel="Singular value of the partial covariance", yscale="log")
    right.spines[["top", "right"]].set_visible(False)
    for panel in (left, right):
        if panel.lines:
            finish_legend(panel.legend(fontsize=9))
    add_footnote(figure, compared[0].curves, None)
    return figure
