import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from pretextlab.evaluation.reliability import (
    ASSURANCE,
    Confusion,
    class_scores,
    confusions,
    thresholds,
)

NONE = np.zeros(0)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 3)), min_size=1))
def test_recall_precision_and_confusions_are_scikit_learns(rows):
    truth, predicted, weights = np.transpose(rows)
    marks = np.eye(3, dtype=bool)[truth], np.eye(3, dtype=bool)[predicted]
    found = class_scores("abc", *marks, weights)
    options = {"labels": range(3), "average": None, "zero_division": np.nan}
    for name, score in {"recall": recall_score, "precision": precision_score}.items():
        expected = score(truth, predicted, sample_weight=weights, **options)
        np.testing.assert_allclose(np.array([getattr(it, name) for it in found], float), expected)
    counts, pairs = (
        confusion_matrix(truth, predicted, labels=range(3)),
        confusions(range(3), *marks),
    )
    assert [it.rows for it in pairs] == [counts[it.label, it.predicted] for it in pairs]
    assert [it.rows for it in pairs] == sorted((it.rows for it in pairs), reverse=True)
    assert sum(it.rows for it in pairs) == (truth != predicted).sum()


def test_tags_are_confused_only_where_one_takes_the_place_of_another():
    truth = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]], bool)
    predicted = np.array([[1, 0, 1], [1, 1, 0], [0, 0, 0]], bool)
    assert confusions("abc", truth, predicted) == [Confusion("b", "c", 1)]


@pytest.mark.parametrize(("count", "given_for"), [(15, []), (16, [0.9]), (32, [0.9, 0.95])])
def test_too_few_labels_give_no_threshold_even_if_all_are_right(count, given_for):
    found = thresholds(np.full(count, 0.99), np.ones(count, bool), np.ones(count), NONE)
    assert [it.target for it in found if it.confidence is not None] == given_for
    least = stats.binomtest(count, count, alternative="greater").proportion_ci(ASSURANCE).low
    assert [it.target for it in found if least >= it.target] == given_for


@pytest.mark.parametrize("overconfidence", [0, 0.04])
def test_the_rows_above_a_threshold_are_right_that_often(overconfidence):
    random, shares_right = np.random.default_rng(0), []
    for _ in range(100):
        held_out, new = random.beta(4, 1, 200), random.beta(4, 1, 1000)
        is_right = random.random(200) < held_out - overconfidence
        found = thresholds(held_out, is_right, np.ones(200), new)[0]
        if found.confidence is not None:
            assert found.share == np.mean(new >= found.confidence)
            shares_right.append(new[new >= found.confidence].mean() - overconfidence)
    assert len(shares_right) > 50 and 0.89 < np.mean(shares_right) < 0.93


def test_a_class_that_is_common_among_all_rows_counts_as_such():
    is_right = np.arange(200) >= 6
    even, uneven = np.ones(200), np.where(np.arange(200) < 20, 30.0, 1.0)
    found = [thresholds(np.full(200, 0.9), is_right, it, NONE)[0] for it in (even, uneven)]
    assert [it.confidence for it in found] == [0.9, None]
