"""Learning curves: a score on the test rows for every draw of every label budget."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from pretextlab import progress
from pretextlab.arrays import Array, Matrix
from pretextlab.evaluation.labels import Labels, draws_of
from pretextlab.evaluation.probes import MAX_EXACT, pcr_probe, ridge_probe
from pretextlab.spec.evaluation import PcrProbe, Probe
from pretextlab.threads import in_threads

# metric -> number of labels (as text, for JSON) -> one score a draw
Scores = dict[str, dict[str, list[float]]]
# Positions of the labels that may be used -> predictions for the test rows, (n_test, outputs).
Predictor = Callable[[Array], Array]


def score(labels: Labels, predictions: Array) -> dict[str, float]:
    """The main metric comes first."""
    errors = predictions - labels.targets(labels.test)
    mse = float(np.square(errors).sum(axis=1).mean())
    if labels.classes is None:
        return {"mae": float(np.abs(errors).mean()), "mse": mse}
    chosen = predictions[:, 0] > 0 if len(labels.classes) == 2 else predictions.argmax(axis=1)
    return {"accuracy": float((chosen == labels.test).mean()), "mse": mse}


def probe_predictor(train: Matrix, test: Matrix, labels: Labels, probe: Probe) -> Predictor:
    """`train` and `test` are the features of `labels.train_rows` and `labels.test_rows`."""

    def predict(positions: Array) -> Array:
        features, targets = train[positions], labels.targets(labels.train[positions])
        if isinstance(probe, PcrProbe):
            return pcr_probe(features, targets, probe.rank).predict(test)
        return ridge_probe(features, targets).predict(test)

    return predict


def learning_curves(
    predict: Predictor,
    labels: Labels,
    budgets: Sequence[int],
    draws: int,
    seed: int,
    *,
    threads: bool,
) -> Scores:
    """With `threads`, the draws of small budgets are fitted side by side."""
    work = [(budget, one) for budget in budgets for one in draws_of(labels, budget, draws, seed)]
    scores: Scores = {}
    small = [one for budget, one in work if threads and budget <= MAX_EXACT]
    large = [one for _, one in work[len(small) :]]
    predicted = chain(in_threads(predict, small), map(predict, large))
    for done, (predictions, (budget, _)) in enumerate(zip(predicted, work, strict=True), 1):
        for metric, value in score(labels, predictions).items():
            scores.setdefault(metric, {}).setdefault(str(budget), []).append(value)
        progress.advance("Fitting on draws of labels", done, len(work))
    return scores


def standard_error(values: Sequence[float] | Array) -> float:
    """Over draws of the labels. A single draw has none to show, and gives 0."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def curve_points(name: str, uses_labels: bool, scores: Scores) -> list[dict[str, Any]]:
    return [
        {
            "features": name,
            "uses_labels": uses_labels,
            "metric": metric,
            "n_labels": int(budget),
            "mean": float(np.mean(values)),
            "stderr": standard_error(values),
            "draws": len(values),
        }
        for metric, by_budget in scores.items()
        for budget, values in by_budget.items()
    ]
