from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from stepping import Stepper, mean_of

from pretextlab.errors import InputError
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.reporting.opening import open_summary
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.loading import load_spec
from pretextlab.spec.sweep import load_sweep

SPEC = {
    "name": "made",
    "source": {"kind": "table", "label": "label"},
    "views": {"kind": "columns"},
    "methods": {"whole": {"use": "whole"}, "psi": {}},
    "evaluation": {"budgets": [40, "all"], "draws": 3},
    "diagnostics": {"enabled": False},
}


def write_table(path, sizes, shift=1.0, **more):
    """Generated: six noisy columns, of which the last three tell the classes apart."""
    random = np.random.default_rng(0)
    codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = random.normal(size=(len(codes), 6)) + shift * codes[:, None] * (np.arange(6) > 2)
    columns = {f"x{j}": x[:, j] for j in range(6)} | {"label": [f"c{code}" for code in codes]}
    pd.DataFrame(columns | more).to_csv(path, index=False)
    return str(path)


@pytest.fixture
def run(tmp_path):
    def run(sizes, *overrides, **table):
        data = write_table(tmp_path / "rows.csv", sizes, **table)
        return Stepper(load_spec(SPEC, data=data, overrides=overrides), tmp_path / "store")

    return run


def test_with_a_rare_class_the_main_metric_tells_apart_what_accuracy_cannot(run):
    summary = run([940, 60], shift=0.6).summary
    assert summary["metric"] == summary["curves"][0]["metric"] == "roc_auc"
    for name in ("whole", "psi"):
        assert mean_of(summary, name, 750) == pytest.approx(summary["constant"]["accuracy"])
    assert mean_of(summary, "whole", 750, "roc_auc") > mean_of(summary, "psi", 750, "roc_auc") + 0.1
    saved = [row["labels_saved"] for row in summary["efficiency"] if row["metric"] == "accuracy"]
    assert saved == [None, None]
    assert [row["recall"]["psi"] for row in summary["classes"]] == [1, 0]
    assert [row["train"] + row["test"] for row in summary["classes"]] == [940, 60]


def test_a_target_without_a_metric_is_an_accuracy(run):
    assert run([180, 20], "evaluation.target=0.95").summary["metric"] == "accuracy"


def test_without_test_rows_all_labels_are_cross_validated(run, tmp_path):
    stepper = run([30, 30, 1], "source.test_fraction=0", shift=3.0)
    summary = stepper.publish(tmp_path / "run")
    assert [summary["data"][key] for key in ("labelled", "scored", "test")] == [61, 61, 0]
    assert "With all 61 labels (cross-validated), psi" in summary["conclusion"]
    assert [row["recall"]["whole"] for row in summary["classes"]] == [1, 1, 0]


def test_cross_validation_keeps_groups_whole_so_that_twins_give_nothing_away(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(40, 6))).add_prefix("x")
    rows = rows.assign(label=random.choice(["a", "b"], 40)).loc[np.arange(40).repeat(5)]
    rows.assign(x0=rows["x0"] + random.random(200) / 100).to_csv(
        tmp_path / "twins.csv", index_label="person"
    )

    def accuracy(*overrides):
        settings = ["source.test_fraction=0", "head={kind: neighbours, k: 1}", *overrides]
        spec = load_spec(SPEC, data=str(tmp_path / "twins.csv"), overrides=settings)
        return mean_of(Stepper(spec, tmp_path / "store").summary, "whole", 200)

    assert accuracy("source.group=person") < 0.7 < 0.95 < accuracy()


def test_budgets_per_class_are_named_as_such(run):
    settings = "evaluation={budgets: [1, 20], per_class: true, metric: macro_f1}"
    summary = run([100, 100, 12], settings).summary
    rare = summary["classes"][2]["train"]
    budgets = {(row["per_class"], row["n_labels"]) for row in summary["curves"]}
    assert budgets == {(1, 3), (20, 40 + rare)}
    assert summary["answer"].startswith("With 1 and 20 labels a class, psi")
    assert f"With 20 labels a class ({40 + rare} in all)" in summary["conclusion"]


