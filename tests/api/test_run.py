import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lab import environment
from scipy import stats

import pretextlab
from pretextlab.api.run import RunSummary
from pretextlab.reporting.opening import open_summary
from pretextlab.store.runs import list_runs

SPEC = {"views": {"kind": "columns"}, "evaluation": {"budgets": [10], "draws": 2}}


def blobs():
    random = np.random.default_rng(0)
    label = random.integers(2, size=120)
    frame = pd.DataFrame(random.normal(size=(120, 4)) + 3 * label[:, None], columns=[*"abcd"])
    return frame.assign(label=np.array(["<b>no", "yes"])[label])


def test_a_dict_and_a_frame_give_a_run_that_shows_itself_and_repeats(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    result = pretextlab.run(SPEC | {"note": "<script>"}, blobs(), 3, ["name=blobs"])
    folder = Path(result.summary["folder"])
    assert result.summary == json.loads((folder / "summary.json").read_text())
    assert [run.name for run in list_runs()] == ["blobs"]
    assert result.curves.query("metric == 'accuracy'")["mean"].min() > 0.85
    assert set(result.summary) <= RunSummary.__annotations__.keys()
    assert set(result.summary) >= RunSummary.__required_keys__
    page = result._repr_html_()
    assert page.index(result.summary["answer"]) < page.index("<table") < page.index("report.html")
    assert "data:image/png" in page and "<script>" not in page and "&lt;script&gt;" in page
    assert pretextlab.run(folder / "spec.yaml").summary["curves"] == result.summary["curves"]


@pytest.mark.slow
def test_it_starts_no_server_and_logs_to_mlflow_only_on_request(tmp_path):
    blobs().to_csv(tmp_path / "blobs.csv", index=False)
    script = f"""
import sys, psutil, pretextlab
plain = pretextlab.run({SPEC}, "blobs.csv").summary
assert not {{"prefect", "mlflow", "distributed"}} & set(sys.modules)
assert not psutil.Process().children() and plain["mlflow_run_id"] is None
assert pretextlab.run({SPEC}, "blobs.csv", mlflow=True).summary["mlflow_run_id"]
"""
    subprocess.run(
        [sys.executable, "-c", script], env=environment(tmp_path), cwd=tmp_path, check=True
    )


def test_a_study_has_the_same_shape_and_opens_again():
    small = ["study={repeats: 2, vocabulary: 20, n1: 200, n2_values: [25, 50]}"]
    result = pretextlab.run("topics", overrides=small)
    assert result.summary["answer"].startswith("1/beta is within its bound in")
    assert set(result.summary) <= RunSummary.__annotations__.keys()
    assert set(result.summary) >= RunSummary.__required_keys__
    assert set(result.curves.query("role == 'baseline'")["features"]) == {"raw"}
    last = result.summary["curves"][-1]
    ends = stats.t.interval(0.95, 1, last["mean"], last["stderr"])
    assert [last["low"], last["high"]] == pytest.approx(np.maximum(ends, 0))
    files = {path.name for path in Path(result.summary["folder"]).iterdir()}
    assert files >= {"table.tex", "topics.pdf", "beta.svg"}
    assert result.summary["provenance"]["packages"]["numpy"] == np.__version__
    assert open_summary(Path(result.summary["folder"])).as_json() == result.summary
