"""The methods of one run compared: their curves, their differences and their recall by class."""

from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.curves import RECALL, Curve, Scorer, Scores, standard_error
from pretextlab.evaluation.metrics import METRICS

# No method can have this name, since it has spaces.
CONSTANT = "the constant guess"
Interval = tuple[float, float] | None


@dataclass(frozen=True)
class ScoredMethod:
    """A method's learning curve, and what is needed to compare it fairly."""

    role: str
    """baseline, control or learned."""
    uses_labels: bool
    curve: Curve


@dataclass(frozen=True)
class CurvePoint:
    """One method's mean score under one metric, at one budget."""

    features: str
    """The method's name."""
    role: str
    uses_labels: bool
    metric: str
    n_labels: int
    mean: float
    stderr: float
    """The standard error over the draws. It leaves out the noise of the test rows."""
    draws: int
    per_class: int | None
    low: float | None
    """With `high`, the 95% interval over draws and test rows, for the metrics that have one."""
    high: float | None

    @property
    def interval(self) -> Interval:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True)
class Difference:
    """The mean score of the method `features` minus that of the method `against`."""

    features: str
    against: str
    metric: str
    n_labels: int
    difference: float
    interval: Interval


@dataclass(frozen=True)
class ClassResult:
    """A class, its numbers of labelled training and test rows, and how well it is found."""

    name: str
    train: int
    test: int
    recall: dict[str, float]
    """By method, at the budget of the conclusion. Empty when no row of the class was scored."""


@dataclass(frozen=True)
class MethodComparison:
    """Methods that were scored on the same draws and rows, so that their differences are paired.

    Wherever a method is named, CONSTANT stands for the constant guess.
    """

    scorer: Scorer
    methods: dict[str, ScoredMethod]

    @cached_property
    def constant(self) -> dict[str, Array]:
        """The constant guess's replicates (1 + blocks,), by metric."""
        return self.scorer.constant()

    @cached_property
    def budgets(self) -> list[int]:
        """The numbers of labels at which any method was scored, in rising order."""
        return sorted({n_labels for one in self.methods.values() for n_labels in one.curve})

    @cached_property
    def headline(self) -> int:
        """The largest budget at which both a learned method and a baseline were scored."""
        met = [n for n in self.budgets if self.named("learned", n) and self.named("baseline", n)]
        return max(met or [n for n in self.budgets if self.named("learned", n)] or self.budgets)

    def named(self, role: str, n_labels: int) -> list[str]:
        """Return the names of the methods with this role that were scored at this budget."""
        return [
            name for name, one in self.methods.items() if one.role == role and n_labels in one.curve
        ]

    def replicates(self, name: str, metric: str, n_labels: int) -> Array:
        """Return a method's jackknife replicates, (draws, 1 + blocks)."""
        if name != CONSTANT:
            return self.methods[name].curve[n_labels].by_metric[metric]
        draws = max(len(scores.draws(metric)) for scores in self.at(n_labels).values())
        return np.tile(self.constant[metric], (draws, 1))

    def mean(self, name: str, metric: str, n_labels: int) -> float:
        return float(self.replicates(name, metric, n_labels)[:, 0].mean())

    def at(self, n_labels: int) -> dict[str, Scores]:
        """Return the scores of every method that was scored at this budget, by name."""
        methods = self.methods.items()
        return {name: one.curve[n_labels] for name, one in methods if n_labels in one.curve}

    def best(self, names: list[str], metric: str, n_labels: int) -> str:
        sign = METRICS[metric].direction
        return max(names, key=lambda name: sign * self.mean(name, metric, n_labels))

    def baselines(self, n_labels: int) -> list[str]:
        """Return the names of the baselines at this budget, with CONSTANT last."""
        return [*self.named("baseline", n_labels), CONSTANT]

    def constant_scores(self) -> dict[str, float]:
        """Return the constant guess's score under each metric that the scored rows define."""
        scores = {name: float(self.constant[name][0]) for name in self.scorer.metrics}
        return {name: score for name, score in scores.items() if isfinite(score)}

    def points(self) -> list[CurvePoint]:
        """Return the points of all curves. Of each method, those of the main metric come first."""
        defined = self.constant_scores()
        return [
            self._point(name, metric, scores)
            for name, one in self.methods.items()
            for metric in defined
            for scores in one.curve.values()
        ]

    def differences(self) -> list[Difference]:
        """Return every method minus each one before it, with the learned methods last.

        Each interval holds alone: none allows for the number of comparisons.
        """
        names = sorted(self.methods, key=lambda name: self.methods[name].role == "learned")
        return [
            self.difference(name, other, metric, n_labels)
            for position, name in enumerate(names)
            for other in names[:position]
            for metric in self.scorer.with_intervals
            for n_labels in self.methods[name].curve
            if n_labels in self.methods[other].curve
        ]

    def difference(self, name: str, other: str, metric: str, n_labels: int) -> Difference:
        pair = self.replicates(name, metric, n_labels), self.replicates(other, metric, n_labels)
        (found,) = self.scorer.jackknife.differences(METRICS[metric], [pair])
        return Difference(name, other, metric, n_labels, found.value, found.interval)

    def classes(self) -> list[ClassResult]:
        """Return a result for each class or tag, or nothing if the labels are numbers."""
        labels = self.scorer.labels
        if labels.classes is None:
            return []
        train, test = (
            own.sum(axis=0) if own.ndim == 2 else np.bincount(own, minlength=len(labels.classes))
            for own in (labels.train, labels.test)
        )
        scored = self.at(self.headline).items()
        recalls = {name: scores.by_metric[RECALL].mean(axis=0) for name, scores in scored}
        return [
            ClassResult(
                label,
                int(train[code]),
                int(test[code]),
                {name: float(own[code]) for name, own in recalls.items() if isfinite(own[code])},
            )
            for code, label in enumerate(labels.classes)
        ]

    def _point(self, name: str, metric: str, scores: Scores) -> CurvePoint:
        method, draws, interval = self.methods[name], scores.draws(metric), None
        if metric in self.scorer.with_intervals:
            replicates = [scores.by_metric[metric]]
            interval = self.scorer.jackknife.scores(METRICS[metric], replicates)[0].interval
        return CurvePoint(
            name,
            method.role,
            method.uses_labels,
            metric,
            scores.budget.n_labels,
            float(draws.mean()),
            standard_error(draws),
            len(draws),
            scores.budget.per_class,
            *(interval or (None, None)),
        )
