import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pretextlab.errors import InputError
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.folds import assign_folds

SIZES = st.lists(st.integers(1, 40), min_size=2, max_size=5)
quick = settings(max_examples=40, deadline=None, derandomize=True)


def codes_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


@quick
@given(SIZES, st.integers(0, 99), st.floats(0, 1))
def test_draws_are_nested_and_keep_the_classes_in_proportion(sizes, seed, share):
    codes = codes_of(sizes)
    draws, budget = Draws(codes, len(sizes), 1, seed), int(share * len(codes))
    small, large = (draws.of(Budget(size))[0][0].train for size in (budget // 2, budget))
    assert set(small) <= set(large) and len(set(large)) == budget
    expected = budget * np.array(sizes) / len(codes)
    assert abs(np.bincount(codes[large], minlength=len(sizes)) - expected).max() < len(sizes)


def test_a_budget_per_class_takes_all_of_a_class_with_fewer_rows():
    codes = codes_of([50, 3, 30])
    draws = Draws(codes, 3, 4, 0)
    budgets = draws.budgets([20, 5, "all"], per_class=True)
    assert budgets == [Budget(13, 5), Budget(43, 20), Budget(83)]
    taken = [split.train for (split,) in draws.of(budgets[0])]
    assert all(np.bincount(codes[rows]).tolist() == [5, 3, 5] for rows in taken)
    assert len({tuple(rows) for rows in taken}) == 4
    with pytest.raises(InputError, match="needs classes"):
        Draws(codes * 1.0, None, 4, 0).budgets([5], per_class=True)


def test_random_draws_let_the_class_counts_vary():
    def counts(sampling):
        codes = codes_of([50, 50])
        draws = Draws(codes, 2, 20, 0, sampling).of(Budget(10))
        return {int(codes[split.train].sum()) for (split,) in draws}

    assert counts("stratified") == {5} and len(counts("random")) > 3


@quick
@given(SIZES, st.integers(0, 99), st.booleans())
def test_cross_validation_scores_every_row_once_and_never_trains_on_its_group(sizes, seed, grouped):
    codes = codes_of(sizes)
    groups = np.random.default_rng(seed).permutation(len(codes)) % (7 if grouped else len(codes))
    draws = Draws(codes, len(sizes), 10, seed, folds=5, groups=groups if grouped else None)
    for budget in draws.budgets(None):
        for splits in draws.of(budget):
            assert sorted(np.hstack([split.held_out for split in splits])) == [*range(len(codes))]
            for split in splits:
                assert len(split.train) == min(budget.n_labels, len(codes) - len(split.held_out))
                assert not set(groups[split.train]) & set(groups[split.held_out])


@pytest.mark.parametrize("groups", [None, np.arange(100) // 2])
def test_folds_share_out_a_rare_class(groups):
    codes = codes_of([90, 10])
    folds = assign_folds(codes, 2, groups, 5, 0)
    assert np.bincount(folds[codes == 1]).tolist() == [2] * 5
    assert (folds != assign_folds(codes, 2, groups, 5, 0, repeat=1)).any()


def test_one_group_cannot_be_cross_validated():
    with pytest.raises(InputError, match="one group"):
        assign_folds(codes_of([3, 3]), 2, np.full(6, 4), 5, 0)


@quick
@given(st.integers(0, 99), st.integers(2, 20))
def test_a_permutation_takes_the_rows_that_numpy_gives_and_passes_over_copies(seed, budget):
    rows = np.sort(np.random.default_rng(seed).choice(30, 25, replace=False))
    draws = Draws(rows % 2, 2, 3, seed, "permutation", places=(rows, 30))
    for number, (split,) in enumerate(draws.of(Budget(budget))):
        order = np.random.default_rng(3 * seed + number).permutation(30)
        assert set(rows[split.train]) == set(order[np.isin(order, rows)][:budget])
