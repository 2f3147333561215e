"""Verdicts on generated scores, whose true differences are known."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from pretextlab.evaluation import claims
from pretextlab.evaluation.comparison import MethodComparison, ScoredMethod
from pretextlab.evaluation.curves import Scorer, Scores
from pretextlab.evaluation.draws import Budget
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.experiment.claims import with_claims
from pretextlab.reporting.results import ExperimentResults
from pretextlab.spec.loading import load_spec

ROWS, CASES = 1000, 60
# The true accuracies with 10, 100 and all labels.
TRUTH = {
    "base": (0.6, 0.7, 0.8),
    "twin": (0.6, 0.7, 0.8),
    "good": (0.85, 0.85, 0.85),
    "early": (0.9, 0.9, 0.65),
}
# Each with its true value and verdict.
CLAIMS = {
    "ahead": ({"method": "good", "beats": "base"}, 0.15, "holds"),
    "behind": ({"method": "base", "beats": "good"}, -0.15, "fails"),
    "equal": ({"method": "twin", "beats": "base"}, 0, "undecided"),
    "lower_error": ({"method": "good", "beats": "base", "metric": "mse"}, -0.6, "holds"),
    "higher_error": ({"method": "base", "beats": "good", "metric": "mse"}, 0.6, "fails"),
    "on_average": ({"method": "early", "beats": "base"}, 0.35 / 3, "holds"),
    "not_always": ({"method": "early", "beats": "base", "every": True}, -0.15, "fails"),
    "always_with_few": (
        {"method": "early", "beats": "base", "every": True, "at": [None, 100]},
        *(0.2, "holds"),
    ),
    "most_with_few": (
        {"method": "good", "beats": "base", "at": [10, 10], "than_at": [101, None]},
        *(0.2, "holds"),
    ),
    "flat": ({"method": "good", "at": [100, 100], "than_at": [10, 10]}, 0, "undecided"),
    "alike": ({"method": "twin", "beats": "base", "within": [-0.1, 0.1]}, 0, "holds"),
    "too_low": ({"method": "base", "within": [0.8, None]}, 0.7, "fails"),
}


def generated_comparison(seed):
    """Each method has its own hard rows, and each draw its own luck, at all of its budgets."""
    random, rows = np.random.default_rng(seed), np.arange(ROWS)
    truth = rows % 2
    scorer = Scorer(Labels(rows, truth, rows, truth, ["a", "b"]), METRICS["accuracy"], seed)
    scorer.metrics = scorer.with_intervals
    methods = {}
    for name, accuracies in TRUTH.items():
        hardness, luck, curve = random.uniform(size=ROWS), random.normal(0, 0.02, 5), {}
        for n_labels, accuracy in zip((10, 100, ROWS), accuracies, strict=True):
            levels = accuracy + (luck if n_labels < ROWS else np.zeros(1))
            draws = [scorer(np.eye(2)[truth ^ (hardness > level)]) for level in levels]
            by_metric = {key: np.stack([one[key] for one in draws]) for key in draws[0]}
            curve[n_labels] = Scores(Budget(n_labels), by_metric)
        methods[name] = ScoredMethod("learned", False, curve)
    return MethodComparison(scorer, methods)


def test_each_kind_of_claim_gets_its_true_verdict_and_an_interval_that_covers_the_truth():
    stated = {name: {"says": name, **keys} for name, (keys, _, _) in CLAIMS.items()}
    spec = load_spec({"extends": "digits", "claims": stated})
    empty = ExperimentResults.model_construct(notes=[], data=None)
    right, covered = Counter(), Counter()
    for seed in range(CASES):
        for found in with_claims(empty, spec, generated_comparison(seed), None).claims:
            _, value, verdict = CLAIMS[found.name]
            right[found.name] += found.verdict == verdict
            covered[found.name] += found.interval[0] <= value <= found.interval[1]
    for name, (_, _, verdict) in CLAIMS.items():
        assert right[name] >= (0.87 if verdict == "undecided" else 1) * CASES, name
        assert covered[name] >= 0.87 * CASES, name


@pytest.mark.parametrize(
    ("interval", "claimed", "verdict"),
    [
        ((0.1, 0.2), (0, None), "holds"),
        ((-0.2, -0.1), (0, None), "fails"),
        ((-0.1, 0.2), (0, None), "undecided"),
        ((0, 0), (0, None), "undecided"),
        (None, (0, None), "undecided"),
        ((-1.1, -0.9), (-1.2, -0.8), "holds"),
        ((-2, 0), (-1.2, -0.8), "undecided"),
        ((-0.7, -0.6), (-1.2, -0.8), "fails"),
    ],
)
def test_the_whole_interval_decides(interval, claimed, verdict):
    assert claims.verdict(interval, claimed) == verdict


def test_the_repeats_of_a_study_get_the_interval_of_a_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 12, 1))
    gap = claims.mean_gap(claims.gaps({5: first}, {5: second, 6: first}), {})
    reference = stats.ttest_rel(first[:, 0], second[:, 0])
    assert claims.means_of_repeats([gap])[0].interval == pytest.approx(
        reference.confidence_interval()
    )
    assert claims.means_of_repeats([gap, gap])[0].interval == pytest.approx(
        reference.confidence_interval(0.975)
    )


def test_the_interval_of_a_slope_covers_the_truth_and_no_more():
    random, verdicts = np.random.default_rng(0), Counter()
    for _ in range(400):
        scale = random.gamma(4, size=(30, 1))
        curve = {n: scale * random.chisquare(2, (30, 1)) / n for n in (100, 400, 1600, 6400)}
        interval = claims.slope_of_repeats(curve).interval
        verdicts.update((end, claims.verdict(interval, (None, end))) for end in (-1.5, -1, -0.5))
    assert verdicts[-0.5, "holds"] == verdicts[-1.5, "fails"] == 400
    assert 0.91 * 400 < verdicts[-1, "undecided"] < 0.99 * 400
    with pytest.raises(claims.UntestableError, match="above 0"):
        claims.slope_of_repeats({0: scale, 1: scale})
