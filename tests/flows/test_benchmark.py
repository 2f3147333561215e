"""`pretextlab benchmark`, with real Prefect and MLflow servers."""

import json
from pathlib import Path

import numpy as np
import pytest
from records import mlflow_runs
from stepping import rated_sentences

from pretextlab.spec.benchmark import load_benchmark

pytestmark = pytest.mark.slow
FILE = """
defaults: none
sets:
  wine: {source: {kind: bundled, name: wine}}
  lost: {source: {path: lost.csv}}
  diabetes: {source: {kind: bundled, name: diabetes}}
  "rated <sentences>": {source: {path: rated.csv, text: text, test_fraction: 0}}
methods:
  table:
    linear: {encoder: {kind: columns}}
    near: {encoder: {kind: columns}, head: {kind: neighbours}}
    psi: {views: {kind: columns}}
  text:
    tfidf: {encoder: {kind: tfidf}}
evaluation: {budgets: [20, all], draws: 3}
seeds: [0, 1]
"""


@pytest.fixture(scope="module")
def done(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    lines = [f"{' '.join(words)},{rating < 2}" for rating, words in rated_sentences(80, 0)]
    (folder / "rated.csv").write_text("\n".join(["text,label", *lines]))
    (folder / "mixed.yaml").write_text(FILE)
    return lab.run("benchmark", folder / "mixed.yaml", "--json")


@pytest.fixture(scope="module")
def summary(done):
    return json.loads(done.stdout)


def test_a_failed_set_is_named_and_loses_no_other(done, summary):
    assert done.returncode == 1 and "1 of 4 sets failed.\n  lost: " in done.stderr, done.stderr
    kinds = {one["name"]: one["kind"] for one in summary["sets"]}
    assert kinds == {"wine": "table", "diabetes": "table", "rated <sentences>": "text"}
    files = {path.name for path in Path(summary["folder"]).iterdir()}
    assert files >= {"report.html", "table.csv", "table.md", "table.tex", "gains.png"}


@pytest.mark.parametrize(("name", "best"), [("wine", max), ("diabetes", min)])
def test_a_difference_is_from_the_strongest_baseline_over_all_seeds(summary, name, best):
    own = [row for row in summary["results"] if (row["set"], row["n_labels"]) == (name, 20)]
    psi, wanted = own[-1], (name, 20, own[-1]["metric"])
    curves = [r for r in summary["curves"] if (r["set"], r["n_labels"], r["metric"]) == wanted]
    means = {
        method: np.mean([row["mean"] for row in curves if row["features"] == method])
        for method in ("linear", "near", "psi")
    }
    assert len(curves) == 6 and psi["baseline"] == best(["linear", "near"], key=means.get)
    difference = psi["difference"]
    assert difference["value"] == pytest.approx(means["psi"] - means[psi["baseline"]])
    assert difference["interval"][0] < difference["value"] < difference["interval"][1]


def test_mlflow_runs_group_by_set_and_by_method(lab, summary):
    runs = [run for run in mlflow_runs(lab, "mixed") if "set" in run["params"]]
    found = [(run["params"]["set"], run["params"].get("method"), run["status"]) for run in runs]
    assert len(found) == 2 * 7 + 1 and found.count(("wine", "psi", "FINISHED")) == 2
    assert ("lost", None, "FAILED") in found


def test_runs_lists_it_and_shows_it(lab, summary):
    assert summary["id"] in lab.run("runs").stdout
    shown = lab.run("runs", "mixed").stdout
    assert "Tables, all labels" in shown and "Mean rank" in shown


def test_the_resolved_file_is_the_same_benchmark(summary):
    again = load_benchmark(str(Path(summary["folder"]) / "benchmark.yaml"))
    assert list(again.sets["wine"].methods) == ["linear", "near", "psi"]
    assert again.evaluation_of("wine").budgets == [20, "all"]
