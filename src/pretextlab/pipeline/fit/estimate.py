"""The score to expect of a fitted model, from its labels alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array
from pretextlab.evaluation.expected_score import ExpectedScore, MethodScore, MoreLabels, Score
from pretextlab.evaluation.folds import NEVER_HELD_OUT
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.execution.threads import one_blas_thread
from pretextlab.pipeline.fit.combining import Combination, Outputs, combine
from pretextlab.pipeline.steps.protocols import FOLDS, OutOfFold

# More labels are "unlikely" to help if the last doubling surely cut the squared error by less.
SMALL_GAIN = 0.05
VERDICT_LEVEL = 0.8
# Less than BOTH_ROLES, since a single round of folds shows the noise of its own fits as well.
SCORE_INFLATION = 1.5
# The model has a quarter more labels than a fold's fit, which is this share of a doubling.
LAST_FOLD = math.log2(FOLDS / (FOLDS - 1))


@dataclass(frozen=True)
class HeldOut:
    """One method's results for the n labels that were held out."""

    outputs: Array
    """(n, outputs) its probabilities or numbers."""
    predicted: Array
    """(n, outputs) its decisions as 0 and 1, or the numbers again."""


class CrossValidation:
    """Fits blends and decisions on the out-of-fold outputs that the protocol `OutOfFold` kept.

    Attributes:
        held_out: The n labels that were held out.
        folds: (n,) the fold of each.
        class_sizes: (classes,) counts of all labels, held out or not. None for numbers.
        floor: 0 for numbers of which none is negative, such as prices or counts.
    """

    def __init__(self, labels: Labels, metric: Metric, seed: int) -> None:
        folds = OutOfFold(seed).folds(labels)
        rows = np.flatnonzero(folds != NEVER_HELD_OUT)
        self.held_out, self.folds = labels.take(rows), folds[rows]
        self.metric, self.seed = metric, seed
        self.class_sizes = labels.class_sizes
        self.floor = 0.0 if labels.task == "numbers" and (labels.train >= 0).all() else None

    # BLAS's threads make these many small products several times as slow.
    @one_blas_thread()
    def fit(self, outputs: Outputs, rows: Array | slice = slice(None)) -> Combination:
        """Fit the blend of `outputs` and its decision, on these of the held-out rows."""
        some = replace(outputs, held_out=outputs.held_out[:, rows])
        found = combine(some, self.held_out.train[rows], self.class_sizes, self.metric)
        return replace(found, blend=replace(found.blend, floor=self.floor))

    @one_blas_thread()
    def results(self, outputs: Outputs) -> HeldOut:
        """Return the results of the blend of `outputs`.

        Each fold is predicted by a blend and a decision that were fitted on the other folds, so a
        score of the result allows for fitting them.
        """
        blended, found = np.zeros((2, *outputs.held_out.shape[1:]))
        for fold in np.unique(self.folds):
            inside = self.folds == fold
            fitted = self.fit(outputs, ~inside)
            blended[inside] = fitted.blend(outputs.held_out[:, inside])
            if fitted.decision:
                found[inside] = fitted.decision.marks(fitted.decision(blended[inside]))
            else:
                found[inside] = blended[inside]
        return HeldOut(blended, found)


