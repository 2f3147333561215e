"""The score to expect of a fitted model, from its labels alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.execution.threads import one_blas_thread
from pretextlab.pipeline.fit.combining import Combination, Outputs, combine
from pretextlab.pipeline.fit.labelled import FOLDS, Labelled

# More labels are "unlikely" to help if the last doubling surely cut the squared error by less.
SMALL_GAIN = 0.05
VERDICT_LEVEL = 0.8
# Less than BOTH_ROLES, since a single round of folds shows the noise of its own fits as well.
SCORE_INFLATION = 1.5
# The model has a quarter more labels than a fold's fit, which is this share of a doubling.
LAST_FOLD = math.log2(FOLDS / (FOLDS - 1))

MoreLabels = Literal["likely", "unclear", "unlikely"]


@dataclass(frozen=True)
class Score:
    value: float | None
    """None when no label could be held out."""
    interval: list[float] | None


@dataclass(frozen=True)
class MethodScore(Score):
    name: str


@dataclass(frozen=True)
class ExpectedScore(Score):
    metric: str
    baseline: MethodScore | None
    """The plain method with the best cross-validated score."""
    gain: Score | None
    more_labels: MoreLabels


class CrossValidation:
    """Scores the outputs of the labelled rows that were held out."""

    def __init__(self, labelled: Labelled, metric: Metric, seed: int) -> None:
        folds = labelled.folds(seed)
        held_out = folds >= 0
        self.folds, self.labels = folds[held_out], labelled.values[held_out]
        groups = None if labelled.groups is None else labelled.groups[held_out]
        self.metric = metric
        self.class_sizes = None
        self.scored_share = 1.0
        if labelled.classes:
            self.class_sizes = np.bincount(labelled.values, minlength=len(labelled.classes))
            self.scored_share = len(np.unique(self.labels)) / len(labelled.classes)
        self.jackknife = Jackknife.of(self.labels, groups, seed, True) if held_out.any() else None

    # BLAS's threads make these many small products several times as slow.
    @one_blas_thread()
    def fit(self, outputs: Outputs, rows: Array | slice = slice(None)) -> Combination:
        some = replace(outputs, held_out=outputs.held_out[:, rows])
        return combine(some, self.labels[rows], self.class_sizes, self.metric)

    def weigh_classes(self, weights: Array | None) -> None:
        """Score the labelled rows as a sample of all rows: `Combination.class_weights`."""
        if self.jackknife and weights is not None:
            self.jackknife = replace(self.jackknife, row_weights=weights[self.labels])

    @one_blas_thread()
    def predicted(self, outputs: Outputs) -> Array:
        """One-hot decisions (n, classes), or numbers (n, 1).

        Each fold's come from a combination that was fitted on the others, so that is scored too.
        """
        found = np.zeros(outputs.held_out.shape[1:])
        for fold in np.unique(self.folds):
            inside = self.folds == fold
            fitted = self.fit(outputs, ~inside)
            blended = fitted.blend(outputs.held_out[:, inside])
            if fitted.decision:
                found[np.flatnonzero(inside), fitted.decision(blended)] = 1
            else:
                found[inside] = blended
        return found

    def score(self, outputs: Array) -> Score:
        if self.jackknife is None:
            return Score(None, [0.0, 1.0] if self.metric.is_share else None)
        jackknife = replace(self.jackknife, inflation=SCORE_INFLATION)
        (found,) = jackknife.scores(self.metric, [self._replicates(self.metric, outputs)])
        if found.interval is None:
            return Score(found.value, [0.0, 1.0] if self.metric.is_share else None)
        # Nothing is known of the classes that could not be held out.
        low, high = (self.scored_share * end for end in found.interval)
        return Score(found.value, [max(low, 0.0), max(high + (1 - self.scored_share), found.value)])

    def with_last_fold(self, score: Score, outputs: Array, with_half: Array) -> Score:
        """Its interval, reaching as much further as the fold that each fit lacks may be worth.

        That is judged by a method's `outputs` beside those `with_half` of the labels.
        """
        now, before = self.score(outputs).value, self.score(with_half).value
        if not (score.interval and now and before):
            return score
        low, high = score.interval
        if self.metric.is_share:
            return replace(score, interval=[low, min(high + LAST_FOLD * max(now - before, 0), 1)])
        return replace(score, interval=[low * min(now / before, 1) ** LAST_FOLD, high])

    def gain(self, outputs: Array, others: Sequence[Array]) -> list[Score]:
        """Over each of `others`, with intervals that hold together. Positive is better."""
        assert self.jackknife
        sign, own = self.metric.direction, self._replicates(self.metric, outputs)
        pairs = [(sign * own, sign * self._replicates(self.metric, other)) for other in others]
        found = self.jackknife.differences(self.metric, pairs)
        return [Score(one.value, one.interval and list(one.interval)) for one in found]

    def more_labels(self, outputs: Array, with_half: Array) -> MoreLabels:
        """By the squared error, which is far less noisy than accuracy."""
        if self.jackknife is None or self.scored_share < 1:
            return "likely"
        squared = METRICS["mse"]
        now, before = (self._replicates(squared, one) for one in (outputs, with_half))
        (gain,) = self.jackknife.differences(squared, [(before, now)], VERDICT_LEVEL)
        if gain.interval and gain.interval[1] <= SMALL_GAIN * now[0, 0]:
            return "unlikely"
        return "likely" if gain.sign() > 0 else "unclear"

    def _replicates(self, metric: Metric, outputs: Array) -> Array:
        assert self.jackknife
        return self.jackknife.replicates(metric, outputs)[None]


def estimate(
    validation: CrossValidation,
    blended: Array,
    baselines: Mapping[str, Array],
    leader: Outputs,
    with_half: Array,
) -> ExpectedScore:
    """`blended` and each of `baselines` are from `CrossValidation.predicted`.

    `with_half` (n, outputs) are the held-out outputs of the `leader` when it has half the labels.
    """
    halved, metric = replace(leader, held_out=with_half[None]), validation.metric
    own = validation.with_last_fold(
        validation.score(blended), validation.predicted(leader), validation.predicted(halved)
    )
    more = validation.more_labels(leader.held_out[0], with_half)
    baseline = gain = None
    if own.value is not None and baselines:
        gains = dict(zip(baselines, validation.gain(blended, [*baselines.values()]), strict=True))
        name = min(gains, key=lambda name: gains[name].value or 0.0)
        strongest = validation.score(baselines[name])
        baseline, gain = MethodScore(strongest.value, strongest.interval, name), gains[name]
    return ExpectedScore(own.value, own.interval, metric.name, baseline, gain, more)
