import tracemalloc
from dataclasses import replace
from typing import Literal

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_predict

from pretextlab.errors import InputError
from pretextlab.evaluation.curves import Scorer, curve_state, learning_curve, restore_curve
from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.splits import Split
from pretextlab.heads.base import Head
from pretextlab.heads.ridge import RidgeHead
from pretextlab.pipeline.steps import head_fitter
from pretextlab.store.state import State


def labels_of(train, test, classes):
    train, test = np.asarray(train), np.asarray(test)
    return Labels(np.arange(len(train)), train, np.arange(len(test)), test, classes)


def head_predictor(*arguments):
    return head_fitter.HeadFitter(*arguments).predict


def blobs(rows):
    random = np.random.default_rng(0)
    codes = random.integers(3, size=rows)
    return np.eye(3, 6)[codes] + random.normal(size=(rows, 6)), codes


def test_a_head_sees_only_its_budget_and_nothing_of_the_test_rows():
    x, codes = blobs(90)
    labels, split = labels_of(codes[:60], codes[60:], list("abc")), Split(np.arange(0, 60, 4))
    expected, _ = head_predictor(RidgeHead(), x[:60], x[60:], None, labels, 0)(split)

    outside = np.setdiff1d(np.arange(90), [*split.train, 60])
    x[outside], codes[outside] = 1e3, 0
    changed = replace(labels, train=codes[:60], test=np.zeros(30, int))
    found, _ = head_predictor(RidgeHead(), x[:60], x[60:], None, changed, 0)(split)
    np.testing.assert_array_equal(found[0], expected[0])


def test_many_scores_are_predicted_in_batches_to_the_same_result(monkeypatch):
    x, codes = blobs(90)
    labels, split = labels_of(codes[:60], codes[60:], list("abc")), Split(np.arange(30))
    predict = head_predictor(RidgeHead(), x[:60], x[60:], None, labels, 0)
    whole = predict(split)
    monkeypatch.setattr(head_fitter, "MANY_SCORES", 21)
    np.testing.assert_allclose(predict(split), whole, atol=1e-6)


class Spy(Head):
    """Predicts the sum of the unlabelled rows that it was shown."""

    kind: Literal["spy"] = "spy"
    columns: int = 1
    sees_unlabelled = True

    def fit(self, examples):
        return State(arrays={"sum": examples.unlabelled.sum()})

    def predict(self, state, features):
        return np.full((len(features), self.columns), state.arrays["sum"])


def test_a_head_that_sees_unlabelled_rows_gets_them_but_not_the_held_out_ones():
    x, labels = np.array([[1.0], [10.0], [100.0]]), labels_of([1.0, 2.0, 3.0], [], None)
    split = Split(np.array([0]), np.array([2]))
    assert head_predictor(Spy(), x, x[:0], np.array([[1000.0]]), labels, 0)(split)[0] == 1010
    with pytest.raises(InputError, match=r"shape \(1, 2\)"):
        head_predictor(Spy(columns=2), x, x[:0], None, labels, 0)(split)
    with pytest.raises(InputError, match="NaN"):
        head_predictor(Spy(), x, x[:0], np.array([[np.nan]]), labels, 0)(split)


def test_cross_validation_agrees_with_scikit_learn_on_the_same_folds():
    x, codes = blobs(60)
    labels, draws = labels_of(codes, codes[:0], list("abc")), Draws(codes, 3, 10, 0, folds=5)
    predict = head_predictor(RidgeHead(alpha=1), x, x[:0], None, labels, 0)
    curve = learning_curve(predict, Scorer(labels, METRICS["accuracy"], 0), draws, [Budget(60)])
    folds = [[(one.train, one.held_out) for one in splits] for splits in draws.of(Budget(60))]
    expected = [(cross_val_predict(RidgeClassifier(), x, codes, cv=cv) == codes) for cv in folds]
    assert curve[60].draws("accuracy") == pytest.approx(np.mean(expected, axis=1))


def test_threads_keep_the_order_of_the_draws_and_a_curve_survives_the_store(tmp_path):
    labels = labels_of(np.arange(50.0), [0.0, 1.0], None)
    scorer, draws = Scorer(labels, METRICS["mae"], 1), Draws(labels.train, None, 4, 1)

    def curve(threads):
        def predict(split):
            return np.full((2, 1), float(split.train @ split.train)), None

        return learning_curve(predict, scorer, draws, [Budget(5), Budget(50)], threads=threads)

    curve_state(curve(True)).save(tmp_path)
    stored, plain = restore_curve(State.load(tmp_path)), curve(False)
    assert [len(set(scores.draws("mae"))) for scores in stored.values()] == [4, 1]
    np.testing.assert_array_equal(stored[5].by_metric["mae"], plain[5].by_metric["mae"])


def test_the_scores_of_all_draws_are_never_held_together():
    codes = np.arange(2000) % 100
    labels, scores = labels_of(codes, codes, list(range(100))), np.eye(100)[codes]
    scorer, draws = Scorer(labels, METRICS["accuracy"], 0), Draws(codes, 100, 20, 0)
    tracemalloc.start()
    learning_curve(lambda split: (scores.copy(), None), scorer, draws, [Budget(9)], threads=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * scores.nbytes


def test_mse_is_against_minus_and_plus_one_for_two_classes_and_one_hot_for_more():
    two = METRICS["mse"].score(np.array([0, 1]), np.array([[0.25, 0.75], [0.0, 1.0]]))
    three = METRICS["mse"].score(np.array([2]), np.array([[0.0, 0.5, 0.75]]))
    assert (two, three) == (1.125, 0.3125)
