import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from pretextlab import conditional_dependence
from pretextlab.studies.moments import prefix_moments
from pretextlab.studies.two_views import TwoViewModel


@given(k=st.integers(2, 5), latents=st.integers(0, 4), seed=st.integers(0, 999))
def test_under_ci_the_true_psi_loses_nothing_unless_x2_misses_a_direction(k, latents, seed):
    rng = np.random.default_rng(seed)
    model = TwoViewModel.jointly_gaussian(k, latents, 30, 12, rng)
    assert model.approximation_error(0) < 1e-18
    assert TwoViewModel.gaussian_mixture(k, 30, 12, 10, rng).approximation_error(0) < 1e-18
    assert model.beta(0) > 0
    blind = model.blind_to_first_label()
    assert blind.approximation_error(0) > 0.1
    assert blind.beta(0) == 0


@given(leak=st.floats(0.01, 1), seed=st.integers(0, 999))
def test_approximation_error_is_within_eps_ci_over_beta(leak, seed):
    model = TwoViewModel.jointly_gaussian(2, 3, 30, 12, np.random.default_rng(seed))
    assert 0 < model.approximation_error(leak) <= model.eps_ci_squared(leak) / model.beta(leak) ** 2


@pytest.mark.parametrize(("mixture", "d2"), [(True, 5), (False, 5), (False, 9)])
def test_population_quantities_are_the_limits_of_a_large_sample(mixture, d2):
    rng = np.random.default_rng(0)
    if mixture:
        model = TwoViewModel.gaussian_mixture(3, 7, d2, 2, rng)
    else:
        model = TwoViewModel.jointly_gaussian(2, 1, 7, d2, rng)
    X1, X2, ybar = model.draw(100_000, 0.4, rng)
    Y = ybar[:, : model.k]
    assert pytest.approx(model.true_psi(0.4), abs=0.01) == LinearRegression().fit(X1, X2).coef_.T
    labels = {"y": Y.argmax(axis=1)} if mixture else {"y": Y, "latent": ybar[:, 2:]}
    found = conditional_dependence(X1, X2, **labels, permutations=1)
    assert found.eps_ci_squared == pytest.approx(model.eps_ci_squared(0.4), rel=0.02)
    assert found.beta == pytest.approx(model.beta(0.4), rel=0.05)

    best, rough = (LinearRegression().fit(X1[:n], Y[:n]) for n in (len(Y), 30))
    excess = ((rough.predict(X1) - best.predict(X1)) ** 2).sum(axis=1).mean()
    exact = model.population.excess_risk(rough.coef_.T, rough.intercept_)
    assert exact == pytest.approx(excess, rel=0.05)
    if mixture:
        posterior = model.posterior(X1)
        assert np.abs(posterior.T @ (Y - posterior) / len(Y)).max() < 0.003


def test_probes_from_moments_are_scikit_learns_pcr():
    rng = np.random.default_rng(0)
    X, Y, psi = rng.normal(3, 1, (90, 8)), rng.normal(size=(90, 2)), rng.normal(size=(8, 5))
    moments = prefix_moments(X, Y, [90, 30, 60])[60]
    for rank, slopes in zip([2, 5], moments.probes(psi, [2, 5]), strict=True):
        scores = PCA(rank).fit(X[:60] @ psi).transform(X @ psi)
        expected = LinearRegression().fit(scores[:60], Y[:60]).predict(scores)
        assert X @ slopes + moments.intercept(slopes) == pytest.approx(expected)
