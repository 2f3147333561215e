"""The metrics: how each is computed, which way is better, and how it is shown.

They agree with scikit-learn's, but take many weightings of the rows at once, for the intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.predictions import Predictions

SMALLEST_PROBABILITY = 1e-15
NOVELTY = "novelty"


@dataclass(frozen=True)
class Metric:
    """A way to score predictions."""

    name: str
    """As specs and summaries write it."""
    title: str
    """As sentences and figures write it."""
    direction: Literal[1, -1]
    """+1 where higher is better, -1 where lower is."""
    formula: Callable[[Predictions], Array]
    is_share: bool = False
    """Whether it lies between 0 and 1, and so is shown in percent."""

    def weighted(self, predictions: Predictions) -> Array:
        """Return the scores (weightings,). NaN is undefined, as ROC AUC is for a single class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(predictions)

    def score(self, truth: Array, scores: Array, probabilities: Array | None = None) -> float:
        """Return the score of `scores` (n, outputs) against `truth`, as in `Predictions`."""
        return float(self.weighted(Predictions(truth, scores, probabilities))[0])

    def shown(self, value: float) -> str:
        return f"{100 * value:.1f}%" if self.is_share else f"{value:.4g}"

    def shown_gap(self, value: float, sign: Literal["+", ""] = "+") -> str:
        """Format a difference or a standard error. That of a share is in percentage points."""
        return f"{100 * value:{sign}z.1f}" if self.is_share else f"{value:{sign}z.3g}"


def _accuracy(found: Predictions) -> Array:
    return found.mean(found.chosen == found.truth)


def recall_by_class(found: Predictions) -> Array:
    """Return the recalls (weightings, classes), with NaN for a class with no row."""
    with np.errstate(invalid="ignore"):
        return np.asarray(found.hits / found.class_sizes)


def _balanced_accuracy(found: Predictions) -> Array:
    return _mean_over_classes(recall_by_class(found))


def _f1_by_class(found: Predictions) -> Array:
    return np.asarray(2 * found.hits / (found.class_sizes + found.chosen_sizes))


def _micro_f1(found: Predictions) -> Array:
    sizes = found.class_sizes + found.chosen_sizes
    return np.asarray(2 * found.hits.sum(axis=1) / sizes.sum(axis=1))


def _macro_f1(found: Predictions) -> Array:
    return _mean_over_classes(_f1_by_class(found))


def classes_in_f1(sizes: Array) -> Array:
    """Return which classes count in `f1`: all, but of two only the rarer, or else the second."""
    if len(sizes) > 2:
        return np.ones(len(sizes), bool)
    return np.asarray(np.arange(2) == int(sizes[1] <= sizes[0] * (1 + 1e-9)))


def _f1(found: Predictions) -> Array:
    return _mean_over_classes(_f1_by_class(found)[:, classes_in_f1(found.class_sizes[0])])


def _roc_auc(found: Predictions) -> Array:
    ranks, sizes = found.ranks, found.ranks.positives.class_sizes
    outranked = ranks.all_rows - ranks.same_class - ranks.tied_of_other_classes / 2
    pairs = sizes * found.other_sizes
    return _mean_over_classes(1 - ranks.positives.sum_by_class(outranked) / pairs)


def _average_precision(found: Predictions) -> Array:
    ranks = found.ranks
    precision = np.nan_to_num(ranks.same_class / ranks.all_rows)
    return _mean_over_classes(ranks.positives.sum_by_class(precision) / ranks.positives.class_sizes)


def _novelty(found: Predictions) -> Array:
    """The last class is the unknown one. Its rows should have a low best score among the others."""
    best = found.scores[:, :-1].max(axis=1, keepdims=True)
    is_unknown = found.truth[:, None] == found.scores.shape[1] - 1
    return _roc_auc(Predictions(is_unknown, -best, weights=found.weights))


def _log_loss(found: Predictions) -> Array:
    probabilities = found.scores if found.probabilities is None else found.probabilities
    if found.of_tags:
        of_truth = np.where(found.truth, probabilities, 1 - probabilities.astype(np.float64))
        return found.mean(-np.log(np.clip(of_truth, SMALLEST_PROBABILITY, 1)).mean(axis=1))
    of_truth = probabilities[np.arange(len(found.truth)), found.truth].astype(np.float64)
    return found.mean(-np.log(np.clip(of_truth, SMALLEST_PROBABILITY, 1)))


