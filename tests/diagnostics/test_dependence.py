import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_dependence import leaky_mixture, shared_latent
from scipy import linalg, sparse

from pretextlab import conditional_dependence
from pretextlab.errors import InputError


def flagged(result, words):
    return any(words in flag for flag in result.flags)


def covers(result, truth):
    return result.interval[0] <= truth <= result.interval[1]


@pytest.mark.parametrize("labels", ["classes", "numbers", "classes and a numeric latent"])
def test_plug_in_spectrum_and_beta_follow_the_papers_formulas(labels):
    X1, X2, y, _ = leaky_mixture(500, 0.3, k=3, d1=7, d2=6)
    number = y + np.random.default_rng(1).normal(size=500)
    Y = number[:, None] if labels == "numbers" else np.eye(3)[y]
    latent = number if "latent" in labels else None
    ybar = Y if latent is None else np.column_stack([Y, latent])
    result = conditional_dependence(X1, X2, number if labels == "numbers" else y, latent=latent)

    def cov(a, b):
        return (a - a.mean(axis=0)).T @ (b - b.mean(axis=0)) / len(a)

    through = cov(X1, ybar) @ np.linalg.pinv(cov(ybar, ybar), 1e-10) @ cov(ybar, X2)
    whitened = np.linalg.solve(linalg.sqrtm(cov(X1, X1)), cov(X1, X2) - through)
    probe = cov(Y, ybar) @ np.linalg.pinv(cov(X2, ybar), 1e-10)
    assert result.plug_in == pytest.approx(np.linalg.norm(whitened))
    assert result.spectrum == pytest.approx(linalg.svdvals(whitened))
    assert result.beta == pytest.approx(1 / np.linalg.norm(probe, 2))


def test_bias_is_removed_where_the_plug_in_reports_dependence():
    draws = [leaky_mixture(4000, 0, seed)[:3] for seed in range(15)]
    results = [conditional_dependence(*draw, permutations=1) for draw in draws]
    assert np.mean([result.plug_in**2 for result in results]) == pytest.approx(0.46, abs=0.02)
    assert abs(np.mean([result.eps_ci_squared for result in results])) < 0.02


@pytest.mark.parametrize("leak", [0.15, 0.5, 0.9])
def test_estimate_is_centred_and_interval_covers(leak):
    ratios, covered = [], []
    for seed in range(200):
        *views, truth = leaky_mixture(400, leak, seed, d1=25, d2=20)
        result = conditional_dependence(*views, permutations=1)
        ratios.append(result.eps_ci_squared / truth)
        covered.append(covers(result, truth))
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("work", [0, 10**7], ids=["split statistic", "full statistic"])
def test_permutation_test_holds_its_level_and_has_power(work, monkeypatch):
    monkeypatch.setattr("pretextlab.diagnostics.permutation.FULL_STATISTIC_WORK", work)

    def rejections(leak, draws):
        rejected = []
        for seed in range(draws):
            X1, X2, y, _ = leaky_mixture(120, leak, seed, k=3, d1=8, d2=6)
            # Spreads that differ by class would fool a permutation across classes.
            scale = 1 + 2 * y[:, None]
            found = conditional_dependence(X1 * scale, X2 * scale, y, permutations=19, seed=seed)
            rejected.append(found.p_value <= 0.05)
        return np.mean(rejected)

    assert 0.02 <= rejections(0, 500) <= 0.08
    assert rejections(0.5, 20) >= 0.9


def test_a_latent_explains_what_the_label_cannot():
    X1, X2, y, fine = shared_latent(1500)
    assert conditional_dependence(X1, X2, y).interval[0] > 0.3
    result = conditional_dependence(X1, X2, y, latent=fine)
    assert covers(result, 0)
    assert (result.rank, result.needed_rank) == (3, 3)


def test_rbf_features_see_dependence_that_has_no_covariance():
    rng = np.random.default_rng(0)
    X1, y = rng.normal(size=(800, 2)), rng.integers(2, size=800)
    X2 = np.cos(2 * X1) + y[:, None] + rng.normal(0, 0.3, X1.shape)
    assert covers(conditional_dependence(X1, X2, y), 0)
    truth = (1 - np.exp(-4)) ** 2  # twice the variance of cos(2 x)
    found = conditional_dependence(X1, X2, y, features="rbf")
    assert found.eps_ci_squared == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_wider_than_long_is_a_flagged_lower_bound_that_still_finds_dependence(form):
    rng = np.random.default_rng(0)
    factor, y = rng.normal(size=(200, 1)), rng.integers(2, size=200)
    X1 = rng.normal(size=(200, 600))
    X1[:, :100] += 2 * factor
    X2 = rng.normal(size=(200, 5)) + y[:, None]
    assert covers(conditional_dependence(form(X1), X2, y), 0)
    result = conditional_dependence(form(X1), X2 + factor, y)
    assert result.interval[0] > 2
    assert flagged(result, "lower bound")


def test_sparse_frames_and_text_labels_give_the_dense_result():
    X1, X2, y, _ = leaky_mixture(300, 0.3, d1=8, d2=6)
    X1[X1 < 5] = 0
    expected = conditional_dependence(X1, X2, y)
    for views in [
        (sparse.csc_matrix(X1), sparse.csr_array(X2), y.astype(float)),
        (pd.DataFrame(X1), X2.tolist(), pd.Series(list("abcde"))[y]),
        (X1.astype(np.float32), X2.astype(np.float32), y[:, None]),
    ]:
        result = conditional_dependence(*views)
        assert result.interval == pytest.approx(expected.interval, rel=1e-3)
        assert result.beta == pytest.approx(expected.beta, rel=1e-3)


