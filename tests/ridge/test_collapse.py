import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.ridge.collapse import collapse, count_pairs


@given(n_pairs=st.integers(1, 60), batches=st.integers(0, 4), seed=st.integers(0, 99))
def test_any_prediction_has_the_same_loss_on_the_pairs_and_collapsed(n_pairs, batches, seed):
    random = np.random.default_rng(seed)
    left, right = random.integers(7, size=n_pairs), random.integers(9, size=n_pairs)
    X2, predicted = random.normal(size=(9, 3)), random.normal(size=(7, 3))
    pairs = collapse(count_pairs(left, right, 9), np.array_split(X2, batches) if batches else X2)
    errors = np.square(predicted[pairs.rows] - pairs.means).sum(axis=1)
    wanted = np.square(predicted[left] - X2[right]).sum()
    np.testing.assert_allclose(pairs.counts @ errors + pairs.scatter.sum(), wanted)
    assert list(pairs.rows) == sorted(set(left))


def test_float32_targets_far_from_zero_keep_their_scatter():
    X2 = (10_000 + np.random.default_rng(0).normal(size=(500, 2))).astype(np.float32)
    pairs = collapse(count_pairs(np.zeros(500, int), np.arange(500), 500), X2)
    assert pairs.means.dtype == np.float32
    np.testing.assert_allclose(pairs.scatter, 500 * X2.var(axis=0, dtype=float).sum(), rtol=1e-4)
