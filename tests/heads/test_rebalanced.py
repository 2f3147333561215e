import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from pretextlab.heads.base import Examples
from pretextlab.parts.registry import resolve


def test_it_divides_the_probabilities_by_the_shares_of_the_labels():
    random = np.random.default_rng(0)
    labels = random.choice([0, 1, 3], 500, p=[0.8, 0.15, 0.05])
    features = random.normal(size=(500, 2)) + labels[:, None] / 2
    head = resolve("head", {"kind": "rebalanced", "of": {"kind": "logistic"}})
    scores = head.predict(head.fit(Examples(features, labels, 4)), features)
    expected = LogisticRegression().fit(features, labels).predict_proba(features)
    expected /= np.unique_counts(labels).counts
    assert not scores[:, 2].any()
    assert scores[:, [0, 1, 3]] == pytest.approx(expected / expected.sum(1)[:, None], abs=0.02)


def test_with_no_label_all_classes_are_alike():
    head = resolve("head", {"kind": "rebalanced", "of": {"kind": "forest"}})
    state = head.fit(Examples(np.zeros((0, 2)), np.zeros(0, int), 4))
    assert head.predict(state, np.ones((1, 2))) == pytest.approx(0.25)
