import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.encoders.outliers import usual_range

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.standard_normal(500)


def strays(values):
    values = np.asarray(values, float)
    low, high = usual_range(values)
    return set(values[(values < low) | (values > high)])


@pytest.mark.parametrize(
    ("usual", "codes"),
    [
        (NORMAL, [999999] * 3),
        (NORMAL, [999999] * 2000),
        (NORMAL, [-999, 9999, 1e300, np.inf]),
        (RANDOM.integers(18, 90, 500), [999]),
        (RANDOM.integers(2, size=500), [99] * 20),
        (1.7e9 + 1e6 * NORMAL, [0]),
    ],
)
def test_codes_are_found_however_many_rows_hold_them(usual, codes):
    assert strays([*usual, *codes, np.nan]) == set(codes)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.lognormal(0, 1.5, 5000),
        [*NORMAL, *(1000 + NORMAL[:100])],
        [0] * 990 + list(RANDOM.exponential(size=10)),
        [0] * 900 + [1] * 5 + [16],
        [0] * 99 + [5000],
        [0.1] * 9,
        [np.nan],
    ],
    ids=["long tail", "two clusters", "mostly zero", "counts", "two values", "constant", "empty"],
)
def test_signal_is_left_alone(values):
    assert strays(values) == set()


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=40))
def test_most_distinct_values_are_always_usual(values):
    assert len(strays(values)) < len(set(values)) / 2
