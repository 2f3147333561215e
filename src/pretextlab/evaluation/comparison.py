"""The methods of one run side by side: their curves, their differences and their classes."""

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
    role: str
    uses_labels: bool
    curve: Curve


@dataclass(frozen=True)
class CurvePoint:
    features: str
    role: str
    uses_labels: bool
    metric: str
    n_labels: int
    mean: float
    stderr: float
    """Over the draws alone."""
    draws: int
    per_class: int | None
    low: float | None
    """With `high`, the 95% interval over draws and test rows, for the metrics that have one."""
    high: float | None


@dataclass(frozen=True)
class Difference:
    features: str
    against: str
    metric: str
    n_labels: int
    difference: float
    interval: Interval


@dataclass(frozen=True)
class ClassResult:
    name: str
    train: int
    test: int
    recall: dict[str, float]
    """By method, at the budget of the conclusion. Empty when no row of the class was scored."""


@dataclass(frozen=True)
class MethodComparison:
    """All methods were scored on the same draws and rows, so their replicates are paired."""

    scorer: Scorer
    methods: dict[str, ScoredMethod]

    @cached_property
    def constant(self) -> dict[str, Array]:
        return self.scorer.constant()

    @cached_property
    def budgets(self) -> list[int]:
        return sorted({n_labels for one in self.methods.values() for n_labels in one.curve})

    @cached_property
    def headline(self) -> int:
        """The most labels at which something learned meets a baseline: those that the user has."""
        met = [n for n in self.budgets if self.named("learned", n) and self.named("baseline", n)]
        return max(met or [n for n in self.budgets if self.named("learned", n)] or self.budgets)

    def named(self, role: str, n_labels: int) -> list[str]:
        return [
            name for name, one in self.methods.items() if one.role == role and n_labels in one.curve
        ]

    def replicates(self, name: str, metric: str, n_labels: int) -> Array:
        """(draws, 1 + blocks) of a method or of CONSTANT, which is the same in every draw."""
        if name != CONSTANT:
            return self.methods[name].curve[n_labels].by_metric[metric]
        draws = max(len(scores.draws(metric)) for scores in self.at(n_labels).values())
        return np.tile(self.constant[metric], (draws, 1))

    def mean(self, name: str, metric: str, n_labels: int) -> float:
        return float(self.replicates(name, metric, n_labels)[:, 0].mean())

    def at(self, n_labels: int) -> dict[str, Scores]:
        methods = self.methods.items()
        return {name: one.curve[n_labels] for name, one in methods if n_labels in one.curve}

    def best(self, names: list[str], metric: str, n_labels: int) -> str:
        sign = METRICS[metric].direction
        return max(names, key=lambda name: sign * self.mean(name, metric, n_labels))

    def baselines(self, n_labels: int) -> list[str]:
        return [*self.named("baseline", n_labels), CONSTANT]

    def constant_scores(self) -> dict[str, float]:
        """It leaves out the metrics that the scored rows do not define."""
        scores = {name: float(self.constant[name][0]) for name in self.scorer.metrics}
        return {name: score for name, score in scores.items() if isfinite(score)}

    def points(self) -> list[CurvePoint]:
        """The main metric comes first."""
        defined = self.constant_scores()
        return [
            self._point(name, metric, scores)
            for name, one in self.methods.items()
            for metric in defined
            for scores in one.curve.values()
        ]

    def differences(self) -> list[Difference]:
        """Every method minus each one before it, baselines first. Each interval stands alone."""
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
        labels = self.scorer.labels
        if labels.classes is None:
            return []
        train, test = (
            np.bincount(own, minlength=len(labels.classes)) for own in (labels.train, labels.test)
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
