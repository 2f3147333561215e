"""What `pooled: true` keeps, and the means that stand in for rows."""

import numpy as np
import pyarrow as pa
import pytest
from encoding import fit, number_rows, table_of, texts_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from pretextlab.encoders.outliers import rounded_limits, usual_range
from pretextlab.encoders.pretext.learners.microaggregation import pooling_matrix
from pretextlab.encoders.scaling import pooled_quantiles_of, ranked
from pretextlab.parts.registry import resolve


def encoder(**keys):
    return resolve("encoder", keys)


def psi(x1, **learner):
    return encoder(kind="pretext", views={"kind": "features", "x1": x1}, learner=learner)


@given(st.lists(st.integers(0, 59), min_size=1, max_size=150), st.booleans())
def test_each_mean_is_of_five_distinct_rows_that_no_other_has(chosen, is_sparse):
    X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)[chosen]
    pooling = pooling_matrix(sparse.csr_array(X) if is_sparse else X)
    members = np.array(chosen)[pooling.indices]
    assert len(set(members)) == len(members) and (pooling.data == np.float32(0.2)).all()
    assert set(np.diff(pooling.indptr)) == ({5} if len(members) else {0})
    left_over = len(set(chosen)) - len(members)
    assert not len(members) or left_over == 0 or 5 <= left_over < 20


def test_nearest_means_learn_a_curve(tmp_path):
    x = np.random.default_rng(0).uniform(-3, 3, 1000)
    rows = number_rows(np.column_stack([x, np.sin(x)]))
    keys = {
        "views": {"kind": "columns"},
        "learner": {"kind": "nearest_means", "metric": "euclidean"},
    }
    found, _ = fit(encoder(kind="pretext", **keys), table_of(tmp_path, rows[:800]))
    expected = (np.sin(x[800:]) - np.sin(x[:800]).mean()) / np.sin(x[:800]).std()
    assert np.abs(found(rows[800:])[:, 0] - expected).mean() < 0.02


@pytest.mark.parametrize("learner", [{"kind": "nearest_means"}, {"kind": "rbf", "pooled": True}])
@pytest.mark.parametrize("distinct", [1, 4, 7, 12])
def test_few_distinct_rows_give_finite_features_and_are_not_kept(tmp_path, learner, distinct):
    values = np.random.default_rng(0).normal(size=(distinct, 3))
    rows = number_rows(np.tile(values, (20, 1)))
    found, state = fit(
        psi({"kind": "columns", "numbers": "raw"}, **learner), table_of(tmp_path, rows)
    )
    kept = state.arrays.get("means", state.arrays.get("landmarks"))
    assert np.isfinite(found(rows)).all()
    assert np.abs(kept[:, None] - values).max(axis=2).min() > 0.01


@pytest.mark.parametrize("count", [30, 200, 5000])
def test_pooled_quantiles_give_nearly_the_ranks_and_none_of_the_values(count):
    values = np.random.default_rng(0).lognormal(size=(count, 2))
    values[: count // 2, 1] = 0.1
    knots = pooled_quantiles_of(values)
    exact = np.sqrt(3) * ((2 * stats.rankdata(values, axis=0) - 1) / count - 1)
    assert np.abs(ranked(values, knots) - exact).mean() < 0.01 + 8 / count
    assert set(knots.ravel()) & set(values.ravel()) == {0.1}


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_rounded_limits_limits_stay_far_from_the_values(least, width):
    exact = usual_range(least + width * np.linspace(0, 1, 14))
    (low,), (high,) = rounded_limits(*np.array(exact)[:, None])
    assert exact[0] <= low < least - 3.9 * width and least + 4.9 * width < high <= exact[1]


def test_a_category_or_column_of_one_row_and_its_copies_is_not_stored(tmp_path):
    names = ["once", *["copied"] * 5, "twice", "twice", *["usual"] * 11, *["other"] * 30]
    numbers = [0.0, *[1.0] * 5, 2.0, 3.0, *[4.0] * 11, *range(5, 35)]
    rows = pa.table({"name": names, "number": numbers, "lone": [None, *[7.25] * 5, *[None] * 43]})
    _, state = fit(encoder(kind="columns", pooled=True), table_of(tmp_path, rows))
    assert state.settings["levels"] == [["name", ["other", "usual", "twice"]]]
    assert not any(7.25 in array for array in state.arrays.values())
    assert not state.warnings


def test_pooled_tfidf_differs_only_in_the_words_of_one_text(tmp_path):
    texts = [f"word{n % 7} item{n % 4} n{n}" for n in range(40)]
    rows = pa.table({"text": texts})
    usual, pooled = (
        fit(encoder(kind="tfidf", pooled=one), texts_of(tmp_path, rows))[0](rows).toarray()
        for one in (False, True)
    )
    np.testing.assert_array_equal(pooled, usual)
    copied = texts_of(tmp_path, pa.table({"text": [*texts, "Ann Lee", "ann  lee"]}))
    assert "lee" in fit(encoder(kind="tfidf"), copied)[1].settings["terms"]
    assert "lee" not in fit(encoder(kind="tfidf", pooled=True), copied)[1].settings["terms"]


def test_texts_that_share_no_word_leave_no_vocabulary(tmp_path):
    rows = pa.table({"text": ["ann", "bob", "cy"]})
    found, state = fit(encoder(kind="tfidf", pooled=True), texts_of(tmp_path, rows))
    assert state.settings["terms"] == [""] and not found(rows).nnz


def test_a_pooled_ridge_keeps_the_leading_directions_of_its_predictions(tmp_path):
    rows = number_rows(np.random.default_rng(0).normal(size=(20, 30)) * 0.7 ** np.arange(30) + 3)
    raw, dataset = {"kind": "columns", "numbers": "raw"}, table_of(tmp_path, rows)
    full = fit(psi(raw, kind="ridge", alphas=[0.1]), dataset)[0](rows)
    found, state = fit(psi(raw, kind="ridge", alphas=[0.1], pooled=True), dataset)
    left, values, axes = np.linalg.svd(full - full.mean(axis=0), full_matrices=False)
    expected = full.mean(axis=0) + left[:, :4] * values[:4] @ axes[:4]
    np.testing.assert_allclose(found(rows), expected, atol=1e-3)
    assert np.linalg.matrix_rank(state.arrays["weights"], 1e-4) == 4
