"""What curves say side by side: paired differences, and the labels that a score takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from pretextlab.evaluation.curves import Scores, standard_error

BASELINE = "raw"


def direction(metric: str) -> int:
    """+1 where higher is better, -1 where lower is."""
    return 1 if metric == "accuracy" else -1


def paired_differences(scores: dict[str, Scores]) -> list[dict[str, Any]]:
    """Every method minus each one before it, baselines first, with a 95% interval over draws."""
    names = sorted(scores, key=lambda name: (name.startswith("psi"), name != BASELINE))
    return [
        {"features": name, "against": other, "metric": metric, "n_labels": int(budget)}
        | _difference(values, scores[other][metric][budget])
        for position, name in enumerate(names)
        for other in names[:position]
        for metric, by_budget in scores[name].items()
        for budget, values in by_budget.items()
        if budget in scores[other].get(metric, {})
    ]


def _difference(first: list[float], second: list[float]) -> dict[str, Any]:
    # A costly method runs only the first of the shared draws.
    differences = [one - other for one, other in zip(first, second, strict=False)]
    mean = float(np.mean(differences))
    if len(differences) < 2:
        return {"difference": mean, "interval": None}
    half = float(stdtrit(len(differences) - 1, 0.975)) * standard_error(differences)
    return {"difference": mean, "interval": [mean - half, mean + half]}


@dataclass(frozen=True)
class Need:
    labels: float | None
    """None when no budget reaches the target."""
    at_most: bool = False
    """The smallest budget reaches it already, so fewer might do."""


def labels_needed(by_budget: dict[str, list[float]], target: float, sign: int) -> Need:
    """Where the mean curve first reaches `target`, interpolated in the log of the labels."""
    budgets = np.array([int(budget) for budget in by_budget])
    ahead = sign * (np.array([np.mean(values) for values in by_budget.values()]) - target)
    reached = np.flatnonzero(ahead >= -1e-12)
    if not len(reached):
        return Need(None)
    if (first := reached[0]) == 0:
        return Need(float(budgets[0]), at_most=True)
    around = slice(first - 1, first + 1)
    return Need(float(np.exp(np.interp(0, ahead[around], np.log(budgets[around])))))


def label_efficiency(scores: dict[str, Scores], target: float | None) -> list[dict[str, Any]]:
    """For each curve, the labels needed and those saved against `raw`.

    `target` is for the main metric. Otherwise it is the baseline's at its largest drawn budget.
    """
    baseline = scores.get(BASELINE) or next(iter(scores.values()))
    rows = []
    for position, (metric, reference) in enumerate(baseline.items()):
        drawn = [values for values in reference.values() if len(values) > 1]
        goal = float(np.mean((drawn or list(reference.values()))[-1]))
        if position == 0 and target is not None:
            goal = target
        needs = {
            name: labels_needed(own[metric], goal, direction(metric))
            for name, own in scores.items()
            if metric in own
        }
        raw = needs.get(BASELINE, Need(None)).labels
        for name, need in needs.items():
            labels = need.labels
            rows.append(
                {
                    "features": name,
                    "metric": metric,
                    "target": goal,
                    "labels_needed": labels and round(labels),
                    "at_most": need.at_most,
                    "labels_saved": round(raw) - round(labels) if raw and labels else None,
                }
            )
    return rows
