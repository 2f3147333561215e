import numpy as np
import pytest
from scipy import stats

from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.metrics import METRICS

MAE, ACCURACY = METRICS["mae"], METRICS["accuracy"]


def replicates_of_errors(jackknife, errors):
    """`errors` is (draws, rows), and the truth is zero."""
    return np.stack([jackknife.replicates(MAE, draw[:, None]) for draw in errors])


def test_with_one_draw_a_difference_has_the_interval_of_a_paired_t_test_over_rows():
    first, second = np.random.default_rng(0).random((2, 1, 40))
    jackknife = Jackknife.of(np.zeros(40), None, 0)
    pair = replicates_of_errors(jackknife, first), replicates_of_errors(jackknife, second)
    expected = stats.ttest_rel(first[0], second[0]).confidence_interval()
    assert jackknife.differences(MAE, [pair])[0].interval == pytest.approx(expected)


def test_with_rows_all_alike_it_has_that_of_a_paired_t_test_over_the_shared_draws():
    first, second = np.random.default_rng(0).random((2, 8, 1))
    jackknife = Jackknife.of(np.zeros(30), None, 0)
    pair = [replicates_of_errors(jackknife, own.repeat(30, 1)) for own in (first[:5], second)]
    expected = stats.ttest_rel(first[:5, 0], second[:5, 0]).confidence_interval()
    assert jackknife.differences(MAE, [pair])[0].interval == pytest.approx(expected)


def test_copies_of_a_row_in_one_group_count_once_and_one_group_gives_no_interval():
    errors = np.random.default_rng(0).random((1, 12))

    def interval(errors, groups):
        jackknife = Jackknife.of(np.zeros(errors.shape[1]), groups, 0)
        return jackknife.scores(MAE, [replicates_of_errors(jackknife, errors)])[0].interval

    copies = errors.repeat(20, axis=1)
    assert interval(copies, np.arange(12).repeat(20)) == pytest.approx(interval(errors, None))
    assert interval(copies, np.zeros(240, int)) is None


def test_the_best_of_many_equal_methods_is_seldom_called_clear():
    random, jackknife = np.random.default_rng(0), Jackknife.of(np.zeros(60), None, 0)
    together = alone = 0
    for _ in range(100):
        baseline, *others = (replicates_of_errors(jackknife, e) for e in random.random((13, 1, 60)))
        pairs = [(other, baseline) for other in others]
        together += any(found.sign() for found in jackknife.differences(MAE, pairs))
        alone += any(jackknife.differences(MAE, [pair])[0].sign() for pair in pairs)
    assert together <= 10 < 25 <= alone


def test_a_perfect_score_on_few_rows_is_not_certain():
    truth = np.arange(20) % 2
    jackknife = Jackknife.of(truth, None, 0)
    perfect = jackknife.replicates(ACCURACY, np.eye(2)[truth])[None]
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert jackknife.scores(ACCURACY, [perfect])[0].interval == pytest.approx(wilson, abs=0.02)
    assert jackknife.differences(ACCURACY, [(perfect, perfect)])[0].interval[1] > 0.05


def test_equal_methods_share_the_chance_of_being_best_and_a_poor_one_has_none():
    errors = np.random.default_rng(0).random(60)
    jackknife = Jackknife.of(np.zeros(60), None, 0)
    methods = [replicates_of_errors(jackknife, e[None]) for e in (errors, errors[::-1], errors + 1)]
    assert jackknife.chances_best(MAE, methods) == pytest.approx([0.5, 0.5, 0], abs=0.03)
