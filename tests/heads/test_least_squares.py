import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline

from pretextlab.heads import least_squares as probes
from pretextlab.heads.dual_ridge import DualRidge
from pretextlab.heads.matrices import one_hot_rows


def problem(seed, rows, columns, outputs=2):
    random = np.random.default_rng(seed)
    x = random.normal(3, 1, (rows + 5, columns)) * (random.random((rows + 5, columns)) < 0.7)
    y = x @ random.normal(size=(columns, outputs)) + random.normal(size=(rows + 5, outputs))
    return x[:rows], y[:rows], x[rows:]


@given(st.integers(0, 99), st.integers(5, 40), st.integers(2, 40), st.booleans())
def test_the_ridge_probe_is_scikit_learns_ridgecv(seed, rows, columns, is_sparse):
    x, y, new = problem(seed, rows, columns)
    reference = RidgeCV(alphas=probes.RELATIVE_ALPHAS * x.var(axis=0).sum()).fit(x, y)
    form = sparse.csr_array if is_sparse else np.array
    found = probes.ridge_probe(form(x), y).predict(form(new))
    np.testing.assert_allclose(found, reference.predict(new), atol=1e-6)


@given(st.integers(0, 99), st.sampled_from([1e-6, 1e6]))
def test_the_units_of_the_features_do_not_matter(seed, scale):
    x, y, new = problem(seed, 20, 8)
    scaled = probes.ridge_probe(x * scale, y).predict(new * scale)
    np.testing.assert_allclose(scaled, probes.ridge_probe(x, y).predict(new), atol=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [(30, 8), (12, 40)])
def test_pcr_of_a_fixed_rank_is_pca_and_then_least_squares(rows, columns):
    x, y, new = problem(0, rows, columns)
    reference = make_pipeline(PCA(3, svd_solver="full"), LinearRegression()).fit(x, y)
    np.testing.assert_allclose(probes.pcr_probe(x, y, 3).predict(new), reference.predict(new))


def test_pcr_chooses_a_rank_that_holds_the_signal_and_little_noise():
    random = np.random.default_rng(0)
    signal = random.normal(size=(1060, 2))
    x = signal @ random.normal(size=(2, 50)) + 0.1 * random.normal(size=(1060, 50))
    y = signal[:60, 1:] + 0.5 * random.normal(size=(60, 1))

    def risk(rank):
        return np.mean((probes.pcr_probe(x[:60], y, rank).predict(x[60:]) - signal[60:, 1:]) ** 2)

    assert risk(None) < min(risk(1), risk(50)) / 3


@pytest.mark.parametrize("probe", [probes.ridge_probe, probes.pcr_probe])
def test_constant_features_predict_the_mean(probe):
    found = probe(np.ones((4, 3)), np.arange(4.0)[:, None]).predict(np.zeros((1, 3)))
    assert found.tolist() == [[1.5]]


def test_a_large_problem_is_ridge_at_one_of_the_same_alphas(monkeypatch):
    monkeypatch.setattr(probes, "MAX_EXACT", 10)
    x, y, new = problem(0, 200, 30)
    found = probes.ridge_probe(sparse.csr_array(x), y).predict(new)
    alphas = probes.RELATIVE_ALPHAS * x.var(axis=0).sum()
    assert min(abs(Ridge(alpha).fit(x, y).predict(new) - found).max() for alpha in alphas) < 1e-2


@given(st.integers(0, 99), st.integers(3, 20), st.sampled_from([0.01, 1.0]))
def test_dual_ridge_leaves_a_row_out_as_a_fit_without_it_does(seed, rows, alpha):
    x, y, _ = problem(seed, rows, 12)
    weights = np.random.default_rng(seed).random(rows) + 0.2
    found = DualRidge(x @ x.T, y, alpha, weights).held_out(np.array([0]))
    expected = Ridge(alpha).fit(x[1:], y[1:], weights[1:]).predict(x[:1])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_tiny_penalty_on_repeated_rows_still_fits():
    x, y, _ = problem(0, 6, 12)
    found = probes.ridge_probe(np.tile(x, (2, 1)), np.tile(y, (2, 1)), 1e-14)
    np.testing.assert_allclose(found.predict(x), y, atol=1e-5)


@pytest.mark.parametrize("noise", [0.3, 1.5])
def test_some_of_many_classes_choose_a_penalty_as_good_as_all_do(noise, monkeypatch):
    random, codes = np.random.default_rng(0), np.arange(2400) % 120
    x = random.normal(size=(120, 200))[codes] + 3 * noise * random.normal(size=(2400, 200))

    def error():
        found = probes.ridge_probe(x[:1200], one_hot_rows(codes[:1200])).predict(x[1200:])
        return np.square(found - np.eye(120)[codes[1200:]]).mean()

    of_all = error()
    monkeypatch.setattr(probes, "TUNING_CLASSES", 50)
    assert error() < 1.02 * of_all
