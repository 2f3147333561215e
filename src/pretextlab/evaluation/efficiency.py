"""How many labels each method needs to reach a score, and how many that saves."""

from dataclasses import dataclass

import numpy as np

from pretextlab.evaluation.comparison import CONSTANT, MethodComparison
from pretextlab.evaluation.curves import Curve
from pretextlab.evaluation.metrics import METRICS


@dataclass(frozen=True)
class Efficiency:
    """How many labels the method `features` needs to reach the score `target`."""

    features: str
    metric: str
    target: float
    labels_needed: int | None
    """None when no budget reaches the target, or when the target is `trivial`."""
    at_most: bool
    """Whether the smallest budget reaches the target already, so that fewer labels might do."""
    labels_saved: int | None
    """How many fewer labels it needs than `against`."""
    against: str | None
    """The baseline that needs the fewest labels."""
    trivial: bool
    """Whether the target is not clearly better than the constant guess, and so shows nothing."""


def label_efficiency(comparison: MethodComparison, target: float | None) -> list[Efficiency]:
    """Return a row for each method and each metric with intervals. `target` is the main one's."""
    rows = []
    for metric in comparison.scorer.with_intervals:
        goal, trivial = _goal(comparison, metric, target)
        needs = {
            name: None if trivial else labels_needed(one.curve, metric, goal)
            for name, one in comparison.methods.items()
        }
        baselines = {
            name: need
            for name, need in needs.items()
            if need is not None and comparison.methods[name].role == "baseline"
        }
        against = min(baselines, key=baselines.__getitem__, default=None)
        for name, need in needs.items():
            at_most = need == min(comparison.methods[name].curve) != 0
            saved = baselines[against] - need if against and need is not None else None
            rows.append(Efficiency(name, metric, goal, need, at_most, saved, against, trivial))
    return rows


def labels_needed(curve: Curve, metric: str, target: float) -> int | None:
    """Return where the mean curve first reaches `target`, interpolated in the log of the labels."""
    budgets, means = np.array([(n, scores.mean(metric)) for n, scores in curve.items()]).T
    ahead = METRICS[metric].direction * (means - target)
    reached = np.flatnonzero(ahead >= -1e-12)
    if not len(reached):
        return None
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    if not budgets[around][0]:
        # 0 has no logarithm, and nothing tells how the curve rises from there.
        return int(budgets[reached[0]])
    return round(float(np.exp(np.interp(0, ahead[around], np.log(budgets[around])))))


def _goal(comparison: MethodComparison, metric: str, target: float | None) -> tuple[float, bool]:
    """Return the score to reach, and whether it is trivial.

    By default it is the strongest baseline's at its largest budget short of all the labels.
    """
    sign = METRICS[metric].direction
    if target is not None and metric == comparison.scorer.main.name:
        return target, bool(sign * (target - comparison.constant[metric][0]) <= 0)
    with_baseline = [n for n in comparison.budgets if comparison.named("baseline", n)]
    budgets = with_baseline or comparison.budgets
    n_labels = max([n for n in budgets if n < len(comparison.scorer.labels.train)] or budgets)
    names = comparison.named("baseline", n_labels) or list(comparison.at(n_labels))
    strongest = comparison.best(names, metric, n_labels)
    interval = comparison.difference(strongest, CONSTANT, metric, n_labels).interval
    is_clear = interval is not None and all(sign * end > 0 for end in interval)
    return comparison.mean(strongest, metric, n_labels), not is_clear
