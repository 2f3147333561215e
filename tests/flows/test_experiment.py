"""The command line, with real Prefect, Dask and MLflow servers."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lab import eventually
from records import flow_runs, mlflow, mlflow_runs
from stepping import SMALL_OPTIONS, mean_of, write_treebank

import pretextlab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("trees"))


@pytest.fixture(scope="module")
def summary(lab, trees):
    done = lab.run("run", "sst", "--data", trees, *SMALL_OPTIONS, "--set", "name=one", "--json")
    assert done.returncode == 0, done.stderr
    assert "ingest: " not in done.stderr and "Ridge on" not in done.stderr
    return json.loads(done.stdout)


def test_standard_output_is_the_summary_of_the_run(summary):
    assert summary == json.loads((Path(summary["folder"]) / "summary.json").read_text())
    assert (summary["format"], summary["data"]["train"], summary["data"]["test"]) == (1, 240, 80)


def test_mlflow_has_a_parent_and_a_child_for_each_curve(lab, summary):
    runs = {run["run_name"]: run for run in mlflow_runs(lab, "one")}
    assert {run["status"] for run in runs.values()} == {"FINISHED"}
    parent = runs.pop(summary["id"])
    assert parent["params"]["pairing.pairs"] == "5000"
    assert parent["tags"]["version.numpy"] == np.__version__
    assert parent["inputs"]["dataset_inputs"][0]["dataset"]["digest"] == summary["data"]["digest"]
    assert parent["tags"]["claims/exact_beats_words/verdict"] == "holds"
    assert summary["claims"][0]["claim"] in parent["tags"]["mlflow.note.content"]
    files = mlflow(lab, "GET", "artifacts/list", run_id=summary["mlflow_run_id"])["files"]
    assert {"curves.png", "report.html", "spec.yaml", "model"} <= {file["path"] for file in files}
    assert set(runs) == {"raw", "psi_exact", "psi_latent"}
    for name, run in runs.items():
        assert run["tags"]["mlflow.parentRunId"] == summary["mlflow_run_id"]
        asked = {"run_id": run["run_id"], "metric_key": "accuracy", "max_results": 100}
        curve = mlflow(lab, "GET", "metrics/get-history", **asked)["metrics"]
        expected = {budget: mean_of(summary, name, budget) for budget in (10, 40)}
        assert {point["step"]: point["value"] for point in curve} == expected
    assert runs["psi_exact"]["metrics"]["diagnostics/beta"] == summary["diagnostics"][0]["beta"]
    for key in ("eps_ci", "same_class", "same_class_by_chance"):
        assert runs["psi_exact"]["metrics"][f"pairs/{key}"] == summary["pairings"][0][key]


def test_the_flow_runs_page_has_its_tasks_the_table_and_a_link(lab, summary):
    (run,) = flow_runs(lab, "name=one")
    assert run["state_type"] == "COMPLETED"
    of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    wanted = {"ingest", "pair psi_exact", "learn psi_latent", "evaluate raw", "publish"}
    eventually(lambda: wanted <= {t["name"] for t in lab.api("POST", "/task_runs/filter", of_run)})
    logs = {"logs": {"flow_run_id": {"any_": [run["id"]]}}}
    eventually(lambda: "ingest: " in str(lab.api("POST", "/logs/filter", logs)))
    (result,) = [a for a in lab.api("POST", "/artifacts/filter", of_run) if a["key"] == "result"]
    assert f"{100 * mean_of(summary, 'raw', 40):.1f}%" in result["data"]
    assert lab.status["mlflow_url"] + summary["mlflow_view"] in result["data"]


def test_the_mlflow_model_takes_raw_text(lab, summary):
    texts = ["good1 good2 word3", "bad4 unseen"]
    script = (
        "import json, sys, mlflow, pandas; model = mlflow.pyfunc.load_model(sys.argv[1]);"
        "texts = sys.argv[2:]; forms = texts, pandas.DataFrame({'text': texts});"
        "print(json.dumps([model.predict(form).tolist() for form in forms]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, f"runs:/{summary['mlflow_run_id']}/model", *texts],
        env=lab.env | lab.exports,
    )
    expected = pretextlab.load(summary["folder"]).transform(texts)
    np.testing.assert_array_equal(json.loads(printed), [expected, expected])


def test_runs_lists_results_and_clean_leaves_them_whole(lab, summary, tmp_path):
    listed = json.loads(lab.run("runs", "--json").stdout)["runs"]
    assert summary["id"] in [run["id"] for run in listed]
    cleaned = lab.run("clean")
    assert cleaned.stdout.startswith("Freed") and not list(lab.home.glob("store/encoder/*"))
    shown = lab.run("runs", "one").stdout
    assert shown.startswith(summary["answer"]) and "used all the training labels" in shown
    assert "psi_exact *" in shown and "* The pretext was built from all the training" in shown
    assert pretextlab.load(summary["folder"]).transform(["good1"]).shape == (1, 300)


def test_bad_input_exits_with_2_and_one_message_and_leaves_nothing(lab, tmp_path):
    broken = write_treebank(tmp_path / "broken")
    (broken / "test.txt").write_text("(3 (2 open)")
    done = lab.run("run", "sst", "--data", broken, "--set", "name=broken", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"Error: {broken}/test.txt, line 1: malformed tree")
    assert not list(lab.home.glob("runs/**/broken-*")) and not mlflow_runs(lab, "broken")
    assert not list(lab.home.glob("store/.drafts/*/*"))


def test_only_a_change_runs_again_and_only_a_passing_fault_is_retried(lab, tmp_path):
    script = """
