import shutil
from dataclasses import replace

import numpy as np
import pytest
from advising import quick_methods, ranking_of, read, topical_texts
from table_files import noisy_classes, numeric_table, saved

from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import CONSTANT
from pretextlab.pipeline.advice import ranking, reduced_psi
from pretextlab.pipeline.advice.ranking import rank
from pretextlab.pipeline.advice.sample import draw_sample
from pretextlab.pipeline.advice.summary import conclusion
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.loading import load_spec
from pretextlab.store.store import Store


@pytest.fixture(autouse=True)
def small_pilot(monkeypatch):
    monkeypatch.setattr(reduced_psi, "LANDMARKS", 150)
    monkeypatch.setattr(ranking, "FITS", 12)


def two_views(tmp_path, x1, x2, y):
    np.savez(tmp_path / "views.npz", x1=x1, x2=x2, y=y)
    return tmp_path / "views.npz"


@pytest.mark.slow
def test_conditionally_independent_views_help(tmp_path):
    values, y = noisy_classes(1500, 80)
    found = ranking_of(two_views(tmp_path, values[:, :40], values[:, 40:], y))
    best = next(entry for entry in found.ranked if entry.candidate.masks)
    assert (found.verdict, best.candidate.name) == ("helps", "combined")
    assert best.gain.interval[0] > 0
    assert (
        best.bound_terms.eps_ci_squared_interval[0]
        < 0
        < best.bound_terms.eps_ci_squared_interval[1]
    )
    assert (
        0
        < best.bound_terms.beta_interval[0]
        < best.bound_terms.beta
        < best.bound_terms.beta_interval[1]
    )
    assert found.with_more_labels.value < best.gain.value
    gains = [entry.gain.value for entry in found.ranked]
    assert gains == sorted(gains, reverse=True)
    assert best.gain.value == pytest.approx(best.gain.score - max(found.baselines.values()))


@pytest.mark.slow
@pytest.mark.parametrize("shuffled", [False, True])
def test_neighbours_help_on_topics_and_not_on_their_shuffled_labels(tmp_path, shuffled):
    labels, texts = zip(*topical_texts(2000, 120, "abcd"), strict=True)
    if shuffled:
        labels = [*np.random.default_rng(0).permutation(labels[:120]), *labels[120:]]
    rows = [["label", "text"], *zip(labels, texts, strict=True)]
    found = ranking_of(saved(tmp_path, rows), "text=text", budget=20)
    assert found.verdict == ("none" if shuffled else "helps")
    assert shuffled or conclusion(found).startswith("Run neighbours. With 20 labels its accuracy")
    assert {"tfidf", "tfidf_svd", "whole", CONSTANT} <= set(found.baselines)


@pytest.mark.slow
@pytest.mark.parametrize("numbers", [False, True])
def test_shuffled_labels_are_helped_by_nothing(tmp_path, numbers):
    values, y = noisy_classes(600, 40)
    y = np.random.default_rng(1).permutation(values[:, 0] if numbers else y)
    found = ranking_of(two_views(tmp_path, values[:, :20], values[:, 20:], y))
    assert (found.verdict, found.metric.name) == ("none", "mae" if numbers else "accuracy")
    assert conclusion(found).startswith("No pretext is likely to help.")


@pytest.mark.slow
def test_a_number_that_one_view_cannot_tell_the_other_is_not_helped(tmp_path):
    shared, own = np.random.default_rng(0).standard_normal((2, 600, 3))
    path = two_views(tmp_path, np.hstack([shared, own]), shared, own[:, 0] + 0.1)
    found = ranking_of(path, budget=40)
    assert found.verdict == "none" and found.ranked[0].gain.value < 0
    assert found.baselines["whole"] < 0.1 < found.baselines[CONSTANT]
    assert list(found.baselines.values()) == sorted(found.baselines.values())


