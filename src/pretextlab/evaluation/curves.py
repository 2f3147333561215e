"""Learning curves: every metric, for every draw of every budget of labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain, islice
from threading import Lock
from typing import Any

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.draws import Budget, Draws, Split
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import (
    METRICS,
    Metric,
    constant_guess,
    metrics_for,
    recall_by_class,
)
from pretextlab.evaluation.predictions import Predictions
from pretextlab.evaluation.predictors import MANY_SCORES, Predictor
from pretextlab.execution.backend import Backend
from pretextlab.execution.lazy import PerProcess
from pretextlab.execution.local import LOCAL
from pretextlab.execution.offloading import offload_if_slow
from pretextlab.execution.threads import one_blas_thread
from pretextlab.store.state import State

# A larger fit keeps the cores busy alone, and several would multiply its memory.
MAX_LABELS_IN_THREADS = 2500
RECALL = "recall"


@dataclass(frozen=True)
class Scores:
    """One method at one budget."""

    budget: Budget
    by_metric: dict[str, Array]
    """The jackknife's replicates (draws, 1 + blocks), or (draws, 1) for a metric with no interval.

    For classes, RECALL is (draws, classes).
    """

    def draws(self, metric: str) -> Array:
        return self.by_metric[metric][:, 0]

    def mean(self, metric: str) -> float:
        return float(self.draws(metric).mean())


Curve = dict[int, Scores]  # by the number of labels, rising


class Scorer:
    """Reduces a draw's predictions to a few numbers, so that they need not be kept."""

    def __init__(self, labels: Labels, main: Metric, seed: int) -> None:
        self.labels, self.main = labels, main
        self.jackknife = Jackknife.of(labels.scored, labels.groups, seed, labels.cross_validated)
        usable = metrics_for(labels.n_classes)
        self.metrics = list(dict.fromkeys([main.name, *usable]))
        self.with_intervals = list(dict.fromkeys([main.name, *usable[:2]]))

    def __call__(self, scores: Array, probabilities: Array | None = None) -> dict[str, Array]:
        """One row of `Scores.by_metric`."""
        plain = Predictions(self.labels.scored, scores, probabilities)
        left_out = replace(plain, weights=self.jackknife.weights)
        found = {
            name: METRICS[name].weighted(left_out if name in self.with_intervals else plain)
            for name in self.metrics
        }
        return found | ({RECALL: recall_by_class(plain)[0]} if self.labels.classes else {})

    def constant(self) -> dict[str, Array]:
        """The scores of the constant guess that suits each metric."""
        labels = self.labels

        def guessed(name: str) -> dict[str, Array]:
            rows = len(labels.scored)
            return self(constant_guess(METRICS[name], labels.train, labels.n_classes, rows))

        found = guessed("mse")
        return found if labels.classes else found | {"mae": guessed("mae")["mae"]}


def learning_curve(
    predict: Predictor,
    scorer: Scorer,
    draws: Draws,
    budgets: Sequence[Budget],
    backend: Backend = LOCAL,
    *,
    threads: bool = True,
) -> Curve:
    """With `threads`, the draws of small budgets are fitted side by side.

    On a cluster, all workers take part in a slow curve, and are sent `predict`.
    """
    each = {budget: draws.of(budget) for budget in budgets}
    threads &= len(scorer.labels.scored) * (scorer.labels.n_classes or 1) <= MANY_SCORES
    work = [
        (threads and budget.n_labels <= MAX_LABELS_IN_THREADS, splits)
        for budget, own in each.items()
        for splits in own
    ]
    small, alone = sum(is_small for is_small, _ in work), PerProcess(lambda: Lock())

    def in_place(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        return chain(LOCAL.map(function, items[:small]), map(function, items[small:]))

    def score_draw(draw: tuple[bool, list[Split]]) -> dict[str, Array]:
        with one_blas_thread() if draw[0] else alone():
            return score(draw[1])

    def score(splits: list[Split]) -> dict[str, Array]:
        if splits[0].held_out is None:
            return scorer(*predict(splits[0]))
        in_order = np.argsort(np.concatenate([split.held_out for split in splits]))
        scores, probabilities = zip(*map(predict, splits), strict=True)
        pooled = None if probabilities[0] is None else np.vstack(probabilities)[in_order]
        return scorer(np.vstack(scores)[in_order], pooled)

    remaining = iter(
        offload_if_slow(backend, score_draw, work, "Fitting on draws of labels", in_place)
    )
    return {at.n_labels: _stacked(at, [*islice(remaining, len(own))]) for at, own in each.items()}


def _stacked(budget: Budget, rows: list[dict[str, Array]]) -> Scores:
    return Scores(budget, {name: np.stack([row[name] for row in rows]) for name in rows[0]})


def curve_state(curve: Curve) -> State:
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
    """Over draws of the labels. A single draw has none to show, and gives 0."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0
