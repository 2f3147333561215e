"""Decisions, base rates and baselines under skewed classes. Generated data."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.model.decision import Decision, best_decision
from pretextlab.pipeline.fit.choosing import uncertainty_of
from pretextlab.pipeline.fit.combining import Outputs, combine
from pretextlab.pipeline.fit.estimate import CrossValidation, HeldOutScorer


def sample(shares, count, seed, stratified=False):
    """Labels, and the true probabilities that even classes would have."""
    random, classes = np.random.default_rng(seed), len(shares)
    labels = np.arange(count) % classes if stratified else random.choice(classes, count, p=shares)
    signal = 1.3 * np.eye(classes)[labels] + random.normal(size=(count, classes))
    return labels, softmax(1.3 * signal, axis=1)


def reference(name, truth, chosen):
    if name == "f1":
        return metrics.f1_score(truth, chosen, average="binary" if truth.max() == 1 else "macro")
    return getattr(metrics, f"{name}_score")(truth, chosen)


@pytest.mark.parametrize("shares", [(0.92, 0.08), (0.8, 0.15, 0.05)])
@pytest.mark.parametrize("name", ["balanced_accuracy", "accuracy", "f1"])
def test_no_other_weighting_of_the_classes_does_clearly_better(name, shares):
    truth, even = sample(shares, 20_000, 0)
    true = even * shares / (even @ shares)[:, None]
    chosen = best_decision(METRICS[name], true, np.array(shares))(true)
    score = METRICS[name].score(truth, np.eye(len(shares))[chosen])
    assert score == pytest.approx(reference(name, truth, chosen))
    for weights in product(np.geomspace(0.5, 32, 7), repeat=len(shares) - 1):
        other = np.eye(len(shares))[(true * [1, *weights]).argmax(axis=1)]
        assert METRICS[name].score(truth, other) < score + 0.007


@given(st.integers(2, 5), st.integers(1, 30), st.integers(0, 99))
def test_a_decision_for_f1_is_finite_on_any_probabilities(classes, rows, seed):
    probabilities = np.random.default_rng(seed).dirichlet([0.05] * classes, rows)
    decision = best_decision(METRICS["f1"], probabilities, probabilities.mean(axis=0) + 1e-12)
    assert np.isfinite(decision.gains(probabilities)).all()


@pytest.mark.parametrize("stratified", [False, True])
def test_probabilities_have_the_base_rate_of_the_unlabelled_rows(stratified):
    labels, held_out = sample((0.88, 0.12), 400, 0, stratified)
    truth, unlabelled = sample((0.88, 0.12), 4000, 1)
    outputs = Outputs(held_out[None], unlabelled[None], np.ones(1))
    found = combine(outputs, labels, np.bincount(labels), METRICS["balanced_accuracy"])
    probabilities = found.blend(unlabelled[None])
    assert probabilities[:, 1].mean() == pytest.approx(0.12, abs=0.07 if stratified else 0.03)
    best = reference("balanced_accuracy", truth, unlabelled.argmax(axis=1))
    assert reference("balanced_accuracy", truth, found.decision(probabilities)) > best - 0.01


def test_accuracy_is_estimated_for_all_rows_where_the_labels_were_chosen_by_class():
    labels, held_out = sample((0.9, 0.1), 600, 0, stratified=True)
    truth, unlabelled = sample((0.9, 0.1), 4000, 1)
    outputs = Outputs(held_out[None], unlabelled[None], np.ones(1))
    labelled = Labels.without_test_rows(labels, ["a", "b"])
    validation = CrossValidation(labelled, METRICS["accuracy"], 0)
    found = validation.fit(outputs)
    scorer = HeldOutScorer(validation, found.class_weights)
    true = np.mean(found.decision(found.blend(unlabelled[None])) == truth)
    assert true > np.mean(unlabelled.argmax(axis=1) == truth) + 0.05
    assert scorer.score(validation.results(outputs).predicted).value == pytest.approx(
        true, abs=0.04
    )


def test_a_baseline_that_leans_to_the_large_class_is_scored_at_its_best_threshold():
    labels, even = sample((0.9, 0.1), 600, 0)
    leaning = [softmax(np.log(one * [20, 1]), 1) for one in (even, sample((0.9, 0.1), 999, 1)[1])]
    labelled = Labels.without_test_rows(labels, ["a", "b"])
    validation = CrossValidation(labelled, METRICS["balanced_accuracy"], 0)
    decided = validation.results(Outputs(leaning[0][None], leaning[1][None], np.ones(1))).predicted
    scorer = HeldOutScorer(validation)
    best = scorer.score(even).value
    assert scorer.score(leaning[0]).value < best - 0.1
    assert scorer.score(decided).value > best - 0.03


def test_a_row_is_uncertain_where_its_class_is_as_likely_as_its_base_rate():
    probabilities = np.array([[0.5, 0.5], [0.9, 0.1], [0.99, 0.01]])
    decision = Decision.weighted(1 / np.array([0.9, 0.1]))
    assert uncertainty_of(probabilities, probabilities[None], decision).argmax() == 1
