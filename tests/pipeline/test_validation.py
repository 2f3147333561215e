"""Where validation rows come from, and what a run and a sweep choose on them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.linear_model import RidgeClassifier
from sweeping import BANDWIDTH, FOURIER, rings, spec_on, sweep_of, swept, with_shuffled_test_labels

import pretextlab
from pretextlab import InputError
from pretextlab.pipeline.steps.data import read_for_fit, read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.validation import validation_of
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.reporting.opening import open_summary
from pretextlab.sources.dataset import GROUP, LABEL, ROW
from pretextlab.spec.loading import load_spec

GRID = {BANDWIDTH: [0.001, 0.5, 300]}


def sides(spec, keep_inputs=False):
    """The kind of the validation rows, and the tables of the rows that train and validate."""
    spec = load_spec(spec)
    with open_workspace() as workspace:
        run, methods = Executor(workspace), spec.methods.values()
        data = read_source(run, spec.source, 0)
        found = validation_of(run, data, spec.evaluation, methods, 0, keep_inputs=keep_inputs)
        dataset = workspace.dataset(found.data)
        return found.kind, *(dataset.read(side).to_pandas() for side in ("train", "test"))


@pytest.mark.parametrize("word", ["validation", "valid", "Val", " DEV"])
def test_the_rows_that_the_data_marks_validate_and_do_not_train(tmp_path, word):
    rows = rings(50, 20, 30).replace({"split": {"validation": word}})
    kind, train, validation = sides(spec_on(rows, tmp_path))
    assert (kind, [*train[ROW]], [*validation[ROW]]) == ("own", [*range(50)], [*range(50, 70)])


def test_a_fit_learns_from_them_too(tmp_path):
    spec = load_spec(spec_on(rings(50, 20, 30), tmp_path))
    with open_workspace() as workspace:
        dataset = workspace.dataset(read_for_fit(Executor(workspace), spec.source, 0))
        assert dataset.read("train")[ROW].to_pylist() == [*range(70)]
        assert dataset.count("test") == 30


def test_they_train_where_no_other_row_has_a_label(tmp_path):
    rows = rings(50, 20, 30)
    rows.loc[rows["split"] == "train", "label"] = None
    kind, train, _ = sides(spec_on(rows, tmp_path))
    assert (kind, len(train), train[LABEL].count()) == ("cross-validated", 70, 20)


def test_drawn_rows_keep_groups_whole_and_are_no_test_rows(tmp_path):
    spec = spec_on(rings().assign(person=lambda rows: rows.index // 8), tmp_path)
    spec["source"]["group"] = "person"
    kind, train, validation = sides(spec)
    assert (kind, len(train), len(validation)) == ("drawn", 192, 48)
    assert sorted([*train[ROW], *validation[ROW]]) == [*range(240)]
    assert set(train[GROUP]).isdisjoint(validation[GROUP])
    _, kept, same = sides(spec, keep_inputs=True)
    assert same.equals(validation) and len(kept) == 240
    assert set(kept[ROW][kept[LABEL].isna()]) == set(validation[ROW])


@pytest.mark.parametrize(
    ("train", "fraction", "expected"),
    [
        (100, None, ("cross-validated", 0)),
        (100, 0.3, ("drawn", 30)),
        (240, 0, ("cross-validated", 0)),
    ],
)
def test_few_labels_are_cross_validated_unless_a_share_is_set(tmp_path, train, fraction, expected):
    spec = spec_on(rings(train), tmp_path, evaluation={"validation_fraction": fraction})
    kind, trained, validation = sides(spec)
    assert (kind, len(validation)) == expected and len(trained) + len(validation) == train


@pytest.mark.parametrize("sizes", [(240, 0), (80, 0), (80, 60)], ids=["drawn", "folds", "own"])
@pytest.mark.slow
def test_with_the_test_labels_shuffled_a_sweep_chooses_the_same(tmp_path, no_figures, sizes):
    rows = rings(*sizes)
    real, shuffled = (
        swept(tmp_path, spec_on(own, tmp_path / name), grid=GRID)
        for name, own in {"real": rows, "shuffled": with_shuffled_test_labels(rows)}.items()
    )
    assert real.best.settings == shuffled.best.settings == {BANDWIDTH: 0.5}
    assert (real.curves, real.best.validation) == (shuffled.curves, shuffled.best.validation)
    assert shuffled.best.test.high < real.best.test.low
    assert real.best.validation_labels == (sizes[1] or {240: 48, 80: 80}[sizes[0]])
    assert f"was chosen on {real.best.validation_labels} " in real.overview().markdown()
    assert {point.features for point in real.test_curves} == {"raw", "psi bandwidth=0.5"}


def test_both_scores_of_a_choice_are_those_of_scikit_learn(tmp_path, no_figures):
    rows = rings(90, 40, 50)
    rows["label"] = np.where(rows["a"] + np.sin(9 * rows["b"]) > 0, "up", "down")
    methods = {"raw": {"encoder": {"kind": "columns", "numbers": "raw"}}}
    spec = spec_on(rows, tmp_path, methods=methods, evaluation={"budgets": ["all"]})
    found = swept(tmp_path, spec, grid={"head.alpha": [0.01, 1e5]}).best
    train, *scored = (rows[rows["split"] == side] for side in ("train", "validation", "test"))
    model = RidgeClassifier(found.settings["head.alpha"]).fit(train[[*"ab"]], train["label"])
    expected = [model.score(own[[*"ab"]], own["label"]) for own in scored]
    assert [found.validation.mean, found.test.mean] == pytest.approx(expected)
    assert found.settings == {"head.alpha": 0.01}


def test_the_test_score_of_a_sweep_is_that_of_a_run_of_its_choice(tmp_path, no_figures):
    spec = spec_on(rings(), tmp_path)
    chosen = swept(tmp_path, spec, grid=GRID)
    every = swept(tmp_path, spec, grid=GRID, score_on_test="all")
    alone = pretextlab.run(spec, overrides=[f"{BANDWIDTH}=0.5"], mlflow=False).summary["curves"]
    expected = [(p["mean"], p["low"], p["high"]) for p in alone if p["features"] == "psi"]
    for curves in (chosen.test_curves, every.curves):
        assert [(p.mean, p.low, p.high) for p in curves if "=0.5" in p.features] == expected
    assert (chosen.scored_on, every.scored_on, chosen.best) == ("validation", "test", every.best)
    assert chosen.best.test.mean == pytest.approx((expected[0][0] + expected[1][0]) / 2)


def test_a_sweeps_gain_is_against_the_baseline_at_its_own_best_setting(tmp_path, no_figures):
    """One key moves both methods, and the setting that suits psi ruins the baseline."""
    fourier = {"encoder": FOURIER | {"bandwidth": 0.5}}
    methods = {"base": fourier | {"role": "baseline"}, "psi": fourier | {"role": "learned"}}
    spec = spec_on(rings(), tmp_path, methods=methods, evaluation={"budgets": ["all"]})
    both = [
        {name: {"encoder": {"bandwidth": width}} for name, width in zip(methods, pair, strict=True)}
        for pair in ((0.001, 0.5), (0.5, 0.001))
    ]
    summary = swept(tmp_path, spec, grid={"methods": both})
    chosen = {point.summary.curves[0].mean for point in summary.points}
    base, psi = (point for point in summary.test_curves if point.metric == summary.best.metric)
    assert summary.best.settings == {"methods": both[0]} and max(chosen) > min(chosen) + 0.2
    assert base.mean == psi.mean > 0.8 and "ahead" not in summary.answer


def test_the_seeds_of_a_sweep_share_a_drawn_split_and_widen_its_intervals(tmp_path, no_figures):
    spec = spec_on(rings(320, test=0).drop(columns="split"), tmp_path)
    del spec["source"]["split"]
    summary = swept(tmp_path, spec, grid={BANDWIDTH: [0.5, 3]}, seeds=[0, 1, 2])
    assert len({point.summary.data.digest for point in summary.points}) == 1
    seeds = [point.summary.curves for point in summary.points if point.settings[BANDWIDTH] == 0.5]
    own = [next(point for point in curves if point.features == "psi") for curves in seeds]
    pooled = next(point for point in summary.curves if point.features == "psi bandwidth=0.5")
    assert pooled.mean == pytest.approx(np.mean([point.mean for point in own]))
    assert pooled.high - pooled.low > np.mean([point.high - point.low for point in own])


def test_without_test_rows_a_sweep_says_that_its_best_is_optimistic(tmp_path, no_figures):
    summary = swept(tmp_path, spec_on(rings(80, test=0), tmp_path), grid=GRID)
    assert summary.best.test is None and "optimistic" in summary.conclusion
    assert [table.title.split()[0] for table in summary.overview().tables] == ["Cross-validated"]


def test_validation_rows_of_one_class_are_refused_by_a_sweep_but_stop_no_run(tmp_path, no_figures):
    rows = rings(60, 10)
    rows.loc[rows["split"] == "validation", "label"] = "far"
    spec = spec_on(rows, tmp_path, evaluation={"metric": "roc_auc", "budgets": [20], "draws": 2})
    assert "10 validation labels" in swept(tmp_path, spec, grid=GRID).failures[0]
    spec["methods"]["other"] = spec["methods"]["psi"] | {"head": {"alpha": 1}}
    summary = pretextlab.run(spec, mlflow=False).summary
    assert "best" not in summary and "No method or epoch was chosen" in summary["warnings"][-1]


def test_a_run_answers_for_the_method_that_the_validation_rows_chose(tmp_path, no_figures):
    """The test labels follow another rule, under which the other learned method is far better."""
    rows = rings()
    tested = rows["split"] == "test"
    rows.loc[tested, "label"] = np.where(rows["a"][tested] > 0, "near", "far")
    rows.loc[~tested & (rows["a"] > 1.5), "label"] = "near"
    methods = {
        "straight": {"encoder": {"kind": "columns"}, "role": "learned"},
        "curve": {"encoder": FOURIER | {"bandwidth": 0.5}, "role": "learned"},
    }
    summary = pretextlab.run(spec_on(rows, tmp_path, methods=methods), mlflow=False).summary
    on_test = {gain["features"]: gain["score"] for gain in summary["gains"]}
    assert on_test["straight"] > on_test["curve"] + 0.1
    assert (summary["best"]["method"], summary["best"]["validation_labels"]) == ("curve", 48)
    assert "curve" in summary["answer"] and "straight" not in summary["answer"]
    assert summary["data"]["labelled"] == 240


def test_a_method_that_needs_every_label_cannot_be_chosen_by_cross_validation(tmp_path):
    pretext = {"views": {"kind": "columns"}, "pairing": {"given": "label"}}
    spec = spec_on(rings(60), tmp_path, methods={"psi": pretext})
    assert sides(spec)[0] == "drawn"
    spec["evaluation"]["validation_fraction"] = 0
    summary = swept(tmp_path, spec, grid={"head.alpha": [1, 2]})
    assert "psi cannot be cross-validated. Set it to 0.2" in summary.failures[0]


@pytest.mark.slow
def test_a_sweep_is_repeated_from_its_folder_alone(tmp_path, monkeypatch):
    spec = spec_on(rings(80), tmp_path / "data")
    (own := tmp_path / "own").mkdir()
    (own / "spec.yaml").write_text(yaml.safe_dump(spec | {"source": {"split": "split"}}))
    grid = {BANDWIDTH: [0.5, 5], "source.path": ["../data/rows.csv"]}
    keys = {"spec": "spec.yaml", "set": {"head.alpha": 3, "source.kind": "table"}, "grid": grid}
    (own / "tried.yaml").write_text(yaml.safe_dump(keys))
    first = sweep_of(own / "tried.yaml", overrides=["evaluation.budgets=[30]"])
    own.rename(tmp_path / "gone")
    own.mkdir()
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "empty"))
    command, file = first.repeat
    again = sweep_of(file)
    assert command == "sweep" and Path(file).parent == Path(first.folder)
    assert [(p.n_labels, p.mean, p.low) for p in again.curves + again.test_curves] == [
        (p.n_labels, p.mean, p.low) for p in first.curves + first.test_curves
    ]
    assert again.points[0].summary.n_labels == 30
    assert open_summary(Path(again.folder)) == again
    for name in ("table.tex", "settings.png", "settings.pdf", "curves.svg", "test_curves.csv"):
        assert Path(again.folder, name).stat().st_size


@pytest.mark.parametrize("fraction", [-0.1, 1, "a fifth"])
def test_a_share_that_is_none_is_refused(fraction):
    with pytest.raises(InputError, match=r"evaluation\.validation_fraction"):
        load_spec("digits", overrides=[f"evaluation.validation_fraction={fraction}"])
