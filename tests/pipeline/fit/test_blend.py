import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from pretextlab.evaluation.expected_score import Score
from pretextlab.evaluation.folds import folds_with_known_classes
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.model.blend import fit_blend
from pretextlab.pipeline.fit.combining import Outputs
from pretextlab.pipeline.fit.estimate import CrossValidation, HeldOut, HeldOutScorer, estimate

EVEN = np.ones(2)


def good_and_useless(count, seed=0, sharpness=1.0):
    """Two methods on three equal classes. The first gives the true posterior to this power."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    logits = 2 * (2 * np.eye(3)[labels] + random.normal(size=(count, 3)))
    noise = random.normal(size=(count, 3))
    return softmax(np.stack([sharpness * logits, noise]), axis=2), labels


def test_few_labels_blend_and_many_single_out():
    few, many = (
        fit_blend(outputs, labels, EVEN, np.bincount(labels)).shares[0]
        for outputs, labels in map(good_and_useless, (6, 900))
    )
    assert 0.5 < few < 0.75 and many > 0.9


@pytest.mark.parametrize("sharpness", [0.3, 2])
def test_the_weights_undo_a_wrong_temperature(sharpness):
    outputs, labels = good_and_useless(3000, sharpness=sharpness)
    blend = fit_blend(outputs, labels, EVEN, np.bincount(labels))
    assert blend.weights[0] * sharpness == pytest.approx(1, abs=0.15)


def test_many_uneven_labels_bring_back_the_classes_shares():
    labels = (np.arange(2000) % 10 == 0).astype(int)
    outputs = np.full((2, 2000, 2), 0.5)
    blend = fit_blend(outputs, labels, EVEN, np.bincount(labels))
    assert blend(outputs)[0] == pytest.approx([0.9, 0.1], abs=0.01)


def test_numbers_get_the_weights_of_least_squares():
    random = np.random.default_rng(0)
    labels = random.normal(size=4000)
    outputs = labels + random.normal(size=(2, 4000)) * [[1], [2]]
    weights = fit_blend(outputs[:, :, None], labels, EVEN, None).weights
    assert weights == pytest.approx([0.8, 0.2], abs=0.03)


def test_a_method_that_is_all_but_exact_takes_over_with_few_labels():
    random = np.random.default_rng(0)
    labels = random.normal(size=40)
    outputs = labels + random.normal(size=(2, 40)) * [[0.001], [1]]
    assert fit_blend(outputs[:, :, None], labels, EVEN, None).weights[0] > 0.99


def test_choosing_among_many_useless_methods_promises_nothing():
    labels, covered = np.arange(40) % 2, []
    for seed in range(20):
        outputs = softmax(np.random.default_rng(seed).normal(size=(12, 40, 2)), axis=2)
        validation = CrossValidation(
            Labels.without_test_rows(labels, ["a", "b"]), METRICS["balanced_accuracy"], seed
        )
        decided = validation.results(Outputs(outputs, outputs[:, :0], np.ones(12))).predicted
        leader, halved = (
            HeldOut(own, validation.results(Outputs(own[None], own[None, :0], EVEN[:1])).predicted)
            for own in outputs[:2]
        )
        found = estimate(HeldOutScorer(validation), decided, {}, leader, halved)
        covered.append((found.value, found.interval[0] < 0.5 < found.interval[1]))
    values, inside = zip(*covered, strict=True)
    assert np.mean(values) == pytest.approx(0.5, abs=0.05) and sum(inside) >= 19


def test_an_interval_reaches_higher_while_more_labels_still_help():
    (good, useless), labels = good_and_useless(90)
    labelled = Labels.without_test_rows(labels, [*"abc"])
    scorer = HeldOutScorer(CrossValidation(labelled, METRICS["accuracy"], 0))
    score = Score(0.5, [0.4, 0.6])
    gain = np.mean(good.argmax(1) == labels) - np.mean(useless.argmax(1) == labels)
    found = scorer.with_last_fold(score, good, useless).interval
    assert found == pytest.approx([0.4, 0.6 + gain * np.log(5 / 4) / np.log(2)])
    assert scorer.with_last_fold(score, useless, good) == score


@given(st.lists(st.integers(0, 5), min_size=2, max_size=40), st.booleans(), st.integers(0, 9))
def test_every_held_out_row_has_its_class_in_another_fold(labels, grouped, seed):
    codes = np.unique_inverse(labels)[1]
    groups = np.arange(len(codes)) // 3 if grouped else None
    folds = folds_with_known_classes(Labels.without_test_rows(codes, [*"abcdef"], groups), 5, seed)
    for row in np.flatnonzero(folds >= 0):
        assert (codes[folds != folds[row]] == codes[row]).any()
        assert not grouped or set(folds[groups == groups[row]]) <= {folds[row], -1}
