"""Metrics, intervals and folds for tags, and classes that have no row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from pretextlab.errors import InputError
from pretextlab.evaluation.folds import NEVER_HELD_OUT
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import FOR_TAGS, METRICS
from pretextlab.evaluation.predictions import Predictions
from pretextlab.execution.local import LOCAL
from pretextlab.pipeline.steps.protocols import OutOfFold


def reference(name, truth, scores, weight):
    given, chosen = {"sample_weight": weight}, scores >= 0.5
    has, lacks = weight @ truth > 0, weight @ ~truth > 0
    each, flat = list(zip(truth.T, scores.T, strict=True)), np.repeat(weight, truth.shape[1])
    return {
        "average_precision": lambda: np.mean(
            [sk.average_precision_score(*each[at], **given) for at in np.flatnonzero(has)]
        ),
        "roc_auc": lambda: np.mean(
            [sk.roc_auc_score(*each[at], **given) for at in np.flatnonzero(has & lacks)]
        ),
        "macro_f1": lambda: np.nanmean(
            [sk.f1_score(tag, own >= 0.5, zero_division=np.nan, **given) for tag, own in each]
        ),
        "micro_f1": lambda: sk.f1_score(truth.ravel(), chosen.ravel(), sample_weight=flat),
        "log_loss": lambda: sk.log_loss(truth.ravel(), scores.ravel(), sample_weight=flat),
        "mse": lambda: sk.mean_squared_error(truth, scores, **given),
    }[name]()


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(1, 5), st.integers(0, 999))
def test_metrics_of_tags_agree_with_scikit_learn_under_ties_and_weights(tags, seed):
    random = np.random.default_rng(seed)
    truth = random.random((30, tags)) < [0.5, 0.05, 0, 1, 0.3][:tags]
    scores = random.integers(1, 4, truth.shape) / 4
    weights = np.vstack([np.ones(30), random.integers(0, 3, 30)])
    for name in FOR_TAGS:
        found = METRICS[name].weighted(Predictions(truth, scores, weights=weights))
        assert found == pytest.approx([reference(name, truth, scores, own) for own in weights])
        assert METRICS[name].score(truth, scores) == pytest.approx(found[0])


def noisy_scores(count, seed):
    """Of 200 rows, half of the tags have one or two."""
    random = np.random.default_rng(seed)
    truth = random.random((count, 12)) < np.repeat([0.2, 0.05, 0.01, 0.005], 3)
    return truth, 0.25 * (2 * truth + random.normal(size=truth.shape))


def test_intervals_cover_the_average_precision_of_tags_with_one_or_two_rows():
    metric, rows = METRICS["average_precision"], []
    true = metric.score(*noisy_scores(50_000, 1000))
    for seed in range(40):
        truth, scores = noisy_scores(200, seed)
        jackknife = Jackknife.of(truth, None, seed)
        (found,) = jackknife.scores(metric, [jackknife.replicates(metric, scores)[None]])
        rows.append([found.value, *found.interval])
    values, low, high = np.transpose(rows)
    assert np.mean((low < true) & (true < high)) >= 0.9
    # An interval that just covered would be four times the typical error wide.
    assert np.median(high - low) < 6 * np.sqrt(np.mean((values - true) ** 2))


def test_one_tagged_row_gives_a_score_and_no_interval():
    truth, metric = np.arange(20)[:, None] == [0, -1], METRICS["average_precision"]
    jackknife = Jackknife.of(truth, None, 0)
    (found,) = jackknife.scores(metric, [jackknife.replicates(metric, truth * 1.0)[None]])
    assert (found.value, found.interval) == (1, None)


def test_every_tagged_row_is_held_out_and_rare_tags_are_spread_over_the_folds():
    tags = np.zeros((100, 4), bool)
    tags[:50, 0], tags[:10, 1], tags[45:55, 2], tags[99, 3] = True, True, True, True
    folds = OutOfFold(0).folds(Labels.without_test_rows(tags, [*"abcd"]))
    assert np.bincount(folds).tolist() == [20] * 5
    assert np.bincount(folds[tags[:, 1]]).tolist() == np.bincount(folds[tags[:, 2]]).tolist()
    assert np.bincount(folds[tags[:, 1]]).tolist() == [2] * 5


def test_further_classes_keep_the_labels_and_the_order():
    labels = Labels.without_test_rows(np.array([1, 0]), ["b", "d"]).with_classes(["c", "a", "d"])
    assert (labels.classes, labels.train.tolist()) == ([*"abcd"], [3, 1])
    tags = Labels.without_test_rows(np.eye(2, dtype=bool), ["b", "d"]).with_classes(["c"])
    assert (tags.train.tolist(), tags.first_label) == ([[1, 0, 0], [0, 0, 1]], ["b"])
    with pytest.raises(InputError, match="labels are numbers"):
        Labels.without_test_rows(np.array([0.5]), None).with_classes(["a"])


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_labels_to_hold_any_out(count):
    labels = Labels.without_test_rows(np.zeros(count, int), ["a"]).with_classes(["b", "c"])
    assert (OutOfFold(0).folds(labels) == NEVER_HELD_OUT).all()
    assert OutOfFold(0).apply(None, labels, LOCAL).arrays["outputs"].shape == (0, 3)
