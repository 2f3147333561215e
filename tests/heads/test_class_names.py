import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from pretextlab.heads.base import Examples
from pretextlab.heads.class_names import ENOUGH_LABELS, ClassNamesHead
from pretextlab.heads.logistic import LogisticHead
from pretextlab.heads.nearest_name import NearestNameHead

random = np.random.default_rng(0)
CODES, CENTRES = np.arange(1200) % 4, random.normal(size=(4, 30))
ROWS = normalize(CENTRES[CODES] + 1.2 * random.normal(size=(1200, 30)))
# A name lies only roughly where its class does.
NAMES = normalize(CENTRES + 1.8 * random.normal(size=(4, 30)))
TEST = slice(800, None)


def features(names):
    return np.hstack([ROWS, ROWS @ names.T]).astype(np.float32)


def examples(labels, names=NAMES, form=np.array):
    known, others = np.split(features(names)[:800], [labels])
    return Examples(form(known), CODES[:labels], 4, form(others))


def probabilities(head, labels, names=NAMES, form=np.array):
    return head.predict(head.fit(examples(labels, names, form)), form(features(names)[TEST]))


def accuracy(*arguments, **settings):
    return np.mean(probabilities(*arguments, **settings).argmax(axis=1) == CODES[TEST])


@pytest.mark.parametrize("labels", [0, 3, 12])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_nearest_name_is_the_nearest_mean_of_a_name_and_its_labels(labels, form):
    means = normalize(NAMES + np.eye(4)[CODES[:labels]].T @ ROWS[:labels])
    found = probabilities(NearestNameHead(), labels, form=form)
    assert found.argmax(axis=1).tolist() == (ROWS[TEST] @ means.T).argmax(axis=1).tolist()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_unlabelled_rows_correct_the_names(form):
    assert accuracy(ClassNamesHead(), 0, form=form) > accuracy(NearestNameHead(), 0) + 0.1


def test_a_class_without_a_label_stays_known():
    found = probabilities(ClassNamesHead(), 2).argmax(axis=1)
    assert np.mean(found[CODES[TEST] == 3] == 3) > 0.8


def test_labels_overrule_wrong_names():
    swapped = np.roll(NAMES, 1, axis=0)
    assert accuracy(ClassNamesHead(), 0, swapped) < 0.2
    assert accuracy(ClassNamesHead(), 20, swapped) > 0.9


def test_with_enough_labels_no_row_is_guessed():
    given = examples(4 * ENOUGH_LABELS)
    plain = LogisticHead(C=10).fit(Examples(given.features[:, :-4], given.labels, 4))
    found = ClassNamesHead().fit(given)
    for name, expected in plain.arrays.items():
        np.testing.assert_allclose(found.arrays[name], expected, atol=1e-3)


def test_a_head_that_takes_no_weights_is_refused():
    with pytest.raises(ValueError, match="Use logistic or ridge"):
        ClassNamesHead(of={"kind": "neighbours"})
