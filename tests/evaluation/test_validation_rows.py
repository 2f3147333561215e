import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.evaluation.folds import held_out_share


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.floats(0.05, 0.5), st.integers(0))
def test_the_held_out_rows_are_the_share_and_hold_the_classes_in_proportion(sizes, share, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    held = held_out_share(classes, np.arange(len(classes)), share, seed)
    assert held.sum() == max(round(share * len(classes)), 1) or share * len(classes) % 1 == 0.5
    taken = np.bincount(classes[held], minlength=len(sizes))
    if held.sum() <= len(classes) - len(sizes):
        assert (taken < sizes).all()
    assert (np.abs(taken - share * np.array(sizes)) <= len(sizes)).all()


@given(st.lists(st.integers(0, 8), min_size=2).filter(lambda it: len(set(it)) > 1), st.floats(0, 1))
def test_rows_of_one_unit_stay_together_and_both_sides_get_some(units, share):
    units = np.array(units)
    held = held_out_share(np.arange(len(units)) % 2, units, share, 0)
    assert held.any() and not held.all() and set(units[held]).isdisjoint(units[~held])
