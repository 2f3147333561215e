"""The head that tells rows of no known class, on generated clusters."""

import numpy as np
import pytest
from scipy import sparse, special
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from pretextlab.errors import InputError
from pretextlab.heads.base import Examples
from pretextlab.heads.landmarks import Landmarks
from pretextlab.heads.novelty import NoveltyHead

HEAD = NoveltyHead()


def clusters(count, rows, seed=0, width=12):
    """Rows around `count` centres, which are the same for every seed, and the cluster of each."""
    centres, codes = (
        3 * np.random.default_rng(0).normal(size=(count, width)),
        np.arange(rows) % count,
    )
    noise = np.random.default_rng([1, seed]).normal(size=(rows, width))
    return (centres[codes] + noise).astype(np.float32), codes


def fitted(rows, codes, labelled, n_classes):
    unlabelled = rows[np.delete(np.arange(rows.shape[0]), labelled)]
    return HEAD.fit(Examples(rows[labelled], codes[labelled], n_classes, unlabelled))


def novelty(state, rows):
    closeness = HEAD.predict(state, rows)
    assert closeness.shape[0] == rows.shape[0] and ((closeness >= 0) & (closeness <= 1)).all()
    return 1 - closeness.max(axis=1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("per_class", [1, 8])
@pytest.mark.parametrize("is_among_the_rows", [True, False])
def test_a_cluster_without_labels_is_novel(form, per_class, is_among_the_rows):
    (rows, codes), (new, truth) = clusters(4, 400), clusters(4, 400, seed=1)
    if not is_among_the_rows:
        rows, codes = rows[codes < 3], codes[codes < 3]
    state = fitted(form(rows), codes, np.flatnonzero(codes < 3)[: 3 * per_class], 3)
    assert roc_auc_score(truth == 3, novelty(state, form(new))) > 0.98
    assert (HEAD.predict(state, form(new)).argmax(axis=1) == truth)[truth < 3].all()


def test_novelty_is_the_share_of_known_rows_that_lie_closer():
    (rows, codes), (new, truth) = clusters(8, 1600), clusters(8, 4000, seed=1)
    found = novelty(fitted(rows, codes, np.flatnonzero(codes < 6)[:240], 6), new)
    assert np.mean(found[truth < 6] > 0.5) == pytest.approx(0.5, abs=0.1)
    assert np.mean(found[truth < 6] > 0.95) == pytest.approx(0.05, abs=0.03)
    assert np.mean(found[truth >= 6] > 0.95) > 0.95


def test_unlabelled_rows_lead_a_class_along_its_shape():
    """Of two long lines, one has labels in its middle. The other is nearer than its own ends."""
    random = np.random.default_rng(0)
    is_other = np.arange(600) % 2
    rows = np.column_stack([random.uniform(-4, 4, 600), is_other + random.normal(0, 0.1, 600)])
    labelled = np.flatnonzero((is_other == 0) & (np.abs(rows[:, 0]) < 1.5))[:5]
    by_distance = cdist(rows, rows[labelled]).min(axis=1)
    found = novelty(fitted(rows, 0 * is_other, labelled, 1), rows)
    assert roc_auc_score(is_other, found) > roc_auc_score(is_other, by_distance) + 0.05


def test_visits_are_where_walks_end():
    visits = Landmarks.of(clusters(3, 150)[0], seed=0).visits.astype(float)
    np.testing.assert_allclose(visits, visits.T, atol=1e-3)
    # Some distribution, that of long walks, is the one that each landmark's walks are relative to.
    usual = np.linalg.solve(visits, np.ones(len(visits)))
    assert (usual > 0).all() and usual.sum() == pytest.approx(1, abs=1e-3)


def test_without_labels_it_scores_outliers():
    rows, codes = clusters(3, 300)
    state = fitted(rows, codes, np.arange(0), 3)
    assert 0.3 < np.median(novelty(state, clusters(3, 300, seed=1)[0])) < 0.7
    assert 0.99 < novelty(state, rows[:1] + 5) < novelty(state, rows[:1] + 50) < 1


def test_a_class_without_labels_is_close_to_nothing():
    rows, codes = clusters(3, 90)
    closeness = HEAD.predict(fitted(rows, codes, np.flatnonzero(codes != 1)[:6], 3), rows)
    assert not closeness[:, 1].any() and closeness[codes == 2].argmax(axis=1).tolist() == [2] * 30


def test_500_classes_and_no_unlabelled_row():
    (rows, codes), (new, truth) = clusters(600, 3000), clusters(600, 600, seed=1)
    state = HEAD.fit(Examples(rows[codes < 500], codes[codes < 500], 500))
    assert roc_auc_score(truth >= 500, novelty(state, new)) > 0.8


@pytest.mark.parametrize("count", [1, 2, 6, 11, 16])
@pytest.mark.parametrize("spread", [0, 1e-6, 1e6])
@pytest.mark.filterwarnings("error")
def test_very_few_or_equal_rows_give_a_number(count, spread):
    rows, codes = clusters(2, count)
    state = HEAD.fit(Examples(spread * rows, codes, 2))
    assert novelty(state, spread * rows).shape == (count,)
    assert novelty(state, (spread or 1) * (rows + 100)).min() > 0.95


def test_the_state_holds_no_row_even_of_a_class_with_one_label():
    rows, codes = clusters(3, 60)
    arrays = fitted(rows, codes, np.arange(3), 3).arrays
    assert cdist(np.vstack([arrays["means"], arrays["centres"]]), rows).min() > 0.5


@pytest.mark.parametrize(("labels", "n_classes"), [(np.ones(9), None), (np.ones((9, 2), bool), 2)])
def test_numbers_and_tags_are_refused(labels, n_classes):
    with pytest.raises(InputError, match=r"the labels are (numbers|tags)"):
        HEAD.fit(Examples(clusters(2, 9)[0], labels, n_classes))


@pytest.mark.parametrize("labelled", [0, 2])
def test_a_class_that_is_only_named_is_known_where_a_model_is_sure_of_it(labelled):
    """Clusters 0 to 2 are named. The model takes the fourth for one of them, but is less sure."""
    (rows, codes), (new, truth) = clusters(4, 600), clusters(4, 400, seed=1)
    landmarks = Landmarks.of(rows, seed=0)
    centres = np.stack([rows[codes == code].mean(axis=0) for code in range(3)])
    probabilities = special.softmax(-cdist(landmarks.means, centres), axis=1)
    examples = Examples(rows[:labelled], codes[:labelled], 3)
    state = HEAD.fit_among(landmarks, examples, probabilities)
    assert roc_auc_score(truth == 3, novelty(state, new)) > 0.98
    assert (HEAD.predict(state, new).argmax(axis=1) == truth)[truth < 3].all()
