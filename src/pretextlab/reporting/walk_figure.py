"""How the theory's terms and the score move with the length of the walk to a row's partner."""

from collections.abc import Sequence
from math import isnan, nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.curve_tables import Points
from pretextlab.reporting.diagnostic_tables import supported_terms
from pretextlab.reporting.panels import (
    COLOURS,
    add_footnote,
    finish_legend,
    finish_panel,
    titled_figure,
)
from pretextlab.reporting.results import ExperimentResults, PretextDiagnosis

MIN_WALKS = 3
_TERMS = {
    "same_class": "Pairs within one class",
    "eps_ci_squared": "eps_CI²",
    "beta": "beta",
    "dependence_term": "eps_CI² / beta²",
}
Diagnoses = Sequence[PretextDiagnosis]


def walk_figure(results: ExperimentResults) -> Figure | None:
    """None unless the run has one pretext for each of several lengths of walk.

    A pretext whose pairs were built from labels is drawn as a dashed line, for reference.
    """
    walks = [one for one in results.diagnostics if one.steps is not None]
    if not MIN_WALKS <= len(walks) == len({one.steps for one in walks}):
        return None
    walks.sort(key=lambda one: one.steps or 0)
    exact = [one for one in results.diagnostics if one.uses_labels][:1]
    figure = titled_figure(results.data.title, 15.5, 3.7)
    *panels, last = figure.subplots(1, len(_TERMS) + 1)
    for panel, (key, title) in zip(panels, _TERMS.items(), strict=True):
        panel.plot([_term(one, key) for one in walks], "o-", color=COLOURS[0], label="neighbours")
        for one in exact:
            # What exact pairs have by construction is not estimated.
            value = {"same_class": 1, "beta": _term(one, "beta")}.get(key, 0)
            if not isnan(value):
                panel.axhline(value, color="black", linestyle="--", label="exact pairs *")
        _label_axes(panel, walks, title)
    # The ratio has no limit as beta falls to 0.
    panels[-1].set_yscale("symlog", linthresh=1)
    panels[-1].set_ylim(-0.2, 2 * panels[-1].get_ylim()[1])
    finish_legend(panels[0].legend(fontsize=9))
    _draw_scores(last, results.curves, walks, exact)
    add_footnote(figure, results.curves, results.note)
    return figure


def _term(diagnosis: PretextDiagnosis, key: str) -> float:
    """NaN, which is not drawn, for a term that the data does not support."""
    term = supported_terms(diagnosis).get(key)
    return term if isinstance(term, float) else nan


def _draw_scores(panel: Axes, curves: Points, walks: Diagnoses, exact: Diagnoses) -> None:
    metric = METRICS[curves[0].metric]
    scores = {(one.features, one.n_labels): one.mean for one in curves if one.metric == metric.name}
    budgets = sorted({n_labels for _, n_labels in scores})
    for n_labels, colour in zip(budgets, COLOURS[1:], strict=False):
        own = [scores.get((one.features, n_labels), nan) for one in walks]
        panel.plot(own, "o-", color=colour, label=f"{n_labels} labels")
        for one in exact:
            if (one.features, n_labels) in scores:
                panel.axhline(scores[one.features, n_labels], color=colour, linestyle="--")
    _label_axes(panel, walks, metric.title[0].upper() + metric.title[1:])
    finish_legend(panel.legend(fontsize=9))


def _label_axes(panel: Axes, walks: Diagnoses, title: str) -> None:
    panel.set_xticks(range(len(walks)), [str(one.steps) for one in walks])
    panel.set(xlabel="Steps of the walk", title=title, xlim=(-0.4, len(walks) - 0.6))
    finish_panel(panel)