class HeldOutScorer:
    """Scores predictions (n, outputs) of the held-out labels, with intervals.

    With `class_weights` from a `Combination`, the scores are those to expect on all rows, even if
    the labelled rows are no random sample of them.
    """

    def __init__(self, validation: CrossValidation, class_weights: Array | None = None) -> None:
        labels, self.metric = validation.held_out, validation.metric
        self._scored_share = 1.0
        if labels.task == "tags":
            self._scored_share = _share_in_several_folds(labels.train, validation.folds)
        elif labels.classes:
            self._scored_share = len(np.unique(labels.train)) / len(labels.classes)
        self._jackknife = None
        if len(labels.train):
            jackknife = Jackknife.of(labels.train, labels.groups, validation.seed, True)
            weights = 1.0 if class_weights is None else class_weights[labels.train]
            self._jackknife = replace(jackknife, row_weights=weights)

    def score(self, predicted: Array) -> Score:
        anything = [0.0, 1.0] if self.metric.is_share else None
        if self._jackknife is None:
            return Score(None, anything)
        jackknife = replace(self._jackknife, inflation=SCORE_INFLATION)
        (found,) = jackknife.scores(self.metric, [self._replicates(self.metric, predicted)])
        if found.interval is None:
            return Score(found.value, anything)
        # Nothing is known of the classes or tags that could not be held out.
        low, high = (self._scored_share * end for end in found.interval)
        high += 1 - self._scored_share
        return Score(found.value, [max(low, 0.0), max(high, found.value)])

    def with_last_fold(self, score: Score, predicted: Array, with_half: Array) -> Score:
        """Widen the interval of `score` by what the fold that each fit lacks may be worth.

        That is judged by how much better a method `predicted` than it did `with_half` the labels.
        """
        now, before = self.score(predicted).value, self.score(with_half).value
        if not (score.interval and now and before):
            return score
        low, high = score.interval
        if self.metric.is_share:
            return replace(score, interval=[low, min(high + LAST_FOLD * max(now - before, 0), 1)])
        return replace(score, interval=[low * min(now / before, 1) ** LAST_FOLD, high])

    def gains(self, predicted: Array, others: Sequence[Array]) -> list[Score]:
        """Return the gain over each of `others`, with simultaneous intervals. Above 0 is better."""
        assert self._jackknife
        sign, own = self.metric.direction, self._replicates(self.metric, predicted)
        pairs = [(sign * own, sign * self._replicates(self.metric, other)) for other in others]
        found = self._jackknife.differences(self.metric, pairs)
        return [Score(one.value, one.interval and list(one.interval)) for one in found]

    def more_labels(self, outputs: Array, with_half: Array) -> MoreLabels:
        """Say whether more labels would help, from what the last doubling of them did.

        It compares squared errors, which are far less noisy than accuracies.
        """
        if self._jackknife is None or self._scored_share < 1:
            return "likely"
        squared = METRICS["mse"]
        now, before = (self._replicates(squared, one) for one in (outputs, with_half))
        (gain,) = self._jackknife.differences(squared, [(before, now)], VERDICT_LEVEL)
        error = now[0, 0]
        if (truth := self._jackknife.truth).ndim == 2:
            # Of a rare tag's error little can ever be explained, so the explained part counts too.
            error = min(error, truth.var(axis=0).mean() - error)
        if gain.interval and gain.interval[1] <= SMALL_GAIN * error:
            return "unlikely"
        return "likely" if gain.sign() > 0 else "unclear"

    def _replicates(self, metric: Metric, predicted: Array) -> Array:
        assert self._jackknife
        return self._jackknife.replicates(metric, predicted)[None]


def _share_in_several_folds(tags: Array, folds: Array) -> float:
    """Return the share of the marks in `tags` (n, tags) whose tag another fold can teach."""
    with_tag = np.equal.outer(np.unique(folds), folds) @ tags
    return float(tags[:, with_tag.sum(axis=0) > 1].sum() / max(tags.sum(), 1))


def estimate(
    scorer: HeldOutScorer,
    blended: Array,
    baselines: Mapping[str, Array],
    leader: HeldOut,
    halved: HeldOut,
) -> ExpectedScore:
    """Return the blend's expected score, its gain over the baselines, and the worth of more labels.

    Args:
        scorer: Holds the labels and the metric.
        blended: (n, outputs) the blend's `HeldOut.predicted`.
        baselines: The same for each baseline alone, by name.
        leader: The results of the method with the largest weight, with its head's own outputs.
        halved: Its results when each of its fits has half the labels.
    """
    own = scorer.with_last_fold(scorer.score(blended), leader.predicted, halved.predicted)
    more = scorer.more_labels(leader.outputs, halved.outputs)
    baseline = gain = None
    if own.value is not None and baselines:
        gains = dict(zip(baselines, scorer.gains(blended, [*baselines.values()]), strict=True))
        name = min(gains, key=lambda name: gains[name].value or 0.0)
        strongest = scorer.score(baselines[name])
        baseline, gain = MethodScore(strongest.value, strongest.interval, name), gains[name]
    return ExpectedScore(own.value, own.interval, scorer.metric.name, baseline, gain, more)
