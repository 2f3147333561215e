"""The blend and the thresholds of tags, on probabilities whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import f1_score, precision_recall_curve

from pretextlab.model.tags import MOST_EXCESS, best_thresholds, fit_tag_blend


def drawn(count, seed, spread=3.0):
    """True probabilities (count, 3) of a common, a rarer and a rare tag, and tags drawn by them."""
    random = np.random.default_rng(seed)
    chances = expit(spread * random.normal(size=(count, 3)) + [0, -3, -6])
    return chances, random.random(chances.shape) < chances


def test_the_blend_finds_the_informed_method_and_calibrates_it():
    chances, tags = drawn(3000, 0)
    timid, noise = expit(logit(chances) / 2 + 1), drawn(3000, 1, 1.0)[0]
    blend = fit_tag_blend(np.stack([timid, noise]), tags, np.ones(2))
    assert blend.weights[0] == pytest.approx(2, abs=0.15) and blend.shares[0] > 0.9
    assert np.abs(blend(np.stack([timid, noise])) - chances).mean() < 0.02


def test_without_a_held_out_label_the_prior_stands():
    blend = fit_tag_blend(np.zeros((2, 0, 3)), np.zeros((0, 3), bool), np.array([3.0, 1.0]))
    np.testing.assert_allclose(blend.weights, [0.75, 0.25])


def test_each_threshold_is_near_the_best_for_its_tag():
    chances, tags = drawn(40_000, 0)
    found = f1_score(tags, best_thresholds(chances)(chances), average=None)
    for tag, own in enumerate(found):
        precision, recall, _ = precision_recall_curve(tags[:, tag], chances[:, tag])
        assert own > np.max(2 * precision * recall / (precision + recall + 1e-12)) - 0.01
    assert found[2] > f1_score(tags[:, 2], chances[:, 2] >= 0.5) + 0.02


@given(st.integers(0, 99), st.integers(1, 300), st.sampled_from([0, 0.1, 3]))
def test_no_tag_goes_to_far_more_rows_than_have_it(seed, count, spread):
    chances = drawn(count, seed, spread)[0]
    given_tags = best_thresholds(chances)(chances)
    assert given_tags[chances > 0.5].all()
    most = np.maximum(MOST_EXCESS * chances.sum(axis=0) + 0.5, (chances > 0.5).sum(axis=0))
    assert (given_tags.sum(axis=0) <= most).all()


def test_confidence_is_the_chance_that_all_of_a_rows_tags_are_right():
    chances, tags = drawn(20_000, 0)
    rule = best_thresholds(chances)
    confidence, is_right = rule.confidence(rule(chances), chances), (rule(chances) == tags).all(1)
    for rows in (confidence < 0.6, confidence > 0.9):
        assert confidence[rows].mean() == pytest.approx(is_right[rows].mean(), abs=0.02)
