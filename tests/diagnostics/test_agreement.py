import numpy as np
import pytest

from pretextlab.diagnostics.agreement import UNLABELLED, agreement


@pytest.mark.parametrize("labelled", [3000, 300])
def test_the_share_within_a_class_does_not_rise_as_labels_get_fewer(labelled):
    random = np.random.default_rng(0)
    left = random.integers(3000, size=400_000)
    # Half stay. Of the others, 70% move by a multiple of 3, and so keep their class.
    moves = 3 * random.integers(1, 1000, len(left)) + (random.random(len(left)) > 0.7)
    right = (left + moves * (random.random(len(left)) < 0.5)) % 3000
    classes = np.where(random.permutation(3000) < labelled, np.arange(3000) % 3, UNLABELLED)
    found = agreement(left, right, classes)
    assert found.same_row == pytest.approx(0.5, abs=0.01)
    assert found.same_class == pytest.approx(0.7, abs=0.03)
    assert found.same_class_by_chance == pytest.approx(1 / 3, abs=0.01)


def test_a_few_pairs_drawn_many_times_give_no_share():
    found = agreement(np.tile([0, 1], 500), np.tile([1, 0], 500), np.array([0, 0, 1]))
    assert found.same_class is None and found.labelled_pairs == 1