def _mae(found: Predictions) -> Array:
    return found.mean(np.abs(found.scores[:, 0] - found.truth))


def _mse(found: Predictions) -> Array:
    """The target is the number, each tag, -1 or +1 for two classes, or the one-hot label."""
    scores, truth = found.scores, found.truth
    if found.of_tags:
        return found.mean(np.square(scores - truth.astype(np.float64)).mean(axis=1))
    if scores.shape[1] == 1:
        return found.mean(np.square(scores[:, 0] - truth))
    if scores.shape[1] == 2:
        return found.mean(np.square(scores[:, 1] - scores[:, 0] - (2.0 * truth - 1)))
    of_truth = scores[np.arange(len(truth)), truth]
    return found.mean(np.einsum("ij,ij->i", scores, scores) - 2 * of_truth + 1)


def _r2(found: Predictions) -> Array:
    centred = found.truth - np.median(found.truth)
    variance = found.mean(centred**2) - found.mean(centred) ** 2
    return np.where(variance > 0, 1 - _mse(found) / variance, np.nan)


def _mean_over_classes(values: Array) -> Array:
    known = np.isfinite(values)
    return np.asarray(np.where(known, values, 0).sum(axis=1) / known.sum(axis=1))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", 1, _accuracy, is_share=True),
        Metric("balanced_accuracy", "balanced accuracy", 1, _balanced_accuracy, is_share=True),
        Metric("macro_f1", "macro F1", 1, _macro_f1, is_share=True),
        Metric("micro_f1", "micro F1", 1, _micro_f1, is_share=True),
        Metric("f1", "F1", 1, _f1, is_share=True),
        Metric("roc_auc", "ROC AUC", 1, _roc_auc, is_share=True),
        Metric("average_precision", "average precision", 1, _average_precision, is_share=True),
        Metric(NOVELTY, "novelty AUROC", 1, _novelty, is_share=True),
        Metric("log_loss", "log loss", -1, _log_loss),
        Metric("mae", "MAE", -1, _mae),
        Metric("mse", "MSE", -1, _mse),
        Metric("r2", "R²", 1, _r2),
        # The studies on generated data score against the best predictor in place of the label.
        Metric("excess_risk", "excess risk", -1, _mse),
    )
}
FOR_CLASSES = (
    "accuracy",
    "mse",
    "balanced_accuracy",
    "macro_f1",
    "roc_auc",
    "average_precision",
    "log_loss",
)
FOR_NUMBERS = ("mae", "mse", "r2")
FOR_TAGS = ("average_precision", "mse", "macro_f1", "micro_f1", "roc_auc", "log_loss")


def metrics_for(task: Task) -> tuple[str, ...]:
    """Return the names of a task's metrics. The first is its plainest, and the second the MSE."""
    return {"classes": FOR_CLASSES, "numbers": FOR_NUMBERS, "tags": FOR_TAGS}[task]


def default_metric(labels: Array, n_classes: int | None) -> Metric:
    """Return the metric that suits these labels, (n,) class codes or numbers, or (n, tags).

    Where one class holds two thirds of the rows, a head with few labels may never choose another,
    and only its ranking tells it from the constant guess.
    """
    if n_classes is None:
        return METRICS["mae"]
    if labels.ndim == 2:
        return METRICS["average_precision"]
    sizes = np.unique(labels, return_counts=True)[1]
    if 3 * sizes.max() >= 2 * sizes.sum():
        return METRICS["roc_auc"]
    return METRICS["balanced_accuracy" if sizes.max() >= 2 * sizes.min() else "accuracy"]


def constant_guess(metric: Metric, labels: Array, n_classes: int | None, rows: int) -> Array:
    """Return scores (rows, outputs) that ignore the input: class shares, the median or the mean."""
    if labels.ndim == 2:
        guess = (labels.sum(axis=0) + 0.5) / (len(labels) + 1)
    elif n_classes is not None:
        # Half a row more for each class keeps the log loss finite for a class with no label.
        guess = (np.bincount(labels, minlength=n_classes) + 0.5) / (len(labels) + n_classes / 2)
    else:
        guess = np.array([np.median(labels) if metric.name == "mae" else np.mean(labels)])
    return np.broadcast_to(guess, (rows, len(guess)))
