from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from pretextlab.neighbours.search import MISSING, nearest

FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@FORMS
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(n=st.integers(8, 1100), d=st.integers(3, 20), k=st.integers(1, 7))
def test_the_distances_are_the_smallest_that_scipy_finds(form, metric, n, d, k):
    X = np.random.default_rng(n).random((n, d), np.float32)
    truth = cdist(X, X, metric)
    np.fill_diagonal(truth, np.inf)
    found = nearest(form(X), k, metric)
    assert np.allclose(found.distances, np.sort(truth)[:, :k], atol=1e-3)
    assert np.allclose(found.distances, np.take_along_axis(truth, found.rows, 1), atol=1e-3)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_sparse_rows_with_both_common_and_rare_columns(metric):
    random = np.random.default_rng(0)
    X = random.random((300, 60)) * (random.random((300, 60)) < 1 / np.arange(1, 61))
    truth = cdist(X, X, metric)
    np.fill_diagonal(truth, np.inf)
    found = nearest(sparse.csr_array(X), 3, metric)
    assert np.allclose(found.distances, np.sort(truth)[:, :3], atol=1e-3)


@FORMS
def test_rows_that_share_nothing_are_not_neighbours_by_cosine(form):
    X = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]], np.float32)
    found = nearest(form(X), 5, "cosine")
    assert found.rows[:, 0].tolist() == [1, 0, MISSING, MISSING]
    assert (found.rows[:, 1:] == MISSING).all() and np.isinf(found.distances[:, 1:]).all()


@FORMS
def test_new_rows_find_their_neighbours_among_the_old(form):
    X, new = np.array([[0.0], [5.0], [9.0]]), np.array([[8.0], [1.0]])
    found = nearest(form(X), 4, "euclidean", form(new))
    assert found.rows.tolist() == [[2, 1, 0, MISSING], [0, 1, 2, MISSING]]
    assert np.allclose(found.distances[:, :3], [[1, 3, 8], [1, 4, 8]], atol=1e-4)


def test_rows_far_from_the_origin_keep_their_neighbours():
    X = np.random.default_rng(0).integers(0, 1000, (1500, 20)).astype(np.float32)
    assert np.array_equal(nearest(X, 1, "euclidean").rows, nearest(X + 1e7, 1, "euclidean").rows)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_approximate_search_finds_most_of_the_nearest_rows(metric):
    X = np.random.default_rng(0).normal(size=(5000, 8)).astype(np.float32)
    wanted, found = (nearest(X, 5, metric, exact=exact) for exact in (True, False))
    assert 0.95 < (found.rows == wanted.rows).mean() < 1
    assert (found.distances >= wanted.distances - 1e-4).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(n=st.integers(2, 700), k=st.integers(1, 7))
def test_sorting_finds_what_the_kernel_does_also_among_ties(metric, n, k):
    X, found = np.random.default_rng(n).integers(-2, 3, (n, 4)).astype(np.float32), []
    for is_compiled in (False, True):
        with patch("pretextlab.neighbours.search.is_worth_loading", return_value=is_compiled):
            found.append(vars(nearest(X, k, metric)))
    np.testing.assert_equal(*found)
