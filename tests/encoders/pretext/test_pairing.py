import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
from pretextlab.errors import InputError


@given(st.lists(st.integers(-1, 4), max_size=10), st.integers(1, 200), st.integers(0, 99))
def test_pairs_join_different_rows_of_one_class(some, count, seed):
    classes = np.array([7, *some, 7, *some])
    left, right = draw_pairs(classes, count, seed)
    assert left.dtype == right.dtype == np.int32
    assert len(left) == len(right) == count
    assert (left != right).all()
    assert (classes[left] == classes[right]).all()
    uses = np.bincount(left, minlength=len(classes))
    assert not uses[classes < 0].any()
    assert np.ptp(uses[classes >= 0]) <= 1


def test_partners_are_uniform_and_follow_the_seed():
    classes = np.zeros(4, int)
    left, right = draw_pairs(classes, 24_000, seed=0)
    table = np.bincount(4 * left + right, minlength=16).reshape(4, 4)
    np.testing.assert_allclose(table, 2000 * (1 - np.eye(4)), rtol=0.08)
    np.testing.assert_array_equal(draw_pairs(classes, 24_000, seed=0)[1], right)
    assert (draw_pairs(classes, 24_000, seed=1)[1] != right).any()


def test_classes_that_cannot_be_paired():
    with pytest.raises(InputError, match="Class 'rare' has only one training row"):
        draw_pairs(np.array([0, 1, 0]), 10, 0, ["common", "rare"])
    with pytest.raises(InputError, match="need labelled training rows"):
        draw_pairs(np.array([-1, -1]), 10, 0)
