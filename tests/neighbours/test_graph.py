from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from pretextlab.execution import local
from pretextlab.neighbours.graph import neighbour_graph

FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def between_rows(graph):
    return graph.weights[graph.nodes][:, graph.nodes].toarray()


@FORMS
def test_the_edges_are_those_of_scikit_learn(form):
    X = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
    chosen = kneighbors_graph(X, 5).toarray()
    graph = neighbour_graph(form(X), 5, "euclidean", seed=0)
    assert np.array_equal(between_rows(graph), chosen + chosen.T)


@FORMS
def test_many_copies_of_a_row_still_reach_other_rows(form):
    X = np.random.default_rng(0).random((60, 4), np.float32)
    X[:30] = X[0]
    graph = neighbour_graph(form(X), 3, "cosine", seed=0)
    assert graph.weights.shape == (31, 31)
    assert (np.count_nonzero(between_rows(graph)[:30, 30:], axis=1) >= 3).all()


@FORMS
@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_every_node_has_a_next_step_in_a_tiny_set_with_an_empty_row(form, n):
    X = np.random.default_rng(0).random((n, 4), np.float32)
    X[0] = 0
    graph = neighbour_graph(form(X), 15, "cosine", seed=0)
    assert graph.isolated()[0]
    assert np.allclose(graph.transitions().sum(axis=1), 1)


def test_partitions_keep_edges_within_classes_although_the_rows_are_sorted():
    X, y = make_blobs(900, 5, centers=3, shuffle=False, random_state=0)
    graph = neighbour_graph(X, 5, "euclidean", seed=0, partition_rows=100)
    left, right = np.nonzero(between_rows(graph))
    assert np.array_equal(y[left], y[right]) and not graph.isolated().any()
    assert np.array_equal(graph.nodes[left] // 100, graph.nodes[right] // 100)


@FORMS
def test_the_graph_depends_on_the_seed_and_not_on_the_threads(form, monkeypatch):
    X = form(np.random.default_rng(0).integers(0, 2, (2500, 16)).astype(np.float32))  # many ties

    def edges(seed, count):
        with ThreadPoolExecutor(count) as pool:
            monkeypatch.setattr(local, "_shared_threads", lambda _: pool)
            return between_rows(neighbour_graph(X, 5, "cosine", seed))

    assert np.array_equal(edges(0, 1), edges(0, 3))
    assert not np.array_equal(edges(0, 1), edges(1, 1))
