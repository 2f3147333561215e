import numpy as np
import pytest
from benchmark_results import result
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, ttest_1samp

from pretextlab.evaluation.standings import (
    Pooled,
    critical_difference,
    over_seeds,
    over_sets,
    standings,
)


@given(st.lists(st.lists(st.integers(0, 4), min_size=3, max_size=3), min_size=1, max_size=6))
def test_mean_ranks_are_scipys_also_with_ties_and_errors(scores):
    metrics = ["mae" if at % 2 else "accuracy" for at in range(len(scores))]
    results = [
        result(f"set{at}", f"m{method}", score / 10, metric=metrics[at])
        for at, own in enumerate(scores)
        for method, score in enumerate(own)
    ]
    signs = np.where(np.array(metrics) == "mae", 1, -1)[:, None]
    expected = rankdata(signs * scores, axis=1).mean(axis=0)
    assert [one.mean_rank for one in standings(results)] == pytest.approx(expected)


def test_only_an_interval_that_excludes_zero_wins_and_a_lower_error_is_a_win():
    gaps = {"a": (0.05, "accuracy"), "b": (0.01, "accuracy"), "c": (-0.05, "mae"), "d": (1, "mae")}
    (found,) = standings([result(name, "psi", 0.5, gap, m) for name, (gap, m) in gaps.items()])
    assert (found.wins, found.ties, found.losses) == (2, 1, 1)
    assert found.score is None and found.metric is None


def test_a_method_that_missed_a_set_has_no_mean():
    results = [result("a", "base", 0.5), result("a", "psi", 0.9, 0.4), result("b", "base", 0.7)]
    (found,) = standings(results)
    assert (found.method, found.mean_rank) == ("base", 1)
    assert found.score.value == pytest.approx(0.6)


def test_methods_that_all_kinds_share_are_also_ranked_over_all_sets():
    results = [
        result(kind, method, score, kind=kind)
        for kind in ("text", "table")
        for method, score in [("guess", 0.1), (f"{kind}_only", 0.9), ("psi", 0.5)]
    ]
    overall = {one.method: one.mean_rank for one in standings(results) if one.kind == "all"}
    assert overall == {"guess": 2, "psi": 1}


def test_sets_narrow_an_interval_and_seeds_never_do():
    same = [Pooled(0.5, (0.4, 0.7))] * 4
    assert over_sets(same).interval == pytest.approx((0.45, 0.6))
    assert over_seeds(same).interval == pytest.approx((0.4, 0.7))
    low, high = over_seeds([Pooled(0.0, (-0.01, 0.01)), Pooled(1.0, (0.99, 1.01))]).interval
    assert low < 0 and high > 1
    assert over_seeds([same[0], Pooled(0.5, None)]).interval is None


def test_where_the_seeds_are_all_the_noise_the_interval_is_students():
    values = [0.1, 0.5, 0.6]
    exact = [Pooled(value, (value, value)) for value in values]
    expected = ttest_1samp(values, 0).confidence_interval()
    assert over_seeds(exact).interval == pytest.approx(tuple(expected))
    assert over_seeds(exact, "accuracy").interval == (0, 1)
    assert over_seeds(exact, "mae").interval == pytest.approx((0, expected.high))
    assert over_seeds(exact, "r2").interval == pytest.approx((expected.low, 1))


def test_the_critical_difference_is_that_of_demsars_example():
    assert critical_difference(methods=4, sets=14) == pytest.approx(1.25, abs=0.005)
