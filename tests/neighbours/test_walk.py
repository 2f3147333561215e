import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pretextlab.neighbours.graph import neighbour_graph
from pretextlab.neighbours.walk import Walk


def awkward_graph():
    """Rows 0 to 2 are equal, row 3 is empty, and rows 4 to 7 share no column with the rest."""
    X = np.random.default_rng(0).random((14, 6), np.float32)
    X[:3], X[3] = X[0], 0
    X[4:8, :3] = X[:4, 3:] = X[8:, 3:] = 0
    return neighbour_graph(X, 2, "cosine", seed=0)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(steps=st.integers(0, 6), stop=st.floats(0, 0.9))
def test_drawn_partners_come_as_often_as_expected(steps, stop):
    walk = Walk(awkward_graph(), steps, stop)
    left = np.repeat(np.arange(14), 4000)
    right = walk.draw(left, np.random.default_rng(0))
    shares = np.bincount(14 * left + right, minlength=196).reshape(14, 14) / 4000
    assert np.allclose(shares, walk.expected(np.eye(14)), atol=0.035)


def test_the_expected_partner_is_a_sum_of_powers_of_the_transitions():
    X = np.random.default_rng(0).normal(size=(40, 3))
    graph = neighbour_graph(X, 4, "euclidean", seed=0)
    P = graph.transitions()[graph.nodes][:, graph.nodes].toarray()
    chances = 0.2 * np.eye(40) + 0.8 * 0.2 * P + 0.8**2 * P @ P
    assert np.allclose(Walk(graph, 2, 0.2).expected(X), chances @ X, atol=1e-5)


def test_a_walk_stays_in_its_piece_of_the_graph():
    chances = Walk(awkward_graph(), 20).expected(np.eye(14))
    assert np.allclose(chances[3, 3], 1)
    assert np.allclose(chances[4:8, 4:8].sum(axis=1), 1)
    assert np.allclose(chances[:3, 8:].sum(axis=1), chances[0, 8:].sum()) and chances[0, 8:].any()
