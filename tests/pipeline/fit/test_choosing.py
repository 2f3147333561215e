import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pretextlab.heads.landmarks import Landmarks
from pretextlab.model.decision import Decision
from pretextlab.model.tags import TagDecision
from pretextlab.pipeline.fit.choosing import (
    novel_rows,
    rarity_of,
    typical_rows,
    uncertain_rows,
    uncertainty_of,
)

BLOBS = np.repeat(np.arange(4), [200, 100, 50, 20])
POINTS = 10 * np.eye(4)[BLOBS] + np.random.default_rng(0).normal(size=(370, 4))


def test_typical_rows_lie_at_the_centre_of_each_cluster_largest_first():
    for features in (POINTS, sparse.csr_array(POINTS)):
        chosen = typical_rows(features, 4, 0)
        assert BLOBS[chosen].tolist() == [0, 1, 2, 3]
        assert np.linalg.norm(POINTS[chosen] - 10 * np.eye(4), axis=1).max() < 1.5


def test_clusters_that_have_a_label_are_passed_over():
    assert BLOBS[typical_rows(POINTS, 2, 0, POINTS[[0, 300]])].tolist() == [1, 3]


def test_uncertain_rows_are_unlike_each_other():
    uncertainty = np.zeros(370)
    uncertainty[:20], uncertainty[350:] = 2, 1
    assert sorted(BLOBS[uncertain_rows(POINTS, uncertainty, 2, 0)]) == [0, 3]


def test_each_novel_group_without_a_label_gives_one_central_row():
    landmarks, novelty = Landmarks.of(POINTS, 0), np.where(BLOBS >= 2, 0.99, 0.3)
    chosen = novel_rows(landmarks, POINTS, novelty, POINTS[[0, 200]], 9)
    assert BLOBS[chosen].tolist() == [2, 3]
    assert np.linalg.norm(POINTS[chosen] - 10 * np.eye(4)[2:], axis=1).max() < 2
    assert BLOBS[novel_rows(landmarks, POINTS, novelty, POINTS[[0, 200]], 1)].tolist() == [2]
    assert BLOBS[novel_rows(landmarks, POINTS, novelty, POINTS[[0, 300]], 9)].tolist() == [3]


def test_odd_rows_that_lie_apart_are_no_group():
    novelty = np.where(np.arange(370) % 20, 0.4, 1.0)
    assert not len(novel_rows(Landmarks.of(POINTS, 0), POINTS, novelty, POINTS[:1], 9))


@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0, 1)), min_size=2, max_size=40))
def test_novel_rows_are_distinct_and_no_more_than_were_asked_for(pairs):
    values, novelty = np.array(pairs).T
    rows = values[:, None]
    chosen = novel_rows(Landmarks.of(rows, 0), rows, novelty, rows[:0], 3)
    assert len(set(chosen)) == len(chosen) <= 3


def test_a_row_is_uncertain_by_each_of_its_tags_and_not_for_having_two():
    probabilities = np.array([[0.99, 0.99, 0.0], [0.99, 0.3, 0.0], [0.4, 0.3, 0.3]])
    found = uncertainty_of(
        probabilities, probabilities[None], TagDecision(np.ones(3), np.full(3, 0.3))
    )
    assert found.argsort().tolist() == [0, 1, 2]


def test_where_a_class_is_rare_some_rows_are_drawn_among_its_likely_members():
    rare = np.where(BLOBS == 3, 0.7, 0.002)
    rarity, uncertainty = rarity_of(np.column_stack([1 - rare, rare])), 1.0 * (BLOBS == 0)
    chosen = uncertain_rows(POINTS, uncertainty, 9, 0, rarity)
    assert len(set(chosen)) == 9 and set(BLOBS[chosen[:6]]) == {0} and 3 in BLOBS[chosen[6:]]
    assert rarity_of(np.array([[0.9, 0.1], [0.2, 0.8]])) is None


def test_uncertainty_is_a_small_margin_or_disagreement():
    probabilities = np.array([[0.5, 0.4, 0.1], [0.6, 0.2, 0.2]])
    assert (
        uncertainty_of(probabilities, probabilities[None], Decision.weighted(np.ones(3))).argmax()
        == 0
    )
    numbers = np.array([[[1.0], [1.0]], [[1.0], [5.0]]])
    assert uncertainty_of(numbers.mean(axis=0), numbers, None).argmax() == 1


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.data())
def test_as_many_distinct_rows_as_were_asked_for_even_among_copies(values, data):
    count = data.draw(st.integers(1, len(values)))
    chosen = typical_rows(np.array(values, float)[:, None], count, 0)
    assert len(set(chosen)) == count
    assert len({values[row] for row in chosen}) == min(count, len(set(values)))
