import json

import numpy as np
import pytest
from known_dependence import leaky_mixture, shared_latent
from scipy.stats import norm

from pretextlab import conditional_dependence
from pretextlab.diagnostics.bound import diagnose, effective_rank
from pretextlab.diagnostics.pairs import disjoint_pairs
from pretextlab.encoders.pretext.pairing.within_class import draw_pairs
from pretextlab.sources.dataset import LABEL, LATENT, Dataset


def test_terms_match_a_model_in_which_they_are_known():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    X1 = rng.normal(size=(6000, 5)) + 2 * np.eye(1, 5) * y[:, None]
    X2 = rng.normal(size=(6000, 3)) + np.column_stack([4 * y, X1[:, 1], 0 * y])
    found = diagnose(X1, X2, y, classes=True, n_labels=30, psi=X1[:, :2], eps_pre_squared=2)
    json.dumps(found, allow_nan=False)
    # One-hot labels have variance 1/2, of which X1 explains half linearly; beta^2 is 4^2 / 2.
    assert found["estimation_term"] == pytest.approx(0.25 * 2 / 30, rel=0.05)
    assert found["dependence_term"] == pytest.approx(1 / 8, rel=0.1)
    assert found["pretext_term"] == pytest.approx(2 / 8, rel=0.05)
    assert found["bayes_term"] == pytest.approx(2 * norm.cdf(-1), rel=0.08)


def test_latent_term_is_what_the_label_loses_through_the_latent():
    rng = np.random.default_rng(0)
    latent, X1 = rng.integers(3, size=4000), rng.normal(size=(4000, 4))
    X2 = np.eye(3)[latent] + rng.normal(size=(4000, 3))
    y = latent + 0.5 * X1[:, 0] + rng.normal(0, 0.2, 4000)
    found = diagnose(X1, X2, y, classes=False, n_labels=10, latent=latent, given="latent")
    assert found["latent_term"] == pytest.approx(0.25, rel=0.1)
    assert found["bayes_term"] is None


def test_resampled_pairs_are_not_counted_as_independent():
    """Given the label, the fine classes differ in this sample by chance alone."""
    X1, X2, y, _ = leaky_mixture(300, 0, k=2, d1=20, d2=20)
    fine = 20 * y + np.arange(300) % 20
    left, right = draw_pairs(fine, 20_000, seed=0)
    assert conditional_dependence(X1[left], X2[right], y[left]).interval[0] > 0
    found = diagnose(X1, X2, y, classes=True, n_labels=10, pairs=(left, right), given="label")
    assert found["interval"][0] < 0 < found["interval"][1]
    assert found["rows"] <= 150


@pytest.mark.parametrize("most_rows", [10_000, 1500])
@pytest.mark.parametrize("classes", [True, False])
def test_pairs_are_judged_given_the_class_they_were_drawn_in(classes, most_rows, monkeypatch):
    monkeypatch.setattr("pretextlab.diagnostics.bound.MAX_ROWS", most_rows)
    X1, X2, y, fine = shared_latent(2000)
    pairs = draw_pairs(fine, 50_000, seed=0)

    def interval(labels, given):
        settings = {"latent": fine, "pairs": pairs, "given": given, "n_labels": 10}
        return diagnose(X1, X2, labels, classes=classes, **settings)["interval"]

    assert interval(y, "label")[0] > 0.3
    for low, high in interval(y, "latent"), interval(fine / 3, "label"):
        assert low < 0 < high < 0.1


def test_disjoint_pairs_are_given_pairs_that_share_no_row():
    given = draw_pairs(np.arange(500) % 3, 10_000, seed=0)
    left, right = disjoint_pairs(*given, limit=250, rng=np.random.default_rng(0))
    assert len({*left, *right}) == 2 * len(left) > 400
    assert set(zip(left, right, strict=True)) <= set(zip(*given, strict=True))


def test_effective_rank_counts_evenly_shared_directions():
    rng = np.random.default_rng(0)
    psi = rng.normal(size=(3000, 4)) @ np.linalg.qr(rng.normal(size=(30, 4)))[0].T + 5
    assert effective_rank(psi) == pytest.approx(4, rel=0.02)
    assert effective_rank(np.ones((10, 3))) == 0


def test_a_single_class_gives_no_numbers_and_is_still_json():
    X1, X2, y, _ = leaky_mixture(50, 0, d1=5, d2=4)
    found = json.loads(json.dumps(diagnose(X1, X2, 0 * y, classes=True, n_labels=5)))
    assert not [name for name, value in found.items() if isinstance(value, float)]
    assert "single value" in found["flags"][0]


@pytest.mark.slow
def test_sst_pairs_are_independent_and_halves_of_a_sentence_are_not(real_data, tmp_path):
    from pretextlab.encoders.pretext.views.text import SentenceHalves, Sentences, fit_text_view
    from pretextlab.sources.sst import ingest_sst

    ingest_sst(real_data / "sst" / "trainDevTestTrees_PTB.zip", tmp_path)
    dataset = Dataset(tmp_path)
    rows = dataset.read("train")
    y, fine = (
        np.unique(rows[name].to_pylist(), return_inverse=True)[1] for name in (LABEL, LATENT)
    )
    X1, X2 = fit_text_view(Sentences(), dataset, 0).split(rows)
    for given, drawn_in in ("label", y), ("latent", fine):
        pairs = draw_pairs(drawn_in, 1_000_000, seed=0)
        found = diagnose(
            X1, X2, y, classes=True, n_labels=10, latent=fine, pairs=pairs, given=given
        )
        assert found["interval"][0] < 0 < found["interval"][1] < 0.2
        assert found["p_value"] > 0.01
    X1, X2 = fit_text_view(SentenceHalves(), dataset, 0).split(rows)
    found = diagnose(X1, X2, y, classes=True, n_labels=10)
    assert found["interval"][0] > 1
    assert found["p_value"] <= 0.005


def test_mean_partners_give_the_dependence_of_the_partners_themselves():
    random = np.random.default_rng(0)
    y = random.integers(3, size=4000)
    X1 = np.eye(3, 6)[y] + random.normal(size=(4000, 6))
    means = 2 * np.eye(3, 4)[y] + 0.3 * X1[:, :4]
    partners = means + random.normal(size=means.shape)
    drawn = diagnose(X1, partners, y, classes=True, n_labels=10)
    averaged = diagnose(X1, partners, y, mean_partners=means, classes=True, n_labels=10)
    for term in ("eps_ci_squared", "scale_free", "beta"):
        assert averaged[term] == pytest.approx(drawn[term], rel=0.15)
    assert np.ptp(averaged["interval"]) < np.ptp(drawn["interval"])
