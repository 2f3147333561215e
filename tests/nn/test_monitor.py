import numpy as np
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from pretextlab.nn.monitor import Monitor, effective_rank, neighbour_score

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(60, 8))


def test_the_effective_rank_counts_equal_singular_values():
    basis = np.linalg.qr(FEATURES)[0]
    assert effective_rank(basis * [3, 3, 3, 0, 0, 0, 0, 0]) == pytest.approx(3)
    assert effective_rank(basis[:, :3] * [2, 1, 1]) == pytest.approx(2**1.5)


def test_a_share_too_small_for_float32_counts_as_none():
    assert effective_rank(np.diag([1e10, 1e-40]).astype(np.float32)) == 1


def test_neighbour_scores_are_scikit_learns_leave_one_out():
    centred, numbers = FEATURES - FEATURES.mean(axis=0), FEATURES[:, 0]
    classes = (numbers > 0).astype(int)
    voted = KNeighborsClassifier(metric="cosine").fit(centred, classes).predict(None)
    averaged = KNeighborsRegressor(metric="cosine").fit(centred, numbers).predict(None)
    assert neighbour_score(FEATURES, classes) == {"neighbour_accuracy": (voted == classes).mean()}
    error = np.abs(averaged - numbers).mean()
    assert neighbour_score(FEATURES, numbers) == {"neighbour_mae": pytest.approx(error)}


@pytest.mark.parametrize(("spread", "collapsed"), [(1, 0), (1e-3, 1), (0, 1)])
def test_collapse_is_warned_of_once(spread, collapsed, caplog):
    monitor = Monitor(1 + spread * FEATURES)
    for _ in range(2):
        assert monitor.measure(torch.nn.Identity(), torch.device("cpu"))["collapsed"] == collapsed
    assert caplog.text.count("have collapsed") == collapsed


def test_tags_are_scored_by_the_vote_of_the_neighbours():
    features = np.repeat(np.eye(2), 6, axis=0)
    tags = np.repeat([[True, False], [False, True]], 6, axis=0)
    tags[0, 1] = True
    assert neighbour_score(features, tags) == {"neighbour_micro_f1": pytest.approx(24 / 25)}
