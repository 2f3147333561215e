import numpy as np
import pytest
from scipy import stats

from pretextlab.advice.trials import Trials
from pretextlab.advice.uncertainty import BOTH_ROLES, compare
from pretextlab.evaluation.labels import Labels

ROWS = np.arange(300)
ZERO = np.zeros((2, 300))


def same_in_both_trials(by_row):
    return np.repeat(by_row[:, None, :], 2, axis=1)


def test_the_margin_follows_sidak_for_independent_candidates_and_not_for_copies():
    by_row = np.random.default_rng(0).standard_normal((20, 300))
    apart = compare(same_in_both_trials(by_row), ZERO, ROWS, 0)
    copies = compare(same_in_both_trials(by_row[[0] * 20]), ZERO, ROWS, 0)
    np.testing.assert_allclose(apart.stderr, stats.sem(by_row, axis=1) * BOTH_ROLES**0.5)
    sidak = stats.norm.isf((1 - 0.9 ** (1 / 20)) / 2)
    assert apart.margin / apart.stderr == pytest.approx(sidak, abs=0.1)
    assert copies.margin / copies.stderr == pytest.approx(stats.norm.isf(0.05), abs=0.1)


def test_rows_of_one_group_count_once():
    by_group = np.random.default_rng(0).standard_normal((1, 30))
    found = compare(same_in_both_trials(np.repeat(by_group, 10, axis=1)), ZERO, ROWS // 10, 0)
    np.testing.assert_allclose(found.stderr, stats.sem(by_group, axis=1) * BOTH_ROLES**0.5)


def labels_of(values):
    return Labels(np.arange(len(values)), values, values[:0], values[:0], ["a", "b"])


def test_trials_never_test_on_a_fitted_group():
    groups = ROWS // 20
    for fitted, tested in Trials.draw(labels_of(ROWS % 2), groups, 40, 10, 0).splits:
        assert len(fitted) == 40
        assert len(tested) >= 100
        assert set(groups[fitted]).isdisjoint(groups[tested])


@pytest.mark.slow
def test_the_best_of_equal_candidates_is_rarely_declared_better():
    """The whole procedure on noise, where the one-sided error should be 5% or less."""
    alarms, groups = [], np.arange(60)
    for seed in range(40):
        random = np.random.default_rng(seed)
        trials = Trials.draw(labels_of(random.permutation(60) % 2), groups, 20, 10, seed)
        merits = np.stack([trials.merits(random.standard_normal((60, 8))) for _ in range(9)])
        alarms.append(compare(merits[1:], merits[0], groups, seed).low.max() > 0)
    assert sum(alarms) <= 4
