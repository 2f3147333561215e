"""What holds for every head without a network."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from pretextlab.errors import InputError
from pretextlab.heads.base import Examples
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State

QUICK = {"forest": {"trees": 8}, "boosting": {"rounds": 5, "learning_rate": 0.5}}
FOR_NUMBERS = ["ridge", "pcr", "svm", "forest", "boosting", "neighbours", "label_spreading"]
FOR_NUMBERS += ["gaussian_process", "transformed"]
LEARNING = [*FOR_NUMBERS, "logistic", "prototypes"]
FORMS = [np.array, sparse.csr_array]


def head_of(kind, **given):
    return resolve("head", {"kind": kind, **QUICK.get(kind, {}), **given})


def blobs(labels, seed=0, noise=0.1):
    """Each class lies along an axis of its own."""
    random = np.random.default_rng(seed)
    axes = np.eye(8)[labels]
    return (3 * axes + noise * random.normal(size=axes.shape)).astype(np.float32)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", LEARNING)
def test_one_label_a_class_is_enough_and_a_class_without_one_is_never_named(kind, form, tmp_path):
    seen, new = np.array([5, 0, 3]), np.repeat([0, 3, 5], 10)
    head, features = head_of(kind), form(blobs(new, 1, noise=0.01) * (np.eye(8)[new] > 0))
    examples = Examples(form(3 * np.eye(8, dtype=np.float32)[seen]), seen, 7, form(blobs(new, 2)))
    head.fit(examples).save(tmp_path)
    state = State.load(tmp_path)
    scores = head.predict(state, features)
    chances = head.probabilities(state, scores)
    assert scores.shape == chances.shape == (30, 7)
    assert scores.argmax(axis=1).tolist() == chances.argmax(axis=1).tolist() == new.tolist()
    np.testing.assert_allclose(head.predict(state, features[4:5]), scores[4:5], atol=1e-6)


@pytest.mark.parametrize("kind", [*LEARNING, "constant", "distilled_forest", "relevance"])
@settings(max_examples=10)
@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=9),
    st.sampled_from(FORMS),
    st.sampled_from([0, 0.1, 1e4]),
    st.booleans(),
)
def test_any_few_labels_give_probabilities(kind, labels, form, scale, all_equal):
    labels, head = np.array(labels), head_of(kind)
    features = scale * (np.ones((len(labels), 8), np.float32) if all_equal else blobs(labels))
    state = head.fit(Examples(form(features), labels, 4))
    scores = head.predict(state, form(blobs(np.arange(4), 1)))
    chances = head.probabilities(state, scores)
    assert np.isin(scores.argmax(axis=1), labels).all()
    assert (chances > 0).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("kind", LEARNING)
def test_probabilities_beat_the_constant_guess_by_log_loss(kind):
    labels, new = np.arange(80) % 4, np.arange(400) % 4
    head = head_of(kind)
    state = head.fit(Examples(blobs(labels, noise=1), labels, 4))
    chances = head.probabilities(state, head.predict(state, blobs(new, 1, noise=1)))
    assert -np.log(chances[np.arange(400), new]).mean() < np.log(4) / 2


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", FOR_NUMBERS)
def test_numbers_are_predicted_in_their_own_units(kind, form):
    rows = np.random.default_rng(0).uniform(size=(200, 2)).astype(np.float32)
    numbers, head = 1900 + 100.0 * rows[:, 0], head_of(kind)
    state = head.fit(Examples(form(rows[:100]), numbers[:100], None))
    found = head.predict(state, form(rows[100:]))
    assert found.shape == (100, 1)
    assert np.abs(found[:, 0] - numbers[100:]).mean() < 0.5 * np.abs(numbers - 1950).mean()


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kind", [*FOR_NUMBERS, "constant"])
def test_equal_numbers_are_predicted(kind, count):
    head = head_of(kind)
    state = head.fit(Examples(blobs(np.arange(count)), np.full(count, 7.0), None))
    np.testing.assert_allclose(head.predict(state, blobs(np.arange(2), 1)), [[7], [7]])


@pytest.mark.parametrize("kind", ["logistic", "prototypes"])
def test_a_head_for_classes_says_what_to_use_for_numbers(kind):
    with pytest.raises(InputError, match=r"labels are numbers. Use ridge"):
        head_of(kind).fit(Examples(np.eye(3), np.arange(3.0), None))


@pytest.mark.parametrize("kind", [kind for kind in LEARNING if hasattr(head_of(kind), "balanced")])
def test_balanced_weights_find_more_of_a_rare_class(kind):
    labels = 1 * (np.arange(200) % 10 == 0)
    rare = blobs(np.ones(300, int), 1, noise=3)

    def recall(balanced):
        # Trees that are grown until their leaves are pure take no notice of weights.
        shallow = {"forest": {"min_leaf": 10}, "boosting": {"depth": 1}}.get(kind, {})
        head = head_of(kind, balanced=balanced, **shallow)
        state = head.fit(Examples(blobs(labels, noise=3), labels, 2))
        return head.predict(state, rare).argmax(axis=1).mean()

    assert recall(True) > recall(False) + 0.1


@pytest.mark.parametrize("kind", ["logistic", "svm", "forest", "neighbours", "prototypes"])
def test_a_class_between_two_others_is_found_where_ridge_masks_it(kind):
    labels = np.arange(90) % 3
    rows = (labels[:, None] + 0.1 * np.random.default_rng(0).normal(size=(90, 1))).astype("f4")

    def recall(head):
        state = head.fit(Examples(rows[:45], labels[:45], 3))
        return (head.predict(state, rows[46::3]).argmax(axis=1) == 1).mean()

    assert recall(head_of(kind)) > 0.9
    assert recall(head_of("ridge")) < 0.7


def test_fits_in_threads_leave_no_warning_and_no_filter_behind():
    labels = np.arange(24) % 20
    examples = Examples(np.random.default_rng(0).normal(size=(24, 5)), labels, 20)
    head = head_of("logistic", max_iter=2)
    head.fit(examples)
    with warnings.catch_warnings(), ThreadPoolExecutor(4) as pool:
        warnings.simplefilter("error")
        before = list(warnings.filters)
        list(pool.map(head.fit, [examples] * 20))
        assert warnings.filters == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "given", "classes"),
    [
        *((kind, {}, 10_000) for kind in ["ridge", "pcr", "neighbours", "prototypes"]),
        ("logistic", {"max_iter": 1}, 10_000),
        ("forest", {"split": "random"}, 10_000),
        ("label_spreading", {"steps": 1, "alpha": 0.2}, 10_000),
        ("svm", {}, 1000),
    ],
)
def test_thousands_of_classes(kind, given, classes):
    rows = np.random.default_rng(0).normal(size=(classes, 16)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    head = head_of(kind, **given)
    state = head.fit(Examples(rows, np.arange(classes), classes))
    assert (head.predict(state, rows[:100]).argmax(axis=1) == np.arange(100)).mean() > 0.9
