import numpy as np
import pytest
from scipy import sparse
from sklearn.cross_decomposition import CCA

from pretextlab.encoders.pretext.learners.ace import fit_ace
from pretextlab.errors import InputError


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_linear_ace_is_cca(form):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(1000, 3)) * [1, 0.5, 0.25]
    X1, X2 = (shared @ rng.normal(size=(3, d)) + rng.normal(size=(1000, d)) + 4 for d in (30, 25))
    fit = fit_ace(form(X1), X2, features="linear", rank=3, shrinkage=0)
    U, V = CCA(3, tol=1e-14, max_iter=5000).fit_transform(X1, X2)
    correlations = np.diag(np.corrcoef(U.T, V.T)[:3, 3:])
    assert fit.converged
    assert fit.correlations == pytest.approx(correlations, abs=1e-6)
    psi = fit.psi.transform(form(X1))
    expected = U / U.std(axis=0) * correlations * np.sign((U * psi).sum(axis=0))
    assert psi == pytest.approx(expected, abs=1e-4)


def test_rbf_ace_finds_the_hermite_functions_of_a_gaussian_pair():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 1))
    fit = fit_ace(x, 0.8 * x + 0.6 * rng.normal(size=x.shape), rank=2, directions=60)
    assert fit.correlations == pytest.approx([0.8, 0.8**2], abs=0.03)
    psi = fit.psi.transform(x)
    assert abs(np.corrcoef(psi[:, 1], x[:, 0] ** 2)[0, 1]) > 0.95


def test_counts_stand_for_repeated_pairs():
    rng = np.random.default_rng(0)
    X1, X2 = rng.normal(size=(50, 4)), rng.normal(size=(50, 3))
    left, right = np.tile(np.arange(50), 3), np.hstack([rng.permutation(50) for _ in range(3)])
    counts = sparse.csr_array((np.ones(150), (left, right)))
    expected = fit_ace(X1[left], X2[right], features="linear").correlations
    assert fit_ace(X1, X2, counts, features="linear").correlations == pytest.approx(expected)


@pytest.mark.parametrize("features", ["linear", "rbf"])
def test_a_constant_view_is_refused(features):
    with pytest.raises(InputError, match="X2 is constant"):
        fit_ace(np.eye(9), np.ones((9, 2)), features=features)