import json, sys
from pathlib import Path
from pretextlab.flows.experiment import experiment
from pretextlab.sources import sst

read, faults = sst.ingest_sst, [ConnectionResetError()]
def flaky(*arguments):
    if faults:
        raise faults.pop()
    read(*arguments)
sst.ingest_sst = flaky

def run():
    settings = ["methods={psi_exact: null, psi_latent: null, psi_neighbours: null}"]
    settings += ["evaluation.budgets=[10]"]
    return experiment("sst", sys.argv[1], overrides=settings, only_if_changed=True)["id"]
ids = [run(), run()]
with Path(sys.argv[1], "train.txt").open("a") as file:
    file.write("(4 new)")
print(json.dumps([*ids, run(), len(faults)]))
"""
    command = [sys.executable, "-c", script, write_treebank(tmp_path, train=77)]
    printed = subprocess.check_output(command, env=lab.env | lab.prefect_variables)
    first, unchanged, changed, faults_left = json.loads(printed)
    assert first == unchanged != changed and faults_left == 0


def test_a_sweep_shares_steps_and_names_the_points_that_failed(lab, trees, tmp_path):
    (tmp_path / "grid.yaml").write_text(
        "spec: sst\nset: {methods: {psi_latent: null, psi_neighbours: null}, "
        "diagnostics.enabled: false}\n"
        "grid: {pairing.pairs: [500, 5000], evaluation.budgets: [[10], [9999]]}\nseeds: [0, 1]\n"
    )
    store = tmp_path / "store"
    arguments = ("sweep", tmp_path / "grid.yaml", "--data", trees, "--json")
    done = lab.run(*arguments, PRETEXTLAB_STORE=str(store))
    assert done.returncode == 1 and "4 of 8 points failed" in done.stderr, done.stderr
    assert "pairs=500 budgets=[9999] seed=1: evaluation.budgets asks for 9999" in done.stderr
    summary = json.loads(done.stdout)
    # For each seed on the validation rows, and again for the choice on the test rows.
    counts = [len(list((store / kind).iterdir())) for kind in ("dataset", "view", "pairing")]
    assert counts == [1 + 1, 2 + 2, 4 + 2]
    seeds = [p["summary"] for p in summary["points"] if "pairs=500 budgets=[10]" in p["name"]]
    expected = np.mean([mean_of(one, "psi_exact", 10) for one in seeds])
    assert mean_of(summary, "psi_exact pairs=500 budgets=[10]", 10) == pytest.approx(expected)
    assert mean_of(summary, "raw", 10) > 0
    assert (Path(summary["folder"]) / "curves.png").exists()
    statuses = {run["run_name"]: run["status"] for run in mlflow_runs(lab, "grid")}
    assert statuses["psi_exact pairs=500 budgets=[10] seed=1"] == "FINISHED"
    assert statuses["pairs=500 budgets=[9999] seed=1"] == statuses[summary["id"]] == "FAILED"

    shown = runs_in_view(lab, summary)
    failed = {point["name"] for point in summary["points"] if "error" in point}
    means = {"raw", "psi_exact pairs=500 budgets=[10]", "psi_exact pairs=5000 budgets=[10]"}
    assert set(shown) == means | failed
    mean = shown["psi_exact pairs=500 budgets=[10]"]
    assert mean["params"]["pairing.pairs"] == "500"
    assert mean["metrics"]["accuracy_at/10"] == pytest.approx(expected)


def test_a_sweep_without_seeds_shows_each_curve_once(lab, trees, tmp_path):
    (tmp_path / "plain.yaml").write_text(
        "spec: sst\ngrid: {pairing.pairs: [500, 5000]}\n"
        "set: {methods: {psi_latent: null, psi_neighbours: null}, diagnostics.enabled: false, "
        "evaluation.budgets: [10]}\n"
    )
    done = lab.run("sweep", tmp_path / "plain.yaml", "--data", trees, "--json")
    assert done.returncode == 0, done.stderr
    shown = runs_in_view(lab, json.loads(done.stdout))
    assert set(shown) == {"raw", "psi_exact pairs=500", "psi_exact pairs=5000"}
    names = [run["run_name"] for run in mlflow_runs(lab, "plain")]
    assert len(names) == len(set(names))


def test_each_trial_of_a_search_is_a_named_run_with_named_tasks(lab, trees, tmp_path):
    (tmp_path / "found.yaml").write_text(
        "spec: sst\nsearch: {trials: 3, parallel: 2, space: {pairing.pairs: {log: [300, 5000]}}}\n"
        "set: {methods: {psi_latent: null, psi_neighbours: null}, diagnostics.enabled: false, "
        "evaluation.budgets: [10]}\n"
    )
    done = lab.run("sweep", tmp_path / "found.yaml", "--data", trees, "--json")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    names, best = [point["name"] for point in summary["points"]], summary["best"]
    shown = runs_in_view(lab, summary)
    assert set(shown) == {"raw", *(f"psi_exact {name}" for name in names)} and len(names) == 3
    assert shown[best["features"]]["params"]["pairing.pairs"] == str(*best["settings"].values())
    (choice,) = (run for run in mlflow_runs(lab, "found") if "the choice" in run["run_name"])
    assert choice["metrics"]["best/test_mean"] == pytest.approx(best["test"]["mean"])
    wanted = {"task_runs": {"name": {"like_": f"evaluate psi_exact ({names[2]})"}}}
    assert eventually(lambda: lab.api("POST", "/task_runs/filter", wanted))


def runs_in_view(lab, summary):
    """What the filter of the run's saved view finds, by name."""
    name, run_id = summary["name"], summary["mlflow_run_id"]
    experiment = mlflow(lab, "GET", "experiments/get-by-name", experiment_name=name)["experiment"]
    (view,) = (tag["value"] for tag in experiment["tags"] if tag["key"].endswith(run_id))
    found = mlflow_runs(lab, name, filter=json.loads(view)["searchFilter"])
    return {run["run_name"]: run for run in found}