@given(power=st.integers(-15, 15), seed=st.integers(0, 99))
def test_units_change_only_the_numbers_that_have_units(power, seed):
    X1, X2, y, _ = leaky_mixture(150, 0.4, seed, k=3, d1=6, d2=4)
    unit, columns = 10.0**power, 10.0 ** np.random.default_rng(seed).integers(-6, 6, 6)
    plain = conditional_dependence(X1, X2, y, permutations=19)
    scaled = conditional_dependence((X1 + 100) * columns, (X2 - 50) * unit, y, permutations=19)
    assert scaled.eps_ci_squared / unit**2 == pytest.approx(plain.eps_ci_squared)
    assert scaled.beta / unit == pytest.approx(plain.beta)
    assert scaled.scale_free == pytest.approx(plain.scale_free)
    assert scaled.p_value == plain.p_value


def test_rank_check_notices_classes_that_x2_cannot_tell_apart():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    X1, noise = np.eye(3, 5)[y] + rng.normal(size=(3000, 5)), rng.normal(size=(3000, 6))
    full = conditional_dependence(X1, noise + 2 * np.eye(3, 6)[y], y)
    assert (full.rank, full.flags) == (2, ())
    assert full.beta == pytest.approx(2, rel=0.1)
    merged = conditional_dependence(X1, noise + 2 * np.eye(3, 6)[np.minimum(y, 1)], y)
    assert (merged.rank, merged.needed_rank) == (1, 2)
    assert merged.beta < 0.2
    assert flagged(merged, "1 of the 2 directions")
    assert conditional_dependence(X1, noise[:, 0] + y, y).beta == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X1, X2, y: (X1, X2, np.zeros(90, int)), "single value"),
        (lambda X1, X2, y: (X1, X2, np.full(90, 0.5)), "single value"),
        (lambda X1, X2, y: (X1, X2, np.arange(90) // 3), "Too few rows per class"),
        (lambda X1, X2, y: (X1, X2, np.arange(90) < 2), "Too few rows per class"),
        (lambda X1, X2, y: (X1[:12], X2[:12], np.arange(12) % 2), "Too few rows"),
        (lambda X1, X2, y: (X1[:1], X2[:1], y[:1]), "single value"),
        (lambda X1, X2, y: (np.full_like(X1, 0.1), X2, y), "X1 is constant"),
        (lambda X1, X2, y: (sparse.csr_array(X1.shape), X2, y), "X1 is constant"),
        (lambda X1, X2, y: (X1, np.full_like(X2, 0.1), y), "X2 is constant"),
    ],
)
@pytest.mark.parametrize("features", ["linear", "rbf"])
def test_data_that_supports_no_number_gets_none(change, words, features):
    views = change(*leaky_mixture(90, 0.5, k=2, d1=5, d2=4)[:3])
    result = conditional_dependence(*views, features=features)
    numbers = result.eps_ci_squared, *result.interval, result.p_value, result.plug_in, result.beta
    assert np.isnan(numbers).all()
    assert flagged(result, words)


def test_constant_and_repeated_columns_and_a_tiny_class_are_left_out():
    X1, X2, y, _ = leaky_mixture(300, 0.5, k=2, d1=5, d2=4)
    expected = conditional_dependence(X1, X2, y).eps_ci_squared
    ones = np.ones((300, 1))
    padded = conditional_dependence(np.hstack([X1, ones, X1]), np.hstack([ones, X2]), y)
    assert padded.eps_ci_squared == pytest.approx(expected)
    assert flagged(padded, "X1 is constant in 1") and flagged(padded, "X2 is constant in 1")
    y[:2] = 7
    result = conditional_dependence(X1, X2, y)
    assert result.rows == 298
    assert flagged(result, "1 of 3 classes")


def test_a_view_that_is_the_label_is_trivially_independent():
    X1, _, y, _ = leaky_mixture(200, 0, k=3, d1=5, d2=4)
    result = conditional_dependence(X1, np.eye(3)[y] / 7, y)
    assert (result.eps_ci_squared, result.p_value) == (0, 1)
    assert flagged(result, "function of the label")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"X2": np.ones((9, 2))}, "X2 has 9 rows and X1 has 10"),
        ({"X1": np.full((10, 2), np.nan)}, "X1 has missing"),
        ({"X1": [["a"]] * 10}, "X1 is not a matrix of numbers"),
        ({"X1": np.ones((10, 2, 2))}, "X1 has shape"),
        ({"y": [1, 2]}, "y has shape"),
        ({"y": ["a"] * 9 + [None]}, "y has missing"),
        ({"y": pd.array(["a"] * 9 + [pd.NA])}, "y has missing"),
        ({"y": ["a"] * 10, "classes": False}, "y does not hold numbers"),
        ({"latent": [np.nan] * 10}, "latent has missing"),
        ({"features": "cubic"}, "'linear' or 'rbf'"),
        ({"permutations": 0}, "at least 1"),
    ],
)
def test_bad_input_is_named(change, words):
    arguments = {"X1": np.eye(10), "X2": np.eye(10), "y": np.arange(10) % 2}
    with pytest.raises(InputError, match=words):
        conditional_dependence(**arguments | change)
