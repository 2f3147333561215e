"""The Gaussian process and the transformed target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import r2_score

from pretextlab.errors import InputError
from pretextlab.heads import gaussian_process
from pretextlab.heads.base import Examples
from pretextlab.heads.matern import Kernel, evidence_loss
from pretextlab.heads.transformed import PowerTransform
from pretextlab.parts.registry import resolve
from pretextlab.store.state import State

KERNEL = Kernel(np.array([0.3, 1.0, 2.0]), curved=1.5, linear=0.2, noise=0.1)


def predicted(head, rows, labels, count=100):
    """For the rows after the first `count`, which are labelled."""
    head = resolve("head", head if isinstance(head, dict) else {"kind": head})
    state = head.fit(Examples(rows[:count], labels[:count], None, rows[count:]))
    return head.predict(state, rows[count:])[:, 0]


def test_the_evidence_is_scikit_learns_and_its_gradient_is_right():
    random = np.random.default_rng(0)
    rows, targets = random.normal(size=(20, 3)), random.normal(size=(20, 2))
    value, gradient = evidence_loss(KERNEL, rows, targets)

    scaled = rows * KERNEL.scales
    matrix = 1.5 * Matern(nu=2.5)(scaled) + 0.2 * scaled @ scaled.T + 1 + 0.1 * np.eye(20)
    expected = -stats.multivariate_normal(cov=matrix).logpdf(targets.T).sum()
    assert value + 20 * np.log(2 * np.pi) == pytest.approx(expected)

    def moved(steps):
        factors = np.exp(steps)
        kernel = Kernel(KERNEL.scales * factors[:3], *[1.5, 0.2, 0.1] * factors[3:])
        return evidence_loss(kernel, rows, targets)[0]

    slopes = [(moved(step) - moved(-step)) / 2e-5 for step in 1e-5 * np.eye(6)]
    np.testing.assert_allclose(gradient, slopes, rtol=1e-5)


def test_random_frequencies_stand_in_for_the_kernel():
    random = np.random.default_rng(0)
    steps = random.normal(size=(10, 3)) / 2
    found = np.cos(steps @ KERNEL.frequencies(50_000, random)).mean(axis=1)
    expected = Matern(1 / KERNEL.scales, nu=2.5)(steps, np.zeros((1, 3)))[:, 0]
    np.testing.assert_allclose(found, expected, atol=0.015)


def test_the_process_finds_the_columns_that_matter_in_any_units():
    rows, labels = make_friedman1(400, noise=1, random_state=0)
    own = predicted("gaussian_process", rows, labels)
    alike = GaussianProcessRegressor(Matern(nu=2.5), alpha=0.05, normalize_y=True)
    of_one_scale = alike.fit(rows[:100], labels[:100]).predict(rows[100:])
    assert r2_score(labels[100:], own) > max(r2_score(labels[100:], of_one_scale) + 0.05, 0.85)
    in_other_units = predicted("gaussian_process", rows * 10.0 ** np.arange(-5, 5) + 3, labels)
    np.testing.assert_allclose(in_other_units, own, atol=0.05)


def test_the_process_keeps_the_telling_ones_of_too_many_columns(monkeypatch):
    monkeypatch.setattr(gaussian_process, "MOST_COLUMNS", 5)
    rows = sparse.random_array((200, 300), density=0.3, format="csr", rng=0)
    labels = rows[:, [250]].toarray()[:, 0]
    assert r2_score(labels[100:], predicted("gaussian_process", rows, labels)) > 0.9


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 999), st.floats(0.5, 2), st.integers(-12, 12), st.booleans())
def test_the_power_is_scipys_and_the_way_back_is_exact(seed, deviation, digits, has_zero):
    labels = 10.0**digits * np.random.default_rng(seed).lognormal(0, deviation, 300)
    labels[0] *= not has_zero
    transform = PowerTransform.of(labels)
    best = stats.boxcox_normmax(labels / labels.mean() + transform.shift, method="mle")
    assert transform.power == pytest.approx(np.clip(best, 0, 1), abs=0.06)
    back = transform.inverse(transform(labels))
    np.testing.assert_allclose(back, labels, rtol=1e-9, atol=1e-12 * labels.mean())
    extremes = transform.inverse(np.array([-1e3, 1e3]))
    assert 0 <= extremes[0] < labels.mean() and extremes[1] < 2e3 * (labels.max() + labels.mean())


def test_a_product_of_factors_is_predicted_better_from_its_logarithm(tmp_path):
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 3))
    labels = np.exp(rows @ [0.6, 0.4, 0.2] + 0.3 * random.normal(size=2000))
    own, plain = (predicted(head, rows, labels) for head in ("transformed", "ridge"))
    assert np.abs(own - labels[100:]).mean() < 0.75 * np.abs(plain - labels[100:]).mean()
    assert own.min() > 0 > plain.min()
    assert own.mean() == pytest.approx(labels[100:].mean(), rel=0.1)

    head = resolve("head", {"kind": "transformed"})
    head.fit(Examples(rows[:100], labels[:100], None)).save(tmp_path)
    np.testing.assert_allclose(head.predict(State.load(tmp_path), rows[100:])[:, 0], own)


@pytest.mark.parametrize("of", [np.sin, np.exp2, np.ones_like, lambda x: np.exp(x) - 1])
def test_only_a_skewed_target_without_negative_labels_is_transformed(of):
    rows = np.random.default_rng(0).normal(size=(120, 2))
    own, plain = (predicted(head, rows, of(rows[:, 0])) for head in ("transformed", "ridge"))
    assert np.array_equal(own, plain) == (of is not np.exp2)


def test_a_transformed_head_has_the_needs_of_its_own():
    def around(kind):
        return resolve("head", {"kind": "transformed", "of": {"kind": kind}})

    assert around("svm").keeps_rows and not around("gaussian_process").keeps_rows
    assert around("distilled_forest").sees_unlabelled and not around("ridge").sees_unlabelled
    with pytest.raises(InputError, match="logistic head predicts classes"):
        around("logistic").require_task("numbers")
    with pytest.raises(ValueError, match="blend cannot be transformed"):
        around("blend")
