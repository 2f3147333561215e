import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, images_of, number_rows, table_of
from scipy.stats import rankdata
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pretextlab.encoders.columns import ColumnFeatures
from pretextlab.encoders.pretext.views.table import Columns
from pretextlab.errors import InputError

VALUES = np.random.default_rng(0).normal([0, 50, 1e9], [1, 7, 1e3], (400, 3))


def test_clean_columns_are_scikit_learns(tmp_path):
    cities = np.array(["a"] * 250 + ["b"] * 100 + ["c"] * 50)
    rows = number_rows(VALUES).append_column("city", pa.array(cities))
    transform, state = fit(ColumnFeatures(), table_of(tmp_path, rows))
    hot = OneHotEncoder(sparse_output=False).fit_transform(cities[:, None])
    expected = np.hstack([StandardScaler().fit_transform(VALUES), hot])
    np.testing.assert_allclose(transform(rows), expected, atol=1e-5)
    assert (transform(rows).dtype, state.warnings) == (np.float32, [])


def test_quantiles_are_ranks_and_ties_share_theirs(tmp_path):
    values = np.column_stack([np.exp(VALUES[:, 0]), VALUES[:, 0].clip(0), np.ones(400)])
    transform, _ = fit(ColumnFeatures(numbers="quantile"), table_of(tmp_path, number_rows(values)))
    expected = np.sqrt(12) * ((rankdata(values, axis=0) - 0.5) / 400 - 0.5)
    np.testing.assert_allclose(transform(number_rows(values)), expected, atol=0.02)


@pytest.mark.parametrize("numbers", ["standard", "quantile", "raw"])
def test_a_code_for_unknown_is_a_gap_with_a_warning(tmp_path, numbers):
    coded, empty = VALUES.copy(), VALUES.copy()
    coded[::50, 1], empty[::50, 1] = 999999, np.nan
    encoder = ColumnFeatures(numbers=numbers)
    transform, state = fit(encoder, table_of(tmp_path, number_rows(coded)))
    expected = fit(encoder, table_of(tmp_path, number_rows(empty)))[0](number_rows(empty))
    np.testing.assert_array_equal(transform(number_rows(coded)), expected)
    np.testing.assert_array_equal(expected[:, 3], np.isnan(empty[:, 1]))
    assert "such as 999999, count as missing in 'c1'." in state.warnings[0]


def test_the_column_pretext_treats_codes_alike(tmp_path):
    coded = VALUES.copy()
    coded[::50] = 999999
    view, state = fit(Columns(), table_of(tmp_path, number_rows(coded)))
    usual = np.delete(VALUES, np.s_[::50], axis=0)
    found = view.whole(number_rows(usual))[:, ::2]
    np.testing.assert_allclose(found, StandardScaler().fit_transform(usual), atol=1e-5)
    assert "999999" in state.warnings[0]


def test_new_rows_may_hold_anything(tmp_path):
    rows = number_rows(VALUES[:, :1]).append_column("city", pa.array(list("aabc") * 100))
    transform, _ = fit(ColumnFeatures(max_categories=2), table_of(tmp_path, rows))
    new = pa.table({"c0": [None, 1e300, 20.0, -np.inf], "city": ["z", None, "c", "b"]})
    assert transform(new).tolist() == [[0, 0, 0], [0, 0, 0], [10, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("numbers", ["standard", "quantile"])
def test_empty_columns_give_finite_features(tmp_path, numbers):
    rows = pa.table({"n": pa.nulls(4, pa.float64()), "c": pa.nulls(4, pa.string())})
    transform, _ = fit(ColumnFeatures(numbers=numbers), table_of(tmp_path, rows))
    assert transform(rows).tolist() == [[0, 1, 0]] * 4


def test_a_vector_is_as_good_as_its_columns(tmp_path):
    vectors = [None, *VALUES[1:].tolist()]
    rows = pa.table({"v": pa.array(vectors, pa.list_(pa.float64(), 3))})
    spread = number_rows([[np.nan] * 3, *VALUES[1:]])
    expected = fit(ColumnFeatures(), table_of(tmp_path, spread))[0](spread)
    # As a reader stores a missing vector.
    stored = pa.table({"v": pa.array([[np.nan] * 3, *vectors[1:]], rows["v"].type)})
    transform, _ = fit(ColumnFeatures(), table_of(tmp_path, stored))
    np.testing.assert_array_equal(transform(rows), expected)
    np.testing.assert_array_equal(transform(rows[7:9]), expected[7:9])


def test_other_data_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs numbers.*read as image"):
        fit(ColumnFeatures(), images_of(tmp_path, np.zeros((4, 8, 8, 1), np.uint8)))