@pytest.mark.slow
def test_the_gain_is_over_the_strongest_baseline_and_not_the_linear_one(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(600) % 2
    angles, radii = random.uniform(0, 2 * np.pi, 600), 1 + 2 * y + 0.1 * random.normal(size=600)
    rings = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    found = ranking_of(saved(tmp_path, numeric_table(rings, y)), budget=50)
    best = found.ranked[0].gain
    assert best.baseline > found.baselines["whole"] + 0.2
    assert (found.verdict, best.against) == ("none", "columns_svm")


@pytest.mark.slow
def test_codes_for_missing_values_change_nothing_but_bring_a_warning(tmp_path):
    values, y = noisy_classes(500, 3)
    values += y[:, None]
    clean = ranking_of(saved(tmp_path, numeric_table(values, y)), budget=50)
    values[np.arange(9) * 50, np.arange(9) % 3] = 999_999
    coded = ranking_of(saved(tmp_path, numeric_table(values, y), "coded.csv"), budget=50)
    assert coded.verdict == clean.verdict
    assert coded.baselines == pytest.approx(clean.baselines, abs=0.03)
    assert clean.warnings == [] and ["999999" in text for text in coded.warnings] == [True]


@pytest.mark.slow
def test_a_rare_class_is_judged_by_ranking_and_gets_a_budget_that_holds_some(tmp_path):
    y = 1 * (np.arange(800) % 25 == 0)
    values = np.random.default_rng(0).normal(size=(800, 3)) + [1.5, 0, 0] * y[:, None]
    found = ranking_of(saved(tmp_path, numeric_table(values, y)), budget=None, max_labels=None)
    assert (found.metric.name, found.baselines[CONSTANT]) == ("roc_auc", 0.5)
    assert found.ranked[0].gain.budget > 50 and found.ranked[0].gain.baseline > 0.7
    assert np.ptp([entry.gain.score for entry in found.ranked]) > 0.1


def test_one_row_of_the_other_class_is_refused(tmp_path):
    labels = ["rare", *["usual"] * 19, *[""] * 40]
    with pytest.raises(InputError, match="outside the commonest class are too few"):
        ranking_of(saved(tmp_path, numeric_table(noisy_classes(60, 2)[0], labels)), budget=5)


def test_constant_columns_and_few_labels_give_a_cautious_no(tmp_path):
    found = ranking_of(saved(tmp_path, numeric_table(np.ones((60, 2)), np.arange(60) % 2)))
    assert found.verdict == "none"
    assert conclusion(found).endswith("With only 30 labels, the pilot may miss a real gain.")


def test_test_rows_are_never_opened(tmp_path):
    path = saved(tmp_path, numeric_table(*noisy_classes(120, 2)))
    run, _, data = read(path, "test_fraction=0.25")
    dataset = run.workspace.dataset(data)
    shutil.rmtree(dataset.folder / "test")
    found = rank(run, data, quick_methods(dataset), budget=15)
    assert (found.labels_used, found.labels_available) == (45, 90)


def test_psi_is_learned_on_other_rows_than_it_is_judged_on(tmp_path):
    values, y = noisy_classes(200, 2)
    labels = [label if n % 4 == 0 else "" for n, label in enumerate(y)]
    run, _, data = read(saved(tmp_path, numeric_table(values, labels)))
    sample = draw_sample(run, data, 30, 100, 0)
    judged, learned = (set(rows["c0"].to_pylist()) for rows in (sample.labelled, sample.unlabelled))
    assert (len(sample.labelled), len(sample.unlabelled), judged & learned) == (30, 100, set())
    assert "@label" not in run.workspace.dataset(sample.fitting_data).schema.names


def test_too_few_labels_and_too_large_a_budget_are_refused(tmp_path):
    with pytest.raises(InputError, match="Advice needs 24 rows and 12 labels"):
        ranking_of(saved(tmp_path, numeric_table(*noisy_classes(20, 2))))
    with pytest.raises(InputError, match="Give --budget 2 to 32"):
        ranking_of(saved(tmp_path, numeric_table(*noisy_classes(80, 2))), budget=40)


def test_the_count_sketch_about_keeps_inner_products():
    random = np.random.default_rng(0)
    wide = random.standard_normal((20, 3)) @ random.standard_normal((3, 5000))
    narrow = reduced_psi.count_sketch(wide, 512, 0)
    assert narrow.shape == (20, 512)
    assert np.linalg.norm(narrow @ narrow.T - wide @ wide.T) < 0.15 * np.linalg.norm(wide @ wide.T)


@pytest.mark.slow
def test_among_the_digits_masks_a_combined_psi_wins_and_a_bare_rim_loses(tmp_path):
    run = Executor(Workspace(Store(str(tmp_path))))
    data = run(ingest, load_spec("digits").source, 0)
    methods = quick_methods(run.workspace.dataset(data))
    methods = replace(methods, recipes=[], masks=replace(methods.masks, learners=("rbf",)))
    names = [e.candidate.name for e in rank(run, data, methods, max_labels=200, budget=20).ranked]
    assert names[0].startswith("combined")
    assert names[-1] in ("hide_large_center", "hide_center")
