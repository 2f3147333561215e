"""Every in-memory solver against an independent float64 reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ridge_cases import IN_MEMORY, dense, distance, ignore_edges, noisy_linear, reference
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers import iterative

pytestmark = ignore_edges
every_solver = pytest.mark.parametrize("solver", IN_MEMORY)
seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from([(60, 8), (25, 24), (12, 40)])


def assert_exact(X, Y, alpha, weights=None, **options):
    ridge = PretextRidge([alpha], **options).fit(X, Y, sample_weight=weights)
    coef, intercept = reference(X, Y, alpha, weights)
    assert distance(ridge.coef_, coef) < 1e-4
    wanted = dense(X) @ coef.T + intercept
    assert distance(ridge.transform(X) - wanted.mean(0), wanted - wanted.mean(0)) < 1e-3


@every_solver
@pytest.mark.parametrize("shape", [(200, 30), (30, 90)], ids=["tall", "wide"])
@pytest.mark.parametrize("density", [1.0, 0.2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_weighted_fit_is_exact(solver, shape, density, dtype):
    X, Y = noisy_linear(*shape, 35, density)
    weights = np.random.default_rng(1).uniform(0, 3, len(Y)).round(1)
    assert_exact(X.astype(dtype), Y.astype(dtype), 0.7, weights, solver=solver)


@every_solver
@given(seed=seeds, shape=shapes, offset=st.sampled_from([1e2, 1e5, 1e8]), as_csr=st.booleans())
def test_columns_far_from_zero(solver, seed, shape, offset, as_csr):
    X, Y = noisy_linear(*shape, 3, seed=seed)
    X[:, ::2] += offset
    assert_exact(sparse.csr_array(X) if as_csr else X, Y + offset, 0.1, solver=solver)


@pytest.mark.parametrize("solver", ["auto", "primal", "dual"])
@given(seed=seeds, shape=shapes, alpha=st.sampled_from([1e-6, 1e-2, 1e2]))
def test_columns_of_very_different_scales(solver, seed, shape, alpha):
    X, Y = noisy_linear(*shape, 3, seed=seed)
    assert_exact(X * np.geomspace(1e-4, 1e4, shape[1]), Y, alpha, solver=solver)


@pytest.mark.parametrize("solver", ["iterative", "sums"])
@given(seed=seeds, alpha=st.sampled_from([1e-4, 1e-2, 1e2]))
def test_tall_columns_of_very_different_scales(solver, seed, alpha):
    X, Y = noisy_linear(80, 9, 3, seed=seed)
    assert_exact(X * np.geomspace(1e-5, 1e5, 9), Y, alpha, solver=solver)


@every_solver
@given(seed=seeds, shape=shapes, alpha=st.sampled_from([1e-7, 1e-4, 1.0]))
def test_rank_deficient_data_at_tiny_alphas(solver, seed, shape, alpha):
    random, (n, d) = np.random.default_rng(seed), shape
    X = random.integers(-2, 3, (n, 4)) @ random.integers(-2, 3, (4, d)) * 1.0
    X[:, 0], X[:, 1] = 0, 7
    assert_exact(X, random.normal(size=(n, 3)), alpha, solver=solver)


@pytest.mark.parametrize("solver", ["auto", "dual", "sums"])
def test_a_vanishing_alpha_gives_the_least_norm_solution(solver):
    random = np.random.default_rng(0)
    X = random.integers(-3, 4, (50, 4)) * 1.0
    X = np.column_stack([X, X[:, 0] + 8 * X[:, 1], X[:, 2] / 16])
    Y = random.normal(size=(50, 2))
    wanted = np.linalg.pinv(X - X.mean(0), rcond=1e-10) @ Y
    assert distance(PretextRidge([1e-16], solver=solver).fit(X, Y).coef_.T, wanted) < 1e-8


@every_solver
def test_constant_inputs_predict_the_mean(solver):
    Y = np.random.default_rng(0).normal(size=(20, 2))
    for X in (np.zeros((20, 3)), np.full((20, 3), 2.5)):
        ridge = PretextRidge(solver=solver).fit(X, Y)
        np.testing.assert_allclose(ridge.transform(X), np.tile(Y.mean(0), (20, 1)), atol=1e-9)


def test_a_small_target_is_as_accurate_as_a_large_one():
    X, Y = noisy_linear(100, 60, 3, density=0.2)
    Y *= [1e-12, 1, 1e12]
    found = PretextRidge([0.1], solver="iterative").fit(X, Y).coef_
    assert max(map(distance, found, reference(X, Y, 0.1)[0])) < 1e-4


def test_running_out_of_steps_warns_or_changes_solver(monkeypatch):
    X, Y = noisy_linear(800, 900, 2, density=0.01)
    assert PretextRidge([1.0]).fit(X, Y).solver_ == "iterative"
    monkeypatch.setattr(iterative, "MAX_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="alpha 1 did not converge"):
        PretextRidge([1.0], solver="iterative").fit(X, Y)
    rescued = PretextRidge([1.0]).fit(X, Y)
    assert rescued.solver_ == "dual"
    assert distance(rescued.coef_, reference(X, Y, 1.0)[0]) < 1e-8


def test_sums_warn_when_float64_cannot_decide_the_answer():
    X, Y = noisy_linear(100, 3, 1)
    X[:, 2] = X[:, 0] + 1e-6 * X[:, 2]
    with pytest.warns(ConvergenceWarning):
        PretextRidge([1e-14], solver="sums").fit(X, Y)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_dense_solves_in_torch(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    X, Y = noisy_linear(60, 20, 18)
    X[:, 1] = X[:, 0]
    for solver in ("primal", "dual", "sums"):
        for selection in ("holdout", "loo"):
            ridge = PretextRidge(solver=solver, selection=selection)
            wanted = ridge.fit(X, Y).losses_
            np.testing.assert_allclose(ridge.set_params(device=device).fit(X, Y).losses_, wanted)
        assert_exact(X, Y, 1e-8, solver=solver, device=device)
    with pytest.raises(ValueError, match="device 'abacus'"):
        PretextRidge(device="abacus").fit(X, Y)
