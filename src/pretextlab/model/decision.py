"""From calibrated probabilities to the class that is best for a metric."""

from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.metrics import METRICS, Metric, classes_in_f1

FOR_DECISIONS = ("balanced_accuracy", "accuracy", "f1")
F1_STEPS = 20


@dataclass(frozen=True)
class Decision:
    """The rule that names the class with the highest  weight * (probability - threshold).

    Both `weights` and `thresholds` are (classes,).
    """

    weights: Array
    thresholds: Array

    @classmethod
    def weighted(cls, weights: Array) -> "Decision":
        return cls(weights, np.zeros(len(weights)))

    def __call__(self, probabilities: Array) -> Array:
        """The class codes (n,) for probabilities (n, classes)."""
        return np.asarray(self.gains(probabilities).argmax(axis=1))

    def gains(self, probabilities: Array) -> Array:
        """What naming each class is worth, (n, classes)."""
        return np.asarray(self.weights * (probabilities - self.thresholds))

    def marks(self, decided: Array) -> Array:
        """What a call has `decided`, as truth values (n, classes)."""
        return np.asarray(np.equal.outer(decided, np.arange(len(self.weights))))

    def confidence(self, decided: Array, probabilities: Array) -> Array:
        """The probability (n,) that what a call has `decided` is right."""
        return np.asarray(probabilities[np.arange(len(decided)), decided])


def metric_to_maximise(name: str | None, task: Task) -> Metric:
    """The metric of that name, or the default one. Raises InputError if it does not suit."""
    if name is not None and name not in FOR_DECISIONS:
        raise InputError(f"{name!r} is no metric of a fit. Use one of {', '.join(FOR_DECISIONS)}.")
    if task == "tags":
        if name not in (None, "f1"):
            raise InputError(
                f"The metric {name} is for classes, and the labels are tags, whose thresholds "
                "maximise F1. Leave the metric out."
            )
        # Cross-validation understates the macro F1 by far, since it takes rare tags' few rows away.
        return METRICS["micro_f1"]
    if name is not None and task == "numbers":
        raise InputError(
            f"The metric {name} is for classes, and the labels are numbers. Leave the metric out, "
            "or read them as classes with `source.task: classes`."
        )
    return METRICS[name or ("balanced_accuracy" if task == "classes" else "mae")]


def best_decision(metric: Metric, probabilities: Array, rates: Array) -> Decision:
    """The rule that maximises `metric` on rows like those with these `probabilities` (m, classes).

    `rates` (classes,) are the classes' base rates.
    """
    if metric.name == "balanced_accuracy":
        return Decision.weighted(1 / rates)
    if metric.name == "f1" and len(probabilities):
        return _for_f1(probabilities, rates)
    return Decision.weighted(np.ones(len(rates)))


def _for_f1(probabilities: Array, rates: Array) -> Decision:
    """One more row in a class changes its F1 by  (2 p - F1) / (its rows + those named so).

    So the best decision is a fixed point (Lipton et al. 2014), and it is approached in half steps.
    """
    count, sizes = len(rates), probabilities.sum(axis=0) + 1e-12
    counts_in_f1 = classes_in_f1(rates)
    best = decision = Decision.weighted(1 / rates)
    highest, f1, named = -1.0, np.zeros(count), sizes
    for _ in range(F1_STEPS):
        chosen = decision(probabilities)
        named_now = np.bincount(chosen, minlength=count)
        hits = np.bincount(chosen, probabilities[np.arange(len(chosen)), chosen], count)
        f1_now = 2 * hits / (sizes + named_now)
        if f1_now @ counts_in_f1 > highest:
            best, highest = decision, f1_now @ counts_in_f1
        f1, named = (f1 + f1_now) / 2, (named + named_now) / 2
        decision = Decision(counts_in_f1 / (sizes + named), f1 / 2)
    return best
