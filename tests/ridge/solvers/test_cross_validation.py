import warnings

import numpy as np
import pytest
from ridge_cases import IN_MEMORY, dense, distance, ignore_edges, noisy_linear, reference
from sklearn.linear_model import RidgeCV

from pretextlab.ridge.alpha_grid import AlphaAtEdgeWarning
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers import cross_validation

pytestmark = ignore_edges
ALPHAS = [0.01, 0.3, 3, 30, 300, 1e4]


def random_pairs(n, count):
    return np.random.default_rng(0).integers(n, size=(2, count))


@pytest.mark.parametrize("n_groups", [2, 7, 900, 5000])
def test_hold_outs_take_whole_groups_and_never_overlap(n_groups):
    groups = np.repeat(np.arange(n_groups, dtype=np.uint64), 3)
    masks = cross_validation.validation_folds(groups, seed=0)
    assert np.sum(masks, axis=0).max() == 1
    assert np.sum(masks) >= 3 * min(n_groups, 400)
    for held in masks:
        assert 0.1 < held.mean() <= 0.5
        assert not set(groups[held]) & set(groups[~held])


@pytest.mark.parametrize("solver", IN_MEMORY)
def test_holdout_loss_is_that_of_the_single_pairs(solver):
    X, Y = noisy_linear(120, 25, 20, density=0.4)
    (left, right), groups = random_pairs(120, 700), np.arange(120) // 2
    right[::2] = left[::2]
    ridge = PretextRidge(ALPHAS, solver=solver).fit_pairs(X, Y, left, right, groups)
    x, y, errors = dense(X)[left], Y[right], []
    for held in cross_validation.validation_folds(groups[left].astype(np.uint64), seed=0):
        coef, intercept = reference(x[~held], y[~held], ridge.alpha_)
        errors.extend(np.sum((x[held] @ coef.T + intercept - y[held]) ** 2, axis=1))
    assert ridge.holdout_loss_ == pytest.approx(np.mean(errors), rel=1e-3)
    assert ridge.alpha_ == PretextRidge(ALPHAS).fit(x, y, groups[left]).alpha_
    assert distance(ridge.coef_, reference(x, y, ridge.alpha_)[0]) < 1e-4


def test_repeated_rows_do_not_leak_into_the_hold_out():
    """Pure noise, each row ten times: only a split that lets copies cross favours memorising."""
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(40, 60)).repeat(10, 0), random.normal(size=(40, 5)).repeat(10, 0)
    assert PretextRidge(ALPHAS).fit(X, Y).alpha_ == 1e4
    assert PretextRidge(ALPHAS).fit(X, Y, groups=np.arange(400)).alpha_ == 0.01


def test_groups_may_be_text_and_may_be_missing():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 60)).repeat(10, 0) + random.normal(0, 1e-3, (400, 60))
    Y, names = random.normal(size=(40, 5)).repeat(10, 0), [f"é{row // 10}" for row in range(400)]
    assert PretextRidge(ALPHAS).fit(X, Y, groups=names).alpha_ == 1e4
    assert PretextRidge(ALPHAS).fit(X, Y, groups=[None] * 400).alpha_ == 0.01


def test_a_few_categories_are_not_held_out_whole():
    X = np.eye(3).repeat(100, 0)
    Y = X @ [0.0, 5, 10] + np.random.default_rng(0).normal(size=300)
    assert PretextRidge(ALPHAS).fit(X, Y).holdout_loss_ < 1.3


@pytest.mark.parametrize("shape", [(80, 12), (30, 70)], ids=["tall", "wide"])
@pytest.mark.parametrize("density", [1.0, 0.3])
@pytest.mark.parametrize("form", ["plain", "weighted", "pairs"])
def test_leave_one_out_is_ridgecv(shape, density, form):
    X, Y = noisy_linear(*shape, 4, density)
    ours, peer = PretextRidge(ALPHAS, selection="loo"), RidgeCV(ALPHAS, store_cv_results=True)
    weights = np.random.default_rng(2).uniform(0.5, 2, len(Y)) if form == "weighted" else None
    if form == "pairs":
        left, right = random_pairs(len(Y), 100)
        right[::2] = left[::2]
        ours.fit_pairs(X, Y, left, right)
        X, Y = X[left], Y[right]
    else:
        ours.fit(X, Y, sample_weight=weights)
    peer.fit(dense(X), Y, sample_weight=weights)
    total = len(Y) if weights is None else weights.sum()
    np.testing.assert_allclose(ours.losses_, peer.cv_results_.sum(axis=(0, 1)) / total, rtol=1e-6)
    assert ours.alpha_ == peer.alpha_
    assert distance(ours.coef_, peer.coef_) < 1e-6


def test_the_walk_stops_only_for_plain_overfitting_or_no_convergence():
    def scored(*losses):
        remaining = iter(losses)
        found = cross_validation.score_alpha_path(
            10.0 ** -np.arange(len(losses)), lambda *_: next(remaining)
        )
        return int(np.isfinite(found).sum())

    assert scored(10, 11, 12, 9, 8) == 5
    assert scored(10, 20, 9, 8, 7) == 5
    assert scored(10, 11, 13, 1, 1) == 3
    assert scored(10, np.nan, 1) == 1


def test_an_unscored_alpha_next_to_the_best_counts_as_not_converged():
    alphas = np.array([1.0, 10, 100])
    assert "1 and below" in cross_validation.convergence_problem(
        alphas, np.array([np.nan, 1, 2]), True
    )
    assert cross_validation.convergence_problem(alphas, np.array([np.nan, 2, 1]), True) is None


def test_a_winner_at_the_edge_warns():
    X, Y = noisy_linear(300, 40, 3)
    for alphas, edge in (([1e-4, 1e-2], "largest"), ([1e4, 1e6], "smallest")):
        with pytest.warns(AlphaAtEdgeWarning, match=edge):
            PretextRidge(alphas).fit(X, Y)
    with warnings.catch_warnings(action="error"):
        PretextRidge().fit(X, Y)
        PretextRidge(1.0).fit(X, Y)
