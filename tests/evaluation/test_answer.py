"""The two sentences that a run starts with, for made-up gains."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.evaluation.answer import answer, answer_over_sets
from pretextlab.evaluation.comparison import CONSTANT, CurvePoint
from pretextlab.evaluation.expected_score import Check, ExpectedScore, MethodScore, Score
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import SetGain, gain_over_seeds
from pretextlab.reporting.fit import fit_answer

BUDGETS = (10, 50, 100, 500, 2000)
FREE = "psi (learned without labels)"
BEATS = "clearly beats the strongest baseline (raw)"


def gain(name, n_labels, points, metric="accuracy", against="raw", baseline=0.5):
    """Its interval reaches 2 points each way. A name that ends in _ci used the labels."""
    difference, sign = points / 100, METRICS[metric].direction
    verdict = "unclear" if abs(points) <= 2 else "ahead" if sign * points > 0 else "behind"
    interval = (difference - 0.02, difference + 0.02)
    scores = (baseline + difference, baseline, difference)
    return Gain(name, name.endswith("_ci"), against, metric, n_labels, *scores, interval, verdict)


def point(n_labels, role="baseline", per_class=None, mean=0.5, name="raw"):
    return CurvePoint(name, role, False, "accuracy", n_labels, mean, 0, 2, per_class, None, None)


def said(metric="accuracy", **methods):
    """Each method has its differences in points at the first of BUDGETS. The last is all."""
    gains = [
        gain(name, n_labels, points, metric)
        for name, own in methods.items()
        for n_labels, points in zip(BUDGETS, own, strict=False)
    ]
    return answer(gains, list(map(point, BUDGETS)), BUDGETS[-1])


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (
            [9, 6, 3, 1, -4],
            f"With 10 to 100 labels, {FREE} {BEATS}, by 3.0 to 9.0 points of accuracy. "
            "The gain ends there: with 500 labels there is no clear gain, and with all 2,000 "
            "labels psi is clearly worse, by 4.0 points.",
        ),
        (
            [9, 6, -3, -4, -5],
            f"With 10 and 50 labels, {FREE} {BEATS}, by 6.0 to 9.0 points of accuracy. "
            "The gain ends there: from 100 labels on psi is clearly worse, by 3.0 to 5.0 points.",
        ),
        (
            [9, 8, 7, 6, 5],
            f"With 10 to all 2,000 labels, {FREE} {BEATS}, by 5.0 to 9.0 points of accuracy. "
            "The gain still holds with all 2,000 labels.",
        ),
        (
            [9, 1, 5, 0, 0],
            f"With 10 and 100 labels, {FREE} {BEATS}, by 5.0 to 9.0 points of accuracy. "
            "The gain ends there: from 500 labels on there is no clear gain.",
        ),
        (
            [-3, 1, 5],
            f"With 100 labels, {FREE} {BEATS}, by 5.0 points of accuracy (95% interval 3.0 to "
            "7.0). The gain still holds with 100 labels, the most that it was scored with, but "
            "with 10 labels psi is clearly worse, by 3.0 points.",
        ),
        (
            [5],
            f"With 10 labels, {FREE} {BEATS}, by 5.0 points of accuracy (95% interval 3.0 to "
            "7.0). No other number of labels was tried.",
        ),
        (
            [0, 1, -1],
            f"With 10 to 100 labels, {FREE} does not clearly beat the strongest baseline (raw) in "
            "accuracy. Its best difference is with 50 labels: +1.0 points, 95% interval -1.0 to "
            "+3.0.",
        ),
        (
            [0, 1, -1, -3, -6],
            f"With 10 to all 2,000 labels, {FREE} does not clearly beat the strongest baseline "
            "(raw) in accuracy. From 500 labels on it is clearly worse, by 3.0 to 6.0 points.",
        ),
    ],
)
def test_it_says_where_one_method_helps_and_where_that_ends(points, expected):
    assert said(psi=points) == expected


def test_for_numbers_a_lower_error_is_the_gain():
    assert said("mae", psi=[-30, -10, 40]) == (
        f"With 10 and 50 labels, {FREE} {BEATS}, by 0.1 to 0.3 in MAE. "
        "The gain ends there: with 100 labels psi is clearly worse, by 0.4."
    )


def test_of_several_methods_it_names_those_that_help_and_says_that_there_were_more():
    assert said(weak=[3, 0, 0], psi=[9, 5, -4]).startswith(
        "With 10 and 50 labels, psi (one of 2 methods learned without labels) clearly beats"
    )
    assert said(early=[9, 5, -9, -9], late=[0, 0, 4, 1]) == (
        "Methods learned without labels clearly beat the strongest baseline (raw), by 4.0 to 9.0 "
        "points of accuracy: early with 10 and 50 labels and late with 100 labels. "
        "The gain ends there: with 500 labels there is no clear gain."
    )
    assert said(costly=[9, 5], other=[0, 0, 0]).endswith(
        "The gain still holds with 50 labels, the most that it was scored with."
    )
    assert said(one=[1, -9], other=[-9, -3]) == (
        "With 10 and 50 labels, none of the 2 methods learned without labels clearly beats the "
        "strongest baseline (raw) in accuracy. With 50 labels even the best of them is clearly "
        "worse, by 3.0 points."
    )


def test_a_pretext_that_used_labels_is_never_passed_off_as_free_of_them():
    assert said(psi_ci=[30, 30], psi=[5, 0]) == said(psi=[5, 0])
    alone, beside = said(psi_ci=[30, 30]), said(psi_ci=[30, 30], psi=[0, 0])
    assert "psi_ci (whose pretext used all the training labels)" in alone
    assert "without labels" not in alone
    assert beside.endswith(
        "A pretext that used all the training labels, such as that of psi_ci, does give a clear "
        "gain."
    )


def test_without_a_baseline_and_with_labels_of_each_class():
    gains = [gain("psi", n_labels, 9, against=CONSTANT) for n_labels in (3, 15, 90)]
    curves = [point(3, "learned", 1), point(15, "learned", 5), point(90, "learned")]
    assert answer(gains, curves, 90).startswith(
        f"With 1 label a class to all 90 labels, {FREE} clearly beats the only baseline (the "
        "constant guess)"
    )


@given(st.lists(st.lists(st.sampled_from([-5, 0, 5]), min_size=1, max_size=5), min_size=1))
def test_it_is_always_two_sentences_and_claims_only_what_is_clear(methods):
    text = said(**{f"m{at}": points for at, points in enumerate(methods)})
    first, second = re.split(r"(?<=\.) ", text)
    helps = "does not" not in first and "none of" not in first
    assert helps == any(5 in points for points in methods)
    assert "clearly worse" not in second or any(-5 in points for points in methods)


def test_a_setting_that_was_picked_on_the_scored_rows_must_allow_for_being_the_best():
    found = [gain_over_seeds([gain("psi", 10, 2.5)], looks) for looks in (1, 10)]
    assert [one.verdict for one in found] == ["ahead", "unclear"]
    # The normal quantiles of 0.25% and 2.5% are 2.807 and 1.960.
    assert found[1].interval == pytest.approx((0.025 - 0.02864, 0.025 + 0.02864), abs=1e-5)


def over_sets(**sets):
    gains = [
        SetGain(name, budget, False, "accuracy", points / 100, (points > 2) - (points < -2))
        for name, own in sets.items()
        for budget, points in zip(("25 labels", "100 labels", "all labels"), own, strict=False)
    ]
    return answer_over_sets(gains)


def test_over_sets_it_counts_the_clear_gains_and_the_clear_losses():
    assert over_sets(a=[9, 4, 0], b=[5, 0, -3], c=[0, 0, 0]) == (
        "A method learned without labels clearly beats the strongest baseline on 2 of 3 sets with "
        "25 labels and on 1 of 3 sets with 100 labels, by 4.0 to 9.0 points. The gain ends there: "
        "with all labels no set shows a clear one, and every such method is clearly worse on 1 of "
        "3 sets with all labels."
    )
    assert over_sets(a=[9], b=[0]).endswith("by 9.0 points. There is no clear gain on b.")
    assert over_sets(a=[0], b=[1]) == (
        "No method learned without labels clearly beats the strongest baseline on any of 2 "
        "sets. Nor is the best of them clearly worse."
    )
    assert over_sets().startswith("No learned method was scored")


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ([0.01, 0.2], "clearly better than"),
        ([-0.1, 0.2], "not clearly different from"),
        ([-0.2, -0.1], "clearly worse than"),
    ],
)
def test_a_fit_says_what_to_expect_and_whether_that_beats_the_baseline(interval, verdict):
    baseline, gained = MethodScore(0.7, None, "tfidf"), Score(sum(interval) / 2, interval)
    estimate = ExpectedScore(0.8, [0.7, 0.9], "accuracy", baseline, gained, "likely")
    first, second = fit_answer(estimate, 60, None).split(". ")
    assert first.startswith(f"From 60 labels, expect accuracy 80.0% (70.0% to 90.0%), {verdict} ")
    assert second == "More labels are likely to help."
    first, second = fit_answer(estimate, 60, Check(0.75, None, "accuracy", 20)).split(". ")
    assert first == "On 20 rows that were kept aside, the model has accuracy 75.0%"
    assert verdict in second and "%" not in second