def test_numbers_get_r2_and_a_constant_guess(run, tmp_path):
    stepper = run([200], "evaluation.metric=r2", label=np.linspace(0, 1, 200))
    summary = stepper.publish(tmp_path / "run")
    assert list(summary["constant"]) == ["r2", "mae", "mse"] and summary["classes"] == []
    assert summary["constant"]["mae"] == pytest.approx(0.25, abs=0.05)
    assert "ahead" not in {gain["verdict"] for gain in summary["gains"]}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["evaluation.metric=r2"], "is a class. Use one of accuracy"),
        (["evaluation.budgets=[1]"], "1 is no budget"),
        (["source.test_fraction=0", "pairing.given=label"], "psi is built from all the training"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_anything_is_learned(
    run, tmp_path, overrides, message
):
    with pytest.raises(InputError, match=message):
        run([50, 50], *overrides)
    assert not (tmp_path / "store" / "encoder").exists()


def test_a_sweep_over_sources_keeps_their_titles_and_scores_apart(tmp_path):
    paths = [
        write_table(tmp_path / "easy.csv", [60, 60], 5.0),
        write_table(tmp_path / "rare.csv", [100, 20]),
    ]
    (tmp_path / "spec.yaml").write_text(str(SPEC))
    (tmp_path / "both.yaml").write_text(str({"spec": "spec.yaml", "grid": {"source.path": paths}}))
    with open_workspace() as workspace:
        summary = run_sweep(Executor(workspace), *load_sweep(str(tmp_path / "both.yaml")), None)
    assert summary.data.title == "both" and "on any of 2 sets" in summary.answer
    easy, rare = summary.conclusion.split("On ")[1:]
    assert easy.startswith("easy.csv, with 90 labels") and "against 100.0% for whole" in easy
    assert rare.startswith("rare.csv") and "ROC AUC" in rare and "accuracy" not in rare
    assert open_summary(Path(summary.folder)) == summary


def test_a_benchmark_whose_sets_all_failed_still_says_why(tmp_path):
    (tmp_path / "sour.csv").write_text("a,b\n1,2\n")
    (tmp_path / "sets.yaml").write_text("sets: {wine: {source: {path: sour.csv, label: taste}}}")
    benchmark = load_benchmark(str(tmp_path / "sets.yaml"))
    with open_workspace() as workspace:
        folder = Path(run_benchmark(Executor(workspace), benchmark, None).folder)
    summary = open_summary(folder)
    (failure,) = summary.failures
    assert failure.startswith("wine: ") and "has no column 'taste'" in failure
    assert (summary.overview().markdown(), summary.results) == ("0 of 1 sets finished.", [])
    assert "Failed: wine: " in (folder / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("second", ["number", "class"])
def test_a_second_label_is_diagnosed_on_pairs_drawn_within_the_first(tmp_path, second):
    """Both halves show the first label, and the second label is noise."""
    random, folder = np.random.default_rng(0), tmp_path / "images"
    folder.mkdir()
    rows = pd.DataFrame({"path": [f"{n}.png" for n in range(160)], "shade": ["dark", "light"] * 80})
    rows["other"] = random.random(160) if second == "number" else random.choice(["u", "v"], 160)
    rows.to_csv(folder / "labels.csv", index=False)
    for number, path in enumerate(rows["path"]):
        pixels = random.integers(0, 100, (8, 8)) + 150 * (number % 2)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / path)
    spec = SPEC | {
        "source": {"kind": "images", "label": "shade", "second_label": "other", "size": 16},
        "views": {"kind": "half"},
        "pairing": {"given": "label", "pairs": 500},
        "label_comparison": "psi",
        "diagnostics": {},
    }
    stepper = Stepper(load_spec(spec, data=str(folder)), tmp_path / "store")
    first, other = stepper.publish(tmp_path / "run")["label_comparison"]
    assert all(row["uses_labels"] for one in (first, other) for row in one["curves"])
    assert first["diagnosis"]["p_value"] > 0.01 >= other["diagnosis"]["p_value"]
    assert other["diagnosis"]["scale_free"] > 0.5
