import tracemalloc

import dask.array as da
import numpy as np
import pytest
from distributed import Client
from sklearn.linear_model import Ridge

from pretextlab.errors import InputError
from pretextlab.execution.local_cluster import local_cluster
from pretextlab.ridge import problem
from pretextlab.ridge.estimator import PretextRidge
from pretextlab.ridge.solvers import auto, blocked_dual
from pretextlab.ridge.solvers.blocked_dual import fit_blocked_dual
from pretextlab.ridge.solvers.direct import fit_direct

ALPHAS = np.array([0.1, 100.0, 1e5])


def rows(n, d, k, dtype=float):
    random = np.random.default_rng(0)
    causes = random.normal(size=(n, 3))
    X = 50 + causes @ random.normal(size=(3, d)) + random.normal(size=(n, d))
    Y = 7 + causes @ random.normal(size=(3, k)) + random.normal(size=(n, k))
    return X.astype(dtype), Y.astype(dtype)


@pytest.mark.parametrize("width", [25, 90])
def test_it_equals_scikit_learn_and_scores_as_the_plain_dual_does(width, monkeypatch):
    monkeypatch.setattr(blocked_dual, "BLOCK", 7)
    X, Y = rows(40, width, 20)
    weights, ones = np.random.default_rng(1).uniform(0.2, 3, 40), np.ones(40)
    given = problem.Problem(X, Y, weights, np.arange(40), ones, 0.1 * ones)
    masks = [np.arange(40) % 4 == fold for fold in (0, 1)]
    fit, plain = (
        fit_blocked_dual(given, ALPHAS, masks, 0),
        fit_direct(given, ALPHAS, masks, 0, True, None),
    )
    reference = Ridge(fit.alpha).fit(X, Y, weights)
    np.testing.assert_allclose(fit.coef, reference.coef_, atol=1e-9)
    np.testing.assert_allclose(fit.intercept, reference.intercept_, atol=1e-7)
    np.testing.assert_allclose(fit.losses, plain.losses, rtol=1e-7)
    assert fit.holdout_loss == pytest.approx(plain.holdout_loss)


def test_it_stays_within_the_memory_that_the_choice_counts_on(monkeypatch):
    """Yearbook's problem and the block, each side at a 64th."""
    for module in (auto, blocked_dual):
        monkeypatch.setattr(module, "BLOCK", 32)
    n, d, k = 592, 576, 192
    X, Y = rows(n, d, k, np.float32)
    given = problem.Problem(X, Y, np.ones(n), np.arange(n), np.ones(n), np.zeros(n))
    tracemalloc.start()
    fit_blocked_dual(given, ALPHAS, [np.arange(n) % 5 == 0], 0)
    peak = tracemalloc.get_traced_memory()[1] + X.nbytes + Y.nbytes
    tracemalloc.stop()
    assert 0.8 < peak / auto.bytes_needed("blocked_dual", auto.Shape(n, d, k, n * d)) <= 1


def test_a_singular_problem_is_refused_with_the_remedy():
    X, Y = rows(40, 5, 2)
    given = problem.Problem(X, Y, np.ones(40), np.arange(40), np.ones(40), np.zeros(40))
    with pytest.raises(InputError, match="Use larger alphas"):
        fit_blocked_dual(given, np.array([1e-14]), [], 0)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "solver"), [(60, 800, "blocked_dual"), (400, 20, "sums")])
def test_partitions_fit_with_more_threads_than_memory_serves(n, d, solver, monkeypatch):
    X, Y = rows(n, d, 4)
    room = auto.bytes_needed(solver, auto.Shape(n, d, 4, n * d)) / 0.69
    crowded = auto.Memory(room, room, 64)
    monkeypatch.setattr("pretextlab.ridge.distributed.cluster.Memory", lambda *_: crowded)
    with local_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        parts = (da.from_array(each, chunks=(n // 5, -1)) for each in (X, Y))
        ridge = PretextRidge([1e-2, 30, 1e7], client=client).fit(*parts)
    assert ridge.solver_ == solver
    np.testing.assert_allclose(ridge.coef_, Ridge(ridge.alpha_).fit(X, Y).coef_, atol=1e-8)
