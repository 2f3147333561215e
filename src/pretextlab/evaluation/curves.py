"""Learning curves: every metric, for every draw of every budget of labels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import islice

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import (
    METRICS,
    NOVELTY,
    Metric,
    constant_guess,
    metrics_for,
    recall_by_class,
)
from pretextlab.evaluation.predictions import Predictions
from pretextlab.evaluation.splits import PredictSplit, predict_splits
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.store.state import State

RECALL = "recall"


@dataclass(frozen=True)
class Scores:
    """The scores of one method at one budget, for every draw."""

    budget: Budget
    by_metric: dict[str, Array]
    """The jackknife's replicates (draws, 1 + blocks), or (draws, 1) for a metric with no interval.

    For classes and tags, RECALL is (draws, classes).
    """

    def draws(self, metric: str) -> Array:
        """Return each draw's score on all the scored rows, (draws,)."""
        return self.by_metric[metric][:, 0]

    def mean(self, metric: str) -> float:
        return float(self.draws(metric).mean())


Curve = dict[int, Scores]  # by the number of labels, rising


class Scorer:
    """Reduces a draw's predictions to its scores, so that the predictions need not be kept.

    Attributes:
        main: The metric of the conclusion. With NOVELTY, the others leave out the unknown rows.
        metrics: The names of all metrics that are computed, the main one first.
        with_intervals: The names of those that get an interval.
    """

    def __init__(self, labels: Labels, main: Metric, seed: int) -> None:
        self.labels, self.main = labels, main
        self.jackknife = Jackknife.of(labels.scored, labels.groups, seed, labels.cross_validated)
        usable = metrics_for(labels.task)
        self.metrics = list(dict.fromkeys([main.name, *usable]))
        self.with_intervals = list(dict.fromkeys([main.name, *usable[:2]]))

    def __call__(self, scores: Array, probabilities: Array | None = None) -> dict[str, Array]:
        """Return one draw's row of `Scores.by_metric`, from its predictions (n, outputs)."""
        plain = Predictions(self.labels.scored, scores, probabilities)
        left_out = replace(plain, weights=self.jackknife.weights)
        found = {}
        if self.main.name == NOVELTY:
            found[NOVELTY] = self.main.weighted(left_out)
            is_known = plain.truth < scores.shape[1] - 1
            plain = replace(plain, weights=1.0 * is_known[None])
            left_out = replace(plain, weights=self.jackknife.weights * is_known)
        for name in self.metrics[len(found) :]:
            found[name] = METRICS[name].weighted(left_out if name in self.with_intervals else plain)
        return found | ({RECALL: recall_by_class(plain)[0]} if self.labels.classes else {})

    def constant(self) -> dict[str, Array]:
        """Return the same for the constant guess that is best under each metric."""
        labels = self.labels

        def guessed(name: str) -> dict[str, Array]:
            rows = len(labels.scored)
            return self(constant_guess(METRICS[name], labels.train, labels.n_classes, rows))

        found = guessed("mse")
        return found if labels.classes else found | {"mae": guessed("mae")["mae"]}


def learning_curve(
    predict: PredictSplit,
    scorer: Scorer,
    draws: Draws,
    budgets: Sequence[Budget],
    backend: Backend = LOCAL,
    *,
    threads: bool = True,
) -> Curve:
    """Return the scores of `predict` on every draw of every budget.

    `budgets` are in rising order. The other arguments are those of `predict_splits`.
    """
    each = {budget: draws.of(budget) for budget in budgets}
    rounds = [splits for own in each.values() for splits in own]
    label = "Fitting on draws of labels"
    scored = iter(
        predict_splits(
            predict, rounds, scorer, scorer.labels, backend, threads=threads, label=label
        )
    )
    return {at.n_labels: _stacked(at, [*islice(scored, len(own))]) for at, own in each.items()}


def _stacked(budget: Budget, rows: list[dict[str, Array]]) -> Scores:
    return Scores(budget, {name: np.stack([row[name] for row in rows]) for name in rows[0]})


def curve_state(curve: Curve) -> State:
    """Return `curve` in the form that the store holds. `restore_curve` reads it back."""
    budgets = [astuple(scores.budget) for scores in curve.values()]
    arrays = {
        f"{n_labels}/{name}": values
        for n_labels, scores in curve.items()
        for name, values in scores.by_metric.items()
    }
    return State({"budgets": budgets}, arrays)


def restore_curve(state: State) -> Curve:
    curve = {budget[0]: Scores(Budget(*budget), {}) for budget in state.settings["budgets"]}
    for key, values in state.arrays.items():
        n_labels, name = key.split("/")
        curve[int(n_labels)].by_metric[name] = values
    return curve


def standard_error(values: Sequence[float] | Array) -> float:
    """Return the standard error of the mean of the draws' scores, or 0 for a single draw."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0
