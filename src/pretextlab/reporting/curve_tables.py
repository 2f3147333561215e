"""Learning curves as tables, with a row for each method and a column for each number of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from pretextlab.evaluation.choice import Choice
from pretextlab.evaluation.comparison import CONSTANT, CurvePoint
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.reporting.tables import CellStyle, TextTable

USES_LABELS = (
    "* The pretext was built from all the training labels, so it does not show that few suffice."
)
STANDARD_ERROR = "± is one standard error over the repeats"
Points = Sequence[CurvePoint]


class OfMethod(Protocol):
    @property
    def features(self) -> str: ...

    @property
    def uses_labels(self) -> bool: ...


def starred(name: str, uses_labels: bool) -> str:
    """A method's name, with a star if its pretext was built from labels."""
    return f"{name} *" if uses_labels else name


def shown_name(row: OfMethod) -> str:
    return starred(row.features, row.uses_labels)


def metrics_of(curves: Points) -> list[str]:
    """The metrics that the curves have. The main one comes first."""
    return list(dict.fromkeys(point.metric for point in curves))


def distinct_curves(curves: Points, metric: str) -> dict[str, list[CurvePoint]]:
    """Each method's points of `metric`, by the name to show.

    Methods with the very same scores share one curve, which is named like "raw = whole".
    """
    by_method: dict[str, list[CurvePoint]] = {}
    for point in curves:
        by_method.setdefault(shown_name(point), []).append(point)
    names_by_scores: dict[tuple[tuple[str, int, float], ...], list[str]] = {}
    for name, points in by_method.items():
        scores = tuple((point.role, point.n_labels, point.mean) for point in points)
        names_by_scores.setdefault(scores, []).append(name)
    found = {
        " = ".join(names): [point for point in by_method[names[0]] if point.metric == metric]
        for names in names_by_scores.values()
    }
    return {name: points for name, points in found.items() if points}


def leaders(curves: Points, n_labels: int | None, best: Choice | None = None) -> list[CurvePoint]:
    """Among one metric's points at `n_labels`: the strongest baseline and the best learned one.

    That is `best` where one was chosen. A method that was built from the training labels leads
    only where there is no other.
    """
    sign, chosen = METRICS[curves[0].metric].direction, best and best.method
    there = [point for point in curves if point.n_labels == n_labels]
    ranked = sorted(
        there, key=lambda one: (one.features != chosen, one.uses_labels, -sign * one.mean)
    )
    by_role = ([one for one in ranked if one.role == role] for role in ("baseline", "learned"))
    return [points[0] for points in by_role if points]


def curve_table(
    curves: Points,
    metric_name: str,
    *,
    constant: float | None = None,
    rows: str = "Test",
    errors: bool = False,
) -> TextTable:
    """The mean scores, with the best of each budget marked, and their intervals.

    `constant` is the score of the constant guess. `rows` says what was scored.
    `errors` adds standard errors.
    """
    metric = METRICS[metric_name]

    def cell(point: CurvePoint) -> str:
        if errors and point.stderr:
            return f"{metric.shown(point.mean)} ± {metric.shown_gap(point.stderr, '')}"
        return metric.shown(point.mean)

    shown = distinct_curves(curves, metric_name)
    cells = {name: {one.n_labels: cell(one) for one in points} for name, points in shown.items()}
    if constant is not None:
        cells[CONSTANT] = {n: metric.shown(constant) for own in cells.values() for n in own}
    title = f"{rows} {metric.title} by number of labels"
    caption = USES_LABELS if any(points[0].uses_labels for points in shown.values()) else ""
    table = budget_table(curves, title, "method", cells, caption)
    return _with_best_and_intervals(table, list(shown.values()), metric)


def _with_best_and_intervals(table: TextTable, rows: Sequence[Points], metric: Metric) -> TextTable:
    styles: dict[tuple[int, int], CellStyle] = {}
    intervals = {}
    for column, n_labels in enumerate(sorted({one.n_labels for own in rows for one in own}), 1):
        there = {at: one for at, own in enumerate(rows) for one in own if one.n_labels == n_labels}
        best = max(metric.direction * point.mean for point in there.values())
        for row, point in there.items():
            if len(there) > 1 and metric.direction * point.mean == best:
                styles[row, column] = "best"
            if point.interval:
                low, high = (metric.shown(end).rstrip("%") for end in point.interval)
                intervals[row, column] = f"[{low}, {high}]"
    return replace(table, styles=styles, intervals=intervals)


def scored_on(cross_validated: bool) -> str:
    return "Cross-validated" if cross_validated else "Test"


def budget_table(
    curves: Points, title: str, corner: str, cells: Mapping[str, Mapping[int, str]], caption: str
) -> TextTable:
    """A row for each key of `cells`, and a column for each number of labels."""
    budgets = sorted({n_labels for own in cells.values() for n_labels in own})
    per_class = {point.n_labels: point.per_class for point in curves}
    header = [f"{n} ({per_class[n]} a class)" if per_class[n] else str(n) for n in budgets]
    rows = [[name, *(own.get(n, "") for n in budgets)] for name, own in cells.items()]
    return TextTable(title, [corner, *header], rows, caption)
