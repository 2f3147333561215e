"""Heads on tags, and on no label at all."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, log_loss

from pretextlab import Head
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.splits import Split
from pretextlab.heads import forest, least_squares
from pretextlab.heads.base import Examples
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.steps.head_fitter import HeadFitter
from pretextlab.store.state import State

QUICK = {
    "forest": {"trees": 10},
    "distilled_forest": {"trees": 10},
    "boosting": {"rounds": 4, "learning_rate": 0.5},
}
LEARNING = ["ridge", "relevance", "pcr", "logistic", "svm", "neighbours", "label_spreading", *QUICK]
FORMS = [np.array, sparse.csr_array]


def head_of(kind, **given):
    return resolve("head", {"kind": kind, **QUICK.get(kind, {}), **given})


def tagged(count, seed=0):
    """Features (count, 5) and tags (count, 3). Each tag moves a row along an axis of its own."""
    random = np.random.default_rng(seed)
    tags = random.random((count, 3)) < [0.5, 0.3, 0.15]
    return (3 * tags @ np.eye(3, 5) + random.normal(size=(count, 5))).astype(np.float32), tags


(ROWS, TAGS), (NEW, NEW_TAGS) = tagged(100), tagged(200, 1)


def predicted(head, rows=ROWS, tags=TAGS, new=NEW, unlabelled=None):
    return head.predict(head.fit(Examples(rows, tags, tags.shape[1], unlabelled)), new)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", LEARNING)
def test_tags_are_learned_beside_one_that_no_row_has_and_one_that_all_have(kind, form, tmp_path):
    head, tags = head_of(kind), np.column_stack([np.zeros(100, bool), TAGS, np.ones(100, bool)])
    head.fit(Examples(form(ROWS), tags, 5, form(tagged(100, 2)[0]))).save(tmp_path)
    state = State.load(tmp_path)
    scores = head.predict(state, form(NEW))
    chances = head.probabilities(state, scores)
    assert (scores[:, [0, 4]] == [0, 1]).all()
    assert average_precision_score(NEW_TAGS, scores[:, 1:4]) > 0.75
    guess = log_loss(NEW_TAGS.ravel(), np.tile(TAGS.mean(axis=0), 200))
    assert log_loss(NEW_TAGS.ravel(), chances[:, 1:4].ravel()) < 0.9 * guess
    in_order = np.take_along_axis(chances, scores.argsort(axis=0), axis=0)
    assert (np.diff(in_order, axis=0) >= 0).all()


@pytest.mark.parametrize("kind", [*LEARNING, "constant"])
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 6), st.integers(1, 3), st.sampled_from(FORMS), st.sampled_from([0, 1, 1e4]))
def test_any_few_tagged_rows_give_probabilities(kind, count, width, form, scale):
    head = head_of(kind, **({"trees": 2} if "forest" in kind else {}))
    state = head.fit(Examples(form(scale * ROWS[:count]), TAGS[:count, :width], width))
    chances = head.probabilities(state, head.predict(state, form(NEW[:4])))
    assert chances.shape == (4, width)
    assert ((chances > 0) & (chances < 1)).all()


@pytest.mark.parametrize("kind", [*LEARNING, "prototypes", "constant"])
def test_with_no_label_every_class_is_as_likely(kind):
    head = head_of(kind)
    state = head.fit(Examples(ROWS[:0], np.zeros(0, int), 4, ROWS))
    scores = head.predict(state, NEW)
    assert (scores == 0.25).all()
    assert (head.probabilities(state, scores) == 0.25).all()


@pytest.mark.parametrize("largest", [2500, 2])
def test_ridge_is_scikit_learns_whichever_way_it_is_solved(largest, monkeypatch):
    monkeypatch.setattr(least_squares, "MAX_EXACT", largest)
    expected = Ridge(3).fit(ROWS, TAGS).predict(NEW)
    np.testing.assert_allclose(predicted(head_of("ridge", alpha=3)), expected, atol=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_logistic_is_scikit_learns_for_each_tag(form):
    found = predicted(head_of("logistic", C=2), form(ROWS))
    for own, tag in zip(found.T, TAGS.T, strict=True):
        expected = LogisticRegression(C=2, tol=1e-8).fit(ROWS, tag).predict_proba(NEW)
        np.testing.assert_allclose(own, expected[:, 1], atol=0.01)


def test_boosting_is_scikit_learns_for_each_tag():
    found = predicted(head_of("boosting", depth=1))
    model = GradientBoostingClassifier(n_estimators=4, learning_rate=0.5, max_depth=1)
    expected = [model.fit(ROWS, tag).predict_proba(NEW)[:, 1] for tag in TAGS.T]
    np.testing.assert_allclose(found.T, expected, atol=1e-6)


def test_extra_trees_are_scikit_learns():
    rows, head = sparse.csr_matrix(ROWS), head_of("forest", split="random")
    expected = ExtraTreesRegressor(10, max_features="sqrt", random_state=0).fit(rows, TAGS)
    np.testing.assert_allclose(predicted(head, rows), expected.predict(NEW))


def test_trees_on_a_code_of_very_many_tags_still_hold_the_tags(monkeypatch):
    for limit in ("MAX_NODE_VALUES", "MAX_SMALL_ROWS"):
        monkeypatch.setattr(forest, limit, 0)
    tags = np.tile(TAGS, 6)
    found = predicted(head_of("forest", split="random"), tags=tags, new=ROWS)
    np.testing.assert_allclose(found, tags, atol=1e-9)


def test_pooled_weights_do_not_tell_apart_the_words_of_rows_with_the_same_rarest_tag():
    """Each row has a word of its own. Rows 0 and 1 differ in a common tag."""
    tags = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], [0, 1, 1], [0, 0, 1], [0, 1, 0]], bool)
    examples = Examples(sparse.csr_array(np.eye(6)), tags, 3)
    plain, pooled = (head_of("ridge", pooled=it).fit(examples).arrays["weights"] for it in (0, 1))
    assert not np.allclose(plain[0], plain[1])
    np.testing.assert_allclose(pooled[0], pooled[1])
    assert pooled[0, 0] > pooled[2, 0]


def test_prototypes_refuse_tags():
    with pytest.raises(InputError, match="but the labels are tags"):
        predicted(head_of("prototypes"))


class Plane(Head):
    def fit(self, examples):
        return State(arrays={"weights": np.linalg.lstsq(examples.features, examples.targets())[0]})

    def predict(self, state, features):
        return features @ state.arrays["weights"]


def test_a_users_head_gives_each_tag_its_own_probability():
    labels = Labels(np.arange(100), TAGS, np.arange(200), NEW_TAGS, [*"abc"])
    scores, chances = HeadFitter(Plane(), ROWS, NEW, None, labels, 0).predict(Split(np.arange(80)))
    assert average_precision_score(NEW_TAGS, scores) > 0.9
    np.testing.assert_allclose(chances, scores.clip(0.001, 0.999))
