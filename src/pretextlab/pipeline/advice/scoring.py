"""Cross-validates methods on the pilot's labels, with the draws and the intervals of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import MethodComparison, ScoredMethod
from pretextlab.evaluation.curves import Scorer, learning_curve
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import Metric
from pretextlab.evaluation.predictors import head_predictor
from pretextlab.heads.base import Head

LEVEL = 0.9


@dataclass(frozen=True)
class Encoded:
    """A method on the pilot's labelled rows."""

    features: Matrix
    head: Head


@dataclass(frozen=True)
class PilotGain:
    """Over the baseline `against`, with `budget` labels. Above zero is better, in any metric."""

    budget: int
    score: float
    against: str
    baseline: float
    value: float
    stderr: float
    interval: tuple[float, float]


class Comparison:
    """Methods at one budget, all on the same draws of labels."""

    def __init__(
        self,
        baselines: Mapping[str, Encoded],
        labels: Labels,
        metric: Metric,
        budget: int,
        fits: int,
        seed: int,
    ) -> None:
        self.labels, self.metric, self.budget, self.seed = labels, metric, budget, seed
        # With two folds a fit is tested on more rows, but may train on only half of them.
        folds = 2 if 2 * budget <= len(labels.train) and labels.groups is None else 5
        self.draws = Draws(
            labels.train, labels.n_classes, fits, seed, folds=folds, groups=labels.groups
        )
        self.comparison = MethodComparison(Scorer(labels, metric, seed), {})
        for name, method in baselines.items():
            self.add(name, method, "baseline")

    def add(self, name: str, method: Encoded, role: str = "learned") -> None:
        features = method.features
        predict = head_predictor(method.head, features, features[:0], None, self.labels, self.seed)
        curve = learning_curve(predict, self.comparison.scorer, self.draws, [Budget(self.budget)])
        self.comparison.methods[name] = ScoredMethod(role, False, curve)

    def score(self, name: str) -> float:
        return self.comparison.mean(name, self.metric.name, self.budget)

    def baselines(self) -> dict[str, float]:
        """Their scores, the strongest first. The constant guess is among them."""
        scores = {name: self.score(name) for name in self.comparison.baselines(self.budget)}
        return dict(sorted(scores.items(), key=lambda item: -self.metric.direction * item[1]))

    def gains(self, names: Sequence[str], against: str | None = None) -> list[PilotGain]:
        """By default over the strongest baseline. The intervals hold together at LEVEL."""
        against = against or next(iter(self.baselines()))
        pairs = [(self._replicates(name), self._replicates(against)) for name in names]
        estimates = self.comparison.scorer.jackknife.differences(
            self.metric, [pair[:: self.metric.direction] for pair in pairs], LEVEL
        )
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
        methods = [self._replicates(name) for name in names]
        return list(map(float, self.comparison.scorer.jackknife.chances_best(self.metric, methods)))

    def _replicates(self, name: str) -> Array:
        return self.comparison.replicates(name, self.metric.name, self.budget)
