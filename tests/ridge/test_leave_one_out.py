import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge

from pretextlab.ridge.leave_one_out import leave_one_out, pcr_filters, ridge_filters


def decomposed(X, weights):
    centred = np.sqrt(weights)[:, None] * (X - np.average(X, axis=0, weights=weights))
    basis, singular, _ = np.linalg.svd(centred, full_matrices=False)
    rank = min(len(X) - 1, X.shape[1])
    return basis[:, :rank], singular[:rank] ** 2


def refitted(model, X, Y, weights):
    others = (np.arange(len(X)) != row for row in range(len(X)))
    fits = (model.fit(X[kept], Y[kept], sample_weight=weights[kept]) for kept in others)
    return Y - np.vstack([fit.predict(X[[row]]) for row, fit in enumerate(fits)])


@given(width=st.sampled_from([3, 20]), alpha=st.floats(1e-3, 1e3), seed=st.integers(0, 99))
def test_ridge_residuals_are_those_of_fitting_again_without_each_row(width, alpha, seed):
    random = np.random.default_rng(seed)
    X, Y = random.normal(size=(8, width)), random.normal(size=(8, 2))
    weights = random.uniform(0.5, 3, 8)
    basis, values = decomposed(X, weights)
    roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()
    targets, filters = roots * (Y - shares @ Y), ridge_filters(values, [alpha])
    [found] = leave_one_out(basis, targets, filters, shares=shares, complete=width > 8)
    wanted = refitted(Ridge(alpha), X, Y, weights)
    np.testing.assert_allclose(found.left_out / roots, wanted, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("rank", [1, 4])
def test_pcr_in_chunks_of_rows_matches_least_squares_on_the_components(rank):
    random = np.random.default_rng(0)
    X, Y, ones = random.normal(size=(12, 5)), random.normal(size=(12, 2)), np.ones(12)
    (basis, _), targets = decomposed(X, ones), Y - Y.mean(axis=0)
    found = [
        each.left_out
        for rows in (slice(0, 5), slice(5, 12))
        for each in leave_one_out(
            basis[rows],
            targets[rows],
            pcr_filters(5, [rank]),
            shares=ones[rows] / 12,
            projections=basis.T @ targets,
        )
    ]
    wanted = refitted(LinearRegression(), PCA(rank).fit_transform(X), Y, ones)
    np.testing.assert_allclose(np.vstack(found), wanted)
