import numpy as np
import pytest
from scipy import sparse

from pretextlab.heads.base import Examples
from pretextlab.parts.registry import resolve


def scores_of(keys, examples, features):
    head = resolve("head", keys)
    return head.predict(head.fit(examples), features)


@pytest.mark.parametrize("kind", ["ridge", "logistic"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_rare_columns_of_one_class_share_their_mean_weight(kind, form):
    labels, random = np.arange(12) % 3, np.random.default_rng(0)
    features = form(np.hstack([np.diag(random.uniform(1, 2, 12)), random.normal(size=(12, 2))]))
    exact, pooled = (
        resolve("head", {"kind": kind, "pooled": one}).fit(Examples(features, labels, 3))
        for one in (False, True)
    )
    weights = exact.arrays["weights"]
    means = np.stack([weights[:12][labels == one].mean(axis=0) for one in range(3)])
    np.testing.assert_allclose(pooled.arrays["weights"], [*means[labels], *weights[12:]], atol=1e-9)


def test_unlabelled_rows_make_up_for_large_leaves():
    X = np.random.default_rng(0).uniform(size=(1500, 4)).astype(np.float32)
    y = np.sin(8 * X[:, 0])
    examples = Examples(X[:30], y[:30], None, X[:1000])
    full, coarse, distilled = (
        np.abs(scores_of(keys, examples, X[1000:])[:, 0] - y[1000:]).mean()
        for keys in (
            {"kind": "forest", "split": "random"},
            {"kind": "forest", "split": "random", "min_leaf": 5},
            {"kind": "distilled_forest"},
        )
    )
    assert distilled < 1.15 * full < coarse


@pytest.mark.parametrize("classes", [2, 150])
def test_distilled_trees_name_the_classes_that_had_labels(classes):
    codes = np.arange(10 * classes) % classes
    X = (codes + np.random.default_rng(0).normal(0, 0.02, len(codes)))[:, None].astype(np.float32)
    examples = Examples(X[:classes], 2 * codes[:classes], 2 * classes, X)
    scores = scores_of({"kind": "distilled_forest"}, examples, X)
    assert np.mean(scores.argmax(axis=1) == 2 * codes) > 0.9
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-5)


def test_balanced_distilled_trees_weigh_a_rare_class_up():
    X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    examples = Examples(X[:200], (np.arange(200) < 20).astype(int), 2, X[:200])
    plain, balanced = (
        scores_of({"kind": "distilled_forest", "balanced": one}, examples, X[200:])[:, 1].mean()
        for one in (False, True)
    )
    assert plain < 0.15 and balanced > 0.3
