import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from pretextlab.evaluation.metrics import FOR_CLASSES, METRICS, constant_guess, default_metric
from pretextlab.evaluation.predictions import Predictions


def reference(name, truth, scores, weight):
    classes, chosen = scores.shape[1], scores.argmax(axis=1)
    hot, given = np.eye(classes)[truth], {"sample_weight": weight}
    rarer = [int(truth.mean() <= 0.5)] if classes == 2 else slice(None)
    return {
        "accuracy": lambda: sk.accuracy_score(truth, chosen, **given),
        "balanced_accuracy": lambda: sk.balanced_accuracy_score(truth, chosen, **given),
        "macro_f1": lambda: sk.f1_score(truth, chosen, average="macro", **given),
        "roc_auc": lambda: sk.roc_auc_score(hot, scores, **given),
        "average_precision": lambda: sk.average_precision_score(
            hot[:, rarer], scores[:, rarer], **given
        ),
        "log_loss": lambda: sk.log_loss(truth, scores, **given),
        "mse": lambda: sk.mean_squared_error(hot, scores, **given) * {2: 4}.get(classes, classes),
    }[name]()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.integers(0, 999))
def test_metrics_of_classes_agree_with_scikit_learn_under_ties_and_weights(classes, seed):
    random = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(classes), random.integers(classes, size=30)])
    scores = random.integers(1, 4, (len(truth), classes)).astype(float)
    scores /= scores.sum(axis=1, keepdims=True)
    weights = random.integers(0, 3, (2, len(truth))).astype(float)
    weights[:, :classes] = 1
    for name in FOR_CLASSES:
        found = METRICS[name].weighted(Predictions(truth, scores, weights=weights))
        assert found == pytest.approx([reference(name, truth, scores, own) for own in weights])
        plain = METRICS[name].score(truth, scores)
        assert plain == pytest.approx(reference(name, truth, scores, None))


def test_metrics_of_numbers_agree_with_scikit_learn_far_from_zero():
    random = np.random.default_rng(0)
    truth = 1e9 + random.normal(size=40)
    scores, weights = (truth + random.normal(size=40))[:, None], random.random((1, 40))
    peers = {"mae": sk.mean_absolute_error, "mse": sk.mean_squared_error, "r2": sk.r2_score}
    for name, peer in peers.items():
        found = METRICS[name].weighted(Predictions(truth, scores, weights=weights))
        assert found[0] == pytest.approx(peer(truth, scores, sample_weight=weights[0]))


def test_a_class_without_test_rows_is_left_out_and_one_class_has_no_auc():
    scores = np.array([[0.6, 0.3, 0.1], [0.5, 0.1, 0.4], [0.1, 0.1, 0.8]])
    assert METRICS["balanced_accuracy"].score(np.array([0, 2, 2]), scores) == 0.75
    assert METRICS["roc_auc"].score(np.array([0, 2, 2]), scores) == 1
    assert np.isnan(METRICS["roc_auc"].score(np.array([1, 1, 1]), scores))
    assert np.isnan(METRICS["r2"].score(np.full(3, 0.1), scores[:, :1]))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([52, 48], "accuracy"),
        ([88, 12], "roc_auc"),
        ([90, 5, 5], "roc_auc"),
        ([50, 30, 5], "balanced_accuracy"),
        ([10, 0, 11], "accuracy"),
    ],
)
def test_the_default_metric_suits_the_class_balance(sizes, expected):
    assert default_metric(np.repeat(np.arange(len(sizes)), sizes), len(sizes)).name == expected


def test_the_constant_guess_is_the_best_constant_for_its_metric():
    def guessed(name, labels, classes):
        scores = constant_guess(METRICS[name], np.array(labels), classes, len(labels))
        return METRICS[name].score(np.array(labels), scores)

    assert guessed("accuracy", [0, 1, 1, 1], 2) == 0.75
    assert guessed("balanced_accuracy", [0, 1, 1, 1], 2) == guessed("roc_auc", [0, 1, 1], 2) == 0.5
    assert guessed("mae", [0.0, 0.0, 9.0], None) == 3
    assert guessed("r2", [0.0, 0.0, 9.0], None) == pytest.approx(0)
