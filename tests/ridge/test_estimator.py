import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ridge_cases import distance, ignore_edges, noisy_linear
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pretextlab.errors import InputError
from pretextlab.ridge.estimator import PretextRidge

pytestmark = ignore_edges


def test_scikit_learns_estimator_checks():
    results = check_estimator(PretextRidge(), on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_in_a_pipeline_with_groups():
    X, Y = noisy_linear(100, 6, 3)
    groups = np.arange(100) // 4
    pipeline = make_pipeline(StandardScaler(), PretextRidge())
    psi = pipeline.fit_transform(X, Y, pretextridge__groups=groups)
    scaled = StandardScaler().fit_transform(X)
    np.testing.assert_allclose(psi, PretextRidge().fit(scaled, Y, groups).transform(scaled))
    assert list(pipeline.get_feature_names_out()) == [f"pretextridge{at}" for at in range(3)]


def test_fits_from_several_threads_agree_to_the_bit():
    X, Y = noisy_linear(300, 200, 40, density=0.05)
    with ThreadPoolExecutor(4) as pool:
        first, *rest = pool.map(lambda _: PretextRidge(solver="iterative").fit(X, Y), range(4))
    for other in rest:
        np.testing.assert_array_equal(other.coef_, first.coef_)


def test_unsorted_and_repeated_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2, 3, 4, 5], [1, 0, 1, 0, 1], [0, 3, 4, 5]), shape=(3, 2))
    Y = np.array([[1.0], [2], [4]])
    found = PretextRidge([1], solver="iterative").fit(X, Y).coef_
    assert X.nnz == 5
    assert distance(found, PretextRidge([1]).fit(X.toarray(), Y).coef_) < 1e-4


def test_the_choice_of_solver_is_logged(caplog):
    with caplog.at_level(logging.INFO, "pretextlab"):
        PretextRidge().fit(*noisy_linear(10, 30, 2))
    assert "10 rows, 30 features" in caplog.text
    assert "solver 'dual'" in caplog.text


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_that_are_not_finite_are_located(store, value, name):
    X, Y = noisy_linear(9, 4, 4)
    bad = X.copy()
    bad[7, 2] = value
    with pytest.raises(InputError, match=f"X1 contains {name} at row 7, column 2"):
        PretextRidge().fit(store(bad), Y)
    with pytest.raises(InputError, match=f"X2 contains {name} at row 7, column 2"):
        PretextRidge().fit(X, store(bad))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda X, Y: PretextRidge([]).fit(X, Y), "alphas is"),
        (lambda X, Y: PretextRidge([1, 0]).fit(X, Y), "above zero"),
        (lambda X, Y: PretextRidge(solver="cg").fit(X, Y), "Choose from 'auto'"),
        (lambda X, Y: PretextRidge(selection="cv").fit(X, Y), "'holdout', 'loo'"),
        (lambda X, Y: PretextRidge().fit(X, Y[1:]), "X1 has 9 rows and X2 has 8"),
        (lambda X, Y: PretextRidge().fit(X, Y, groups=[1, 2]), "groups has shape"),
        (lambda X, Y: PretextRidge().fit(X, Y, groups=[1] * 9), "1 group"),
        (lambda X, Y: PretextRidge().fit(X, Y, sample_weight=[-1] * 9), "negative"),
        (lambda X, Y: PretextRidge().fit_pairs(X, Y, [0, 9], [1, 2]), "left holds row numbers"),
        (lambda X, Y: PretextRidge().fit_pairs(X, Y, [0, 1], [2]), "right has 1"),
        (lambda X, Y: PretextRidge().fit(X * 1e200, Y), "X1 contains .* too large"),
    ],
)
def test_bad_arguments(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(*noisy_linear(9, 4, 2))
