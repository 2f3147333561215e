"""The compiled forests, against scikit-learn's trees. Generated data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from pretextlab.errors import InputError
from pretextlab.heads.matrices import one_hot_rows
from pretextlab.heads.trees import ensemble, grown_trees, sum_of_leaves


def grown(rows, targets, weights=None, seed=0, **settings):
    settings = {"count": 1, "tried": rows.shape[1], "min_leaf": 1, "extra": True} | settings
    return ensemble(grown_trees(rows, targets, weights, np.random.default_rng(seed), **settings))


@given(st.integers(0, 999), st.integers(2, 300), st.integers(1, 6), st.integers(1, 3))
def test_a_tree_that_tries_all_columns_is_scikit_learns_on_its_sample(seed, count, leaf, outputs):
    random = np.random.default_rng(seed)
    rows, targets = random.normal(size=(count, 4)).round(1), random.normal(size=(count, outputs))
    state = grown(rows, targets, seed=seed, min_leaf=leaf, extra=False)
    (same := np.random.default_rng(seed)).integers(2**32)
    drawn = same.multinomial(count, np.full(count, 1 / count))
    reference = DecisionTreeRegressor(min_samples_leaf=leaf).fit(rows, targets, drawn)
    # Only on the sample, since several thresholds may divide that alike.
    expected = reference.predict(rows).reshape(count, -1)[drawn > 0]
    np.testing.assert_allclose(sum_of_leaves(state, rows)[drawn > 0], expected, atol=1e-9)


@given(st.integers(0, 999), st.integers(1, 40))
def test_full_extra_trees_name_every_class_although_most_columns_are_constant(seed, classes):
    random = np.random.default_rng(seed)
    rows = np.column_stack([np.ones((60, 9)), random.permutation(60)])
    targets = one_hot_rows(random.integers(classes, size=60))
    state = grown(rows, targets, random.random(60) + 0.1, seed, count=3, tried=1)
    np.testing.assert_allclose(sum_of_leaves(state, rows) / 3, targets.toarray())


def test_a_leaf_has_its_fewest_rows_and_no_threshold_between_them():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    state = grown(rows, np.eye(200), count=4, min_leaf=5)
    is_leaf = state.arrays["children"][:, 0] < 0
    assert np.diff(state.arrays["values"].indptr)[is_leaf].min() == 5
    assert not state.arrays["threshold"][is_leaf].any()


@pytest.mark.parametrize(("name", "value"), [("children", 0), ("children", 999), ("feature", 99)])
def test_damaged_trees_are_not_walked(name, value):
    rows = np.arange(9.0)[:, None]
    state = grown(rows, rows)
    state.arrays[name][0] = value
    with pytest.raises(InputError, match="damaged"):
        sum_of_leaves(state, rows)
