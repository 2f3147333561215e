"""Each command's `repeat`, from another folder, on an empty store, with the originals gone."""

import json
import shutil
from pathlib import Path

import pytest
from records import mlflow_runs
from repositories import committed
from tiny_runs import measurements

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("git"), reason="needs git")]
FILES = {
    "mine/__init__.py": "",
    "mine/parts.py": """
from pathlib import Path
import numpy as np
import pretextlab
from columns import NAMES

class Some(pretextlab.Encoder):
    scale: str

    def fit(self, training):
        return pretextlab.State({"by": float(Path(self.scale).read_text())}, facts={"kept": 2})

    def restore(self, state, inputs):
        return lambda rows: np.column_stack([rows[name] for name in NAMES]) * state.settings["by"]
""",
    "columns.py": "NAMES = ['a', 'b']",
    "scale.txt": "2",
    "spec.yaml": """
name: repeated
source: {kind: table, path: none.csv, label: '1e3'}
methods:
  raw: {encoder: {kind: columns}}
  own: {encoder: {kind: "mine.parts:Some", scale: scale.txt}}
evaluation: {budgets: [10, 40], draws: 2}
""",
    "sets.yaml": """
defaults: none
sets:
  rows: {source: {path: rows.csv, label: '1e3'}, methods: {gone: null}}
  late: {source: {path: late.csv, label: '1e3'}}
  other: {source: {kind: digits}}
methods:
  all:
    raw: {encoder: {kind: columns}}
    gone: {encoder: {kind: columns}, head: {kind: neighbours}}
    own: {encoder: {kind: "mine.parts:Some", scale: PROJECT/scale.txt}}
evaluation: {budgets: [10], draws: 2}
""",
}
SLOW = ("neighbours", "columns_pooled", "columns_svm_pooled", "columns_extra_trees_pooled")
SLOW += ("columns_svm", "columns_forest", "columns_extra_trees")
FEW = [f"--set=methods.{name}=null" for name in SLOW]
OWN = [
    "--set=methods.own.encoder.kind=mine.parts:Some",
    "--set=methods.own.encoder.scale=scale.txt",
]


@pytest.fixture
def project(tmp_path):
    for folder in ("project/mine", "project/data", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "project" / name).write_text(text.replace("PROJECT", str(tmp_path / "project")))
    rows = measurements().rename(columns={"label": "1e3"})
    rows.to_csv(tmp_path / "project/data/rows.csv", index=False)
    return tmp_path / "project"


def twice(lab, project, *words):
    """The summaries of the command and of its `repeat`."""
    commit, elsewhere = committed(project), project.parent / "elsewhere"
    done = lab.run(*words, "--json", cwd=project)
    assert done.stdout, done.stderr
    first = json.loads(done.stdout)
    for path in project.glob("*.yaml"):
        path.unlink()
    (project / "columns.py").write_text("NAMES = ['c']")
    store = str(elsewhere / "store")
    done = lab.run(*first["repeat"], "--json", cwd=elsewhere, PRETEXTLAB_STORE=store)
    assert done.stdout and any(Path(store).glob("scores/*")), done.stderr
    again = json.loads(done.stdout)
    assert (first["provenance"]["commit"], first["provenance"]["dirty"]) == (commit, False)
    assert again["provenance"] == first["provenance"] | {"commit": None, "dirty": None}
    return first, again


def files_for_a_paper(summary):
    paths = Path(summary["folder"]).iterdir()
    wanted = (".tex", ".png", ".pdf", ".svg")
    return {path.name: path.read_bytes() for path in paths if path.suffix in wanted}


def test_a_run(lab, project):
    options = ["--data", "data/rows.csv", "--seed", 3, "--set", "evaluation.draws=3"]
    first, again = twice(lab, project, "run", "spec.yaml", *options)
    assert again["curves"] == first["curves"] and first["curves"][0]["draws"] == 3
    assert files_for_a_paper(again) == files_for_a_paper(first)
    assert set(files_for_a_paper(first)) == {"table.tex", "curves.png", "curves.pdf", "curves.svg"}
    runs = mlflow_runs(lab, "repeated")
    (tags,) = [run["tags"] for run in runs if run["run_name"] == first["id"]]
    assert tags["provenance.commit"] == tags["mlflow.source.git.commit"]
    assert tags["provenance.commit"] == first["provenance"]["commit"]
    assert tags["provenance.dirty"] == "false"
    assert json.loads(tags["provenance.hardware"]) == first["provenance"]["hardware"]
    assert f" numpy=={first['provenance']['packages']['numpy']} " in tags["provenance.packages"]
    own = [run["metrics"]["mine.parts_Some/kept"] for run in runs if run["run_name"] == "own"]
    assert own == [2, 2]


def test_a_benchmark_with_a_set_that_fails(lab, project):
    options = ["--data", "data", "--only", "rows", "--only", "late", "--set", "seeds=[1, 2]"]
    first, again = twice(lab, project, "benchmark", "sets.yaml", *options)
    assert {row["method"] for row in first["results"]} >= {"raw", "own"}
    assert [failure[:5] for failure in first["failures"]] == ["late:"]
    for key in ("results", "curves", "failures"):
        assert again[key] == first[key]
    assert files_for_a_paper(again) == files_for_a_paper(first)
    assert set(files_for_a_paper(first)) == {"table.tex", "gains.png", "gains.pdf", "gains.svg"}
    assert sum(kind["count"] for kind in first["provenance"]["hardware"]["workers"]) >= 1


def test_a_fit(lab, project):
    options = ["--label", "1e3", "--seed", 2, "--set", "separator=,", "--set", "ignore=[c]"]
    first, again = twice(lab, project, "fit", "data/rows.csv", *options, *FEW, *OWN)
    assert "own" in [method["name"] for method in first["methods"]]
    assert (again["methods"], again["estimate"]) == (first["methods"], first["estimate"])
