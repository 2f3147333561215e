"""Files as release 0.1 wrote them, from generated data. They are never edited."""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

import pretextlab
from pretextlab.cli.main import app
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.loading import load_spec
from pretextlab.spec.sweep import load_sweep
from pretextlab.store.manifest import read_whole_manifest
from pretextlab.store.runs import read_summary

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("v1/*/summary.json"))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_run_opens_and_its_models_give_the_same_embeddings(run):
    expected = json.loads((run / "expected.json").read_text())
    inputs = expected["inputs"]
    if run.name == "images":
        inputs = list(np.uint8(inputs))
    assert read_summary(run)["curves"]
    assert load_spec(str(run / "spec.yaml")).exportable == list(expected["embeddings"])
    for method, embeddings in expected["embeddings"].items():
        found = pretextlab.load(run, method).transform(inputs)
        np.testing.assert_allclose(found, embeddings, atol=1e-4)


def test_store_entries_are_whole():
    dataset, psi = sorted(HERE.glob("v1/store/*/*"))
    assert read_whole_manifest(psi)["facts"]["alpha"] == 1
    assert len(Dataset(dataset).read("train")) == read_whole_manifest(dataset)["facts"]["train"]


def test_a_sweep_file_gives_the_points_that_it_gave():
    finished = read_summary(HERE / "v1/sweep/finished")
    _, points = load_sweep(str(HERE / "v1/sweep/grid.yaml"))
    assert [point.name for point in points] == [point["name"] for point in finished["points"]]
    assert not any(isinstance(point.spec, Exception) for point in points)


def test_a_finished_sweep_is_listed_and_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    finished = read_summary(HERE / "v1/sweep/finished")
    shutil.copytree(finished["folder"], tmp_path / "runs" / finished["id"])
    listed = json.loads(CliRunner().invoke(app, ["runs", "--json"]).stdout)
    assert [run["id"] for run in listed["runs"]] == [finished["id"]]
    shown = CliRunner().invoke(app, ["runs", "grid"], catch_exceptions=False)
    assert "2 of 2 points finished" in shown.stdout and "86.7" in shown.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table", "texts"])
def test_an_advised_spec_runs(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    result = pretextlab.run(HERE / f"v1/advised/{name}-advised.yaml")
    assert set(result.curves["features"]) == {"whole", "raw", "psi"}


@pytest.mark.slow
def test_training_resumes_from_a_checkpoint_to_the_same_weights(tmp_path, caplog):
    from training_jobs import regression_job

    from pretextlab.nn.training import train

    checkpoint = Path(shutil.copy(HERE / "v1/checkpoint/mlp.safetensors", tmp_path))
    with caplog.at_level(logging.INFO, "pretextlab"):
        weights = train(replace(regression_job(epochs=3), checkpoint=checkpoint))
    assert "resumes at step 6 of 12" in caplog.text
    for name, expected in load_file(HERE / "v1/checkpoint/expected.safetensors").items():
        np.testing.assert_allclose(weights[name], expected, atol=1e-4)


@pytest.mark.slow
def test_an_mlflow_model_gives_the_same_embeddings():
    import mlflow
    import pandas as pd

    expected = json.loads((HERE / "v1/mlflow/expected.json").read_text())
    model = mlflow.pyfunc.load_model(str(HERE / "v1/mlflow/model"))
    found = model.predict(pd.DataFrame(expected["inputs"]))
    np.testing.assert_allclose(found, expected["embeddings"], atol=1e-4)
