"""The linear heads near one label a class, and with very many classes."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge

from pretextlab.heads import least_squares
from pretextlab.heads.base import Examples
from pretextlab.heads.pcr import PcrHead
from pretextlab.heads.ridge import RidgeHead


def topics(labels, seed):
    centres = np.random.default_rng(0).normal(size=(20, 60))
    return centres[labels] + 1.3 * np.random.default_rng(seed).normal(size=(len(labels), 60))


@cache
def digits():
    return load_digits(return_X_y=True)


def digits_accuracy(head, count):
    """Over ten draws that give every digit a label before any has two."""
    rows, labels = digits()
    of_digit = [np.flatnonzero(labels == digit) for digit in range(10)]
    found = []
    for draw in range(10):
        chosen = [of_digit[at % 10][2 * draw + at // 10] for at in range(count)]
        scores = head.predict(head.fit(Examples(rows[chosen], labels[chosen], 10)), rows[500:])
        found.append((scores.argmax(axis=1) == labels[500:]).mean())
    return np.mean(found)


@pytest.mark.parametrize("count", [6, 10, 12, 15])
def test_near_one_label_a_class_the_tuned_heads_keep_up_with_the_best_fixed_penalty(count):
    best = max(digits_accuracy(RidgeHead(alpha=alpha), count) for alpha in np.logspace(0, 5, 6))
    assert digits_accuracy(RidgeHead(), count) > best - 0.03
    assert digits_accuracy(PcrHead(), count) > best - 0.05


def test_leaving_one_out_would_collapse_there(monkeypatch):
    mended = digits_accuracy(RidgeHead(), 12)
    monkeypatch.setattr(least_squares, "MAX_SHARE_ALONE", 1)
    assert digits_accuracy(RidgeHead(), 12) < mended - 0.05


@pytest.mark.slow
def test_a_thousand_classes_never_need_their_one_hot_matrix():
    rows, labels = np.random.default_rng(0).normal(size=(45_000, 4)), np.arange(45_000) % 1000
    tracemalloc.start()
    RidgeHead().fit(Examples(rows, labels, 1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 45_000 * 1000 * 8 / 2


@pytest.mark.parametrize("classes", [2, 5])
def test_a_large_problem_is_fitted_a_few_classes_at_a_time(classes, monkeypatch):
    monkeypatch.setattr(least_squares, "MAX_EXACT", 10)
    monkeypatch.setattr(least_squares, "MAX_OUTPUTS_AT_ONCE", 2)
    labels, head = np.arange(200) % classes, RidgeHead(alpha=30)
    rows = topics(labels, 1)
    found = head.predict(head.fit(Examples(sparse.csr_array(rows), labels, classes)), rows)
    expected = Ridge(30).fit(rows, np.eye(classes)[labels]).predict(rows)
    np.testing.assert_allclose(found, expected, atol=1e-2)


@pytest.mark.parametrize("noise", [0, 3])
def test_confidence_follows_accuracy(noise):
    labels, head = np.arange(2400) % 4, RidgeHead()
    rows = topics(labels, 1) + noise * 2 * np.random.default_rng(2).normal(size=(2400, 60))
    state = head.fit(Examples(rows[:400], labels[:400], 4))
    chances = head.probabilities(state, head.predict(state, rows[400:]))
    accuracy = (chances.argmax(axis=1) == labels[400:]).mean()
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
