"""Scores methods on the pilot's labels as a run does, and compares them with the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import MethodComparison, ScoredMethod
from pretextlab.evaluation.curves import restore_curve
from pretextlab.evaluation.metrics import Metric
from pretextlab.pipeline.advice.pilot import EmbeddedMethod, Pilot
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.scoring import evaluate
from pretextlab.spec.evaluation import Evaluation

LEVEL = 0.9


@dataclass(frozen=True)
class PilotGain:
    """A method's gain over the baseline `against`, with `budget` labels."""

    budget: int
    score: float
    against: str
    baseline: float
    """That baseline's score."""
    value: float
    """The gain. Above zero is better, under any metric."""
    stderr: float
    interval: tuple[float, float]


class PilotComparison:
    """The pilot's baselines and any added methods, scored on the same `fits` draws of a budget."""

    def __init__(self, pilot: Pilot, metric: Metric, budget: int, fits: int) -> None:
        self.pilot, self.metric, self.budget, labels = pilot, metric, budget, pilot.labels
        # With two folds a fit is tested on more rows, but may train on only half of them.
        folds = 2 if 2 * budget <= len(labels.train) and labels.groups is None else 5
        evaluation = Evaluation(budgets=[budget], draws=fits, folds=folds)
        self._curves = LearningCurves(evaluation, metric.name, pilot.seed)
        self._comparison = MethodComparison(self._curves.scorer(labels), {})
        for name, method in pilot.baselines.items():
            self.add(name, method, "baseline")

    def add(self, name: str, method: EmbeddedMethod, role: str = "learned") -> None:
        """Score `method`, under `name`."""
        run, data, labels = self.pilot.run, self.pilot.sample.scoring_data, self.pilot.sample.labels
        scored = run(evaluate, data, labels, method.features, method.head, self._curves)
        curve = restore_curve(run.workspace.state(scored.ref))
        self._comparison.methods[name] = ScoredMethod(role, False, curve)

    def score(self, name: str) -> float:
        return self._comparison.mean(name, self.metric.name, self.budget)

    def baselines(self) -> dict[str, float]:
        """Return the baselines' scores, the strongest first. The constant guess is among them."""
        scores = {name: self.score(name) for name in self._comparison.baselines(self.budget)}
        return dict(sorted(scores.items(), key=lambda item: -self.metric.direction * item[1]))

    def gains(self, names: Sequence[str], against: str | None = None) -> list[PilotGain]:
        """Return each method's gain over `against`, or else over the strongest baseline.

        The intervals hold simultaneously, at LEVEL.
        """
        against = against or next(iter(self.baselines()))
        sign, baseline = self.metric.direction, self._replicates(against)
        pairs = [(sign * self._replicates(name), sign * baseline) for name in names]
        estimates = self._comparison.scorer.jackknife.differences(self.metric, pairs, LEVEL)
        gains = []
        for name, found in zip(names, estimates, strict=True):
            if found.interval is None:
                raise InputError(
                    "The pilot's labels outside the commonest class are too few, or all in one "
                    "group, to compare methods. Label more of them, or raise --max-labels."
                )
            scores = self.score(name), against, self.score(against)
            gains.append(PilotGain(self.budget, *scores, found.value, found.stderr, found.interval))
        return gains

    def chances_best(self, names: Sequence[str]) -> list[float]:
        """Return how often each method comes first when the scores are redrawn within errors."""
        methods = [self._replicates(name) for name in names]
        chances = self._comparison.scorer.jackknife.chances_best(self.metric, methods)
        return list(map(float, chances))

    def _replicates(self, name: str) -> Array:
        return self._comparison.replicates(name, self.metric.name, self.budget)
