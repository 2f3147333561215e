import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from pretextlab.heads import relevance
from pretextlab.heads.base import Examples
from pretextlab.heads.relevance import RelevanceHead
from pretextlab.heads.ridge import RidgeHead


def words(count, seed, width=200):
    """Texts as rows of 0 and 1, whose first three words are their tags."""
    rows = np.random.default_rng(seed).random((count, width)) < 0.15
    return sparse.csr_array(rows, dtype=np.float32), rows[:, :3]


def scikit_learn(rows, target, weights, one_sided):
    """Ridge on columns that are scaled by their correlation with `target`."""
    centred = rows - np.average(rows, axis=0, weights=weights)
    squares = weights @ centred**2
    damping = relevance.DAMPING * np.sqrt(squares.sum() / len(rows))
    scale = (weights * target) @ centred / (np.sqrt(squares) + damping)
    scale = scale.clip(0) if one_sided else np.abs(scale)
    scale /= np.sqrt(scale**2 @ squares / len(rows))
    return Ridge(10).fit(rows * scale, target, weights).predict(rows * scale)


@settings(max_examples=15)
@given(st.integers(0, 99), st.booleans(), st.sampled_from(["tags", "classes", "numbers"]))
def test_it_is_ridge_on_scaled_columns(seed, is_sparse, task):
    features, tags = words(60, seed, 30)
    labels = {"tags": tags, "classes": tags[:, 0].astype(int), "numbers": tags @ [1.0, -2, 3]}[task]
    count = {"tags": 3, "classes": 2, "numbers": None}[task]
    examples = Examples(features if is_sparse else features.toarray(), labels, count)
    weights = 30 / np.bincount(labels)[labels] if task == "classes" else np.ones(60)
    head, rows = RelevanceHead(balanced=True), features.toarray().astype(float)
    found = head.predict(head.fit(examples), examples.features)
    one_sided = is_sparse and task != "numbers"
    expected = [scikit_learn(rows, one, weights, one_sided) for one in examples.targets().T]
    np.testing.assert_allclose(found.T, expected, atol=0.01)


def test_outputs_in_blocks_give_the_same(monkeypatch):
    examples = Examples(*words(60, 0), 3)
    whole = RelevanceHead().fit(examples).arrays["weights"]
    monkeypatch.setattr(relevance, "OUTPUTS_AT_ONCE", 2)
    np.testing.assert_allclose(RelevanceHead().fit(examples).arrays["weights"], whole, atol=2e-3)


@pytest.mark.parametrize("pooled", [False, True])
def test_it_finds_keywords_that_ridge_drowns(pooled):
    examples, (new, tags) = Examples(*words(40, 0), 3), words(500, 1)
    own, plain = (
        average_precision_score(tags, head.predict(head.fit(examples), new))
        for head in (RelevanceHead(pooled=pooled), RidgeHead())
    )
    assert own > 0.95 > plain + 0.05


def test_a_pooled_rare_word_weighs_for_one_tag_only():
    features, tags = words(20, 0)
    weights = RelevanceHead(pooled=True).fit(Examples(features, tags, 3)).arrays["weights"]
    tags_of_word = np.count_nonzero(weights, axis=1)
    is_rare = features.sum(axis=0) < 5
    assert tags_of_word[is_rare].max() == 1 < tags_of_word[~is_rare].max()
