import shutil
from dataclasses import replace

import numpy as np
import pytest
from table_files import ingested, noisy_classes, numeric_table, saved

from pretextlab.advice import pilot, ranking
from pretextlab.advice.candidates import menu_for
from pretextlab.advice.ranking import advise
from pretextlab.advice.sample import draw_sample
from pretextlab.advice.wording import conclusion
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset
from pretextlab.sources.digits import ingest_digits


@pytest.fixture(autouse=True)
def small_pilot(monkeypatch):
    monkeypatch.setattr(pilot, "LANDMARKS", 150)
    monkeypatch.setattr(ranking, "TRIALS", 12)


def two_views(tmp_path, x1, x2, y):
    np.savez(tmp_path / "views.npz", x1=x1, x2=x2, y=y)
    return ingested(tmp_path / "views.npz", test_fraction=0.05)


def advice_on(dataset, **options):
    return advise(dataset, menu_for(dataset.info), **{"max_labels": 300, "budget": 15} | options)


def test_conditionally_independent_views_help(tmp_path):
    values, y = noisy_classes(1500, 80)
    advice = advice_on(two_views(tmp_path, values[:, :40], values[:, 40:], y))
    best = advice.ranked[0]
    assert (advice.verdict, best.candidate.name) == ("helps", "combined")
    assert conclusion(advice).startswith("Run combined")
    assert best.theory.eps_ci_squared_interval[0] < 0 < best.theory.eps_ci_squared_interval[1]
    assert 0 < best.theory.beta_interval[0] < best.theory.beta < best.theory.beta_interval[1]
    assert advice.with_more_labels.value < best.gain.value
    gains = [entry.gain.value for entry in advice.ranked]
    assert gains == sorted(gains, reverse=True)


@pytest.mark.parametrize("numbers", [False, True])
def test_shuffled_labels_are_helped_by_nothing(tmp_path, numbers):
    values, y = noisy_classes(900, 80)
    y = np.random.default_rng(1).permutation(values[:, 0] if numbers else y)
    advice = advice_on(two_views(tmp_path, values[:, :40], values[:, 40:], y))
    assert (advice.verdict, advice.metric) == ("none", "mae" if numbers else "accuracy")
    assert conclusion(advice).startswith("No pretext is likely to help.")


def test_a_label_that_one_view_cannot_tell_the_other_is_not_helped(tmp_path):
    random = np.random.default_rng(0)
    shared, own = random.standard_normal((2, 900, 3))
    x1 = np.hstack([shared, own])
    advice = advice_on(two_views(tmp_path, x1, shared, own[:, 0] + 0.1), budget=40)
    assert advice.verdict == "none"
    assert advice.whole < 0.1 < advice.guessing


def test_constant_columns_and_few_labels_give_a_cautious_no(tmp_path):
    rows = numeric_table(np.ones((60, 2)), np.arange(60) % 2)
    advice = advice_on(ingested(saved(tmp_path, rows)))
    assert advice.verdict == "none"
    assert conclusion(advice).endswith("With only 22 labels, the pilot may miss a real gain.")


def test_test_rows_are_never_opened(tmp_path):
    dataset = ingested(saved(tmp_path, numeric_table(*noisy_classes(120, 2))))
    before = advice_on(dataset)
    shutil.rmtree(dataset.folder / "test")
    assert advice_on(dataset) == before
    assert (before.labels_used, before.labels_available) == (45, 90)


def test_psi_is_learned_on_other_rows_than_it_is_judged_on(tmp_path):
    values, y = noisy_classes(200, 2)
    labels = [label if n % 4 == 0 else "" for n, label in enumerate(y)]
    sample = draw_sample(ingested(saved(tmp_path, numeric_table(values, labels))), 30, 100, 0)
    judged, learned = (set(rows["c0"].to_pylist()) for rows in (sample.labelled, sample.unlabelled))
    assert (len(sample.labelled), len(sample.unlabelled), judged & learned) == (30, 100, set())
    assert sample.unlabelled.column_names == ["c0", "c1"]


def test_too_few_labels_and_too_large_a_budget_are_refused(tmp_path):
    with pytest.raises(InputError, match="Advice needs 24 rows and 12 labels"):
        advice_on(ingested(saved(tmp_path, numeric_table(*noisy_classes(20, 2)))))
    with pytest.raises(InputError, match="Give --budget 2 to 24"):
        advice_on(ingested(saved(tmp_path, numeric_table(*noisy_classes(80, 2)))), budget=30)


def test_folding_about_keeps_inner_products():
    random = np.random.default_rng(0)
    wide = random.standard_normal((20, 3)) @ random.standard_normal((3, 5000))
    narrow = pilot.folded(wide, 512, 0)
    assert narrow.shape == (20, 512)
    assert np.linalg.norm(narrow @ narrow.T - wide @ wide.T) < 0.15 * np.linalg.norm(wide @ wide.T)


@pytest.mark.slow
def test_on_the_digits_a_combined_psi_wins_and_a_bare_rim_loses(tmp_path):
    ingest_digits(tmp_path, 0)
    dataset = Dataset(tmp_path)
    menu = replace(menu_for(dataset.info), learners=("rbf",))
    names = [e.candidate.name for e in advise(dataset, menu, max_labels=200, budget=20).ranked]
    assert names[0].startswith("combined")
    assert names[-1] in ("hide_large_center", "hide_center")
