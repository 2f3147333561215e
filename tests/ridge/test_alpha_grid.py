from pretextlab.ridge.alpha_grid import alpha_at_edge


def test_only_the_ends_of_a_grid_of_several_are_warned_of():
    assert "smallest" in alpha_at_edge(0.1, [1, 0.1, 10])
    assert "largest" in alpha_at_edge(10, [1, 10, 0.1])
    assert "widen learner.alphas" in alpha_at_edge(10, [1, 10], "learner.alphas")
    assert alpha_at_edge(1, [1, 0.1, 10]) is None
    assert alpha_at_edge(1, [1, 1]) is None
