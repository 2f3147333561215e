"""Files as release 0.2 wrote them, from the generated rows in v2/data. They are never edited.

To keep them small, some forests and the patch dictionary have fewer entries than by default, most
runs come without their reports, and the paths in specs and summaries were made relative.
"""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

import pretextlab
from pretextlab.cli.main import app
from pretextlab.endpoints.started_services import StartedServices
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.loading import load_spec
from pretextlab.spec.sweep import load_sweep
from pretextlab.store.manifest import read_whole_manifest
from pretextlab.store.runs import read_summary
from pretextlab.store.state import State

V2 = Path(__file__).parent / "v2"


def each(*patterns):
    paths = sorted(path for pattern in patterns for path in V2.glob(pattern))
    assert paths
    return [
        pytest.param(
            path,
            id=path.relative_to(V2).as_posix(),
            marks=[pytest.mark.slow] * ("pretrained" in path.name),
        )
        for path in paths
    ]


@pytest.fixture(autouse=True)
def beside_the_files(tmp_path, monkeypatch):
    """The pretrained models are named by relative paths."""
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(V2)


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def expected_of(folder):
    if "pretrained" in folder.name:
        pytest.importorskip("sentence_transformers")
    return json.loads((folder / "expected.json").read_text())


def new_rows(name):
    if name == "arrays":
        return {view: np.load("data/arrays.npz")[view][:4] for view in ("x1", "x2")}
    if name == "images":
        return list(pd.read_parquet("data/images-new.parquet")["image"])
    if name == "vectors":
        return pd.read_parquet("data/vectors-new.parquet")
    return pd.read_csv(f"data/{name}-new.csv")


def assert_same_predictions(found, expected):
    if "probabilities" in expected:
        assert list(found) == expected["predictions"]
    else:
        np.testing.assert_allclose(found, expected["predictions"], atol=1e-4)


@pytest.mark.parametrize("folder", each("fits/*", "saved"))
@pytest.mark.filterwarnings("ignore:.*keeps training rows")
def test_a_fitted_model_predicts_as_it_did(folder, tmp_path):
    expected, model = expected_of(folder), pretextlab.load(folder)
    rows = new_rows(expected["data"])
    assert_same_predictions(model.predict(rows), expected)
    np.testing.assert_allclose(model.transform(rows)[:2], expected["features"], atol=1e-3)
    if "probabilities" in expected:
        np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-4)
    assert model.estimate_["value"] > 0

    model.save(tmp_path / "again")
    (new,) = V2.glob(f"data/{expected['data']}-new.*")
    for saved in (folder, tmp_path / "again"):
        command("predict", saved, new, "--out", tmp_path / "out.parquet")
        assert_same_predictions(pd.read_parquet(tmp_path / "out.parquet")["prediction"], expected)


@pytest.mark.parametrize("folder", each("runs/*"))
def test_a_runs_model_gives_the_same_embeddings(folder):
    expected = expected_of(folder)
    assert load_spec(str(folder / "spec.yaml")).exportable == list(expected["embeddings"])
    for method, embeddings in expected["embeddings"].items():
        found = pretextlab.load(folder / "model", method).transform(new_rows(expected["data"]))
        np.testing.assert_allclose(found[:2], embeddings, atol=1e-3, err_msg=method)


@pytest.mark.parametrize(
    "folder", each("fits/table", "fits/numbers", "runs/arrays", "sweep", "benchmark")
)
def test_a_finished_run_is_listed_and_shown(folder, tmp_path):
    summary = read_summary(folder)
    shutil.copytree(folder, tmp_path / "home/runs" / summary["id"])
    assert [run["id"] for run in json.loads(command("runs", "--json"))["runs"]] == [summary["id"]]
    shown = " ".join(command("runs", summary["name"]).split())
    assert summary["conclusion"].split(". ")[-1][:40] in shown


@pytest.mark.parametrize("path", each("specs/*.yaml", "fits/*/spec.yaml"))
def test_a_spec_opens_with_its_data(path):
    spec = load_spec(str(path))
    assert len(spec.methods) > 1 and Path(spec.source.path).is_file()


@pytest.mark.slow
@pytest.mark.parametrize("path", each("specs/table-init.yaml", "specs/text-advised.yaml"))
def test_a_written_spec_runs(path):
    result = pretextlab.run(path, overrides=["evaluation={budgets: [10], draws: 2}"])
    assert set(result.curves["features"]) == set(load_spec(str(path)).methods)


def test_a_sweep_and_a_benchmark_give_the_points_that_they_gave():
    _, points = load_sweep("grids/grid.yaml")
    finished = read_summary(V2 / "sweep")["points"]
    assert [point.name for point in points] == [point["name"] for point in finished]
    for path in ("grids/sets.yaml", "benchmark/benchmark.yaml"):
        spec = load_benchmark(path).experiment(
            "table", "table", 0, task="classes", rows=100, metric="accuracy"
        )
        assert set(spec.methods) == {"columns", "psi"} and Path(spec.source.path).is_file()


@pytest.mark.parametrize("kind", each("store/*"))
def test_a_store_entry_is_whole(kind):
    (entry,) = kind.iterdir()
    manifest = read_whole_manifest(entry)
    assert manifest is not None
    if kind.name == "dataset":
        assert len(Dataset(entry).read("train")) == manifest["facts"]["train"]
    elif "state.json" in manifest["files"]:
        assert (
            State.load(entry).settings == json.loads((entry / "state.json").read_text())["settings"]
        )


@pytest.mark.slow
@pytest.mark.parametrize("folder", each("mlflow/*"))
def test_an_mlflow_model_answers_as_it_did(folder):
    import mlflow

    expected = expected_of(folder)
    found = mlflow.pyfunc.load_model(str(folder)).predict(new_rows(expected["data"]))
    if folder.name == "run":
        np.testing.assert_allclose(found[:2], expected["embeddings"]["psi"], atol=1e-4)
    else:
        assert list(found["prediction"]) == expected["predictions"]
        confidence = np.max(expected["probabilities"], axis=1)
        np.testing.assert_allclose(found["confidence"], confidence, atol=1e-4)


def crops_of_0_2(images, size, areas, chance, *, flip):
    """They lay between pixels, and their area was drawn before their aspect."""

    def resampling(old, new, share, place):
        step, start = (share * old / new)[:, None, None], (place * (1 - share) * old)[:, None, None]
        centres = start + step * (torch.arange(new)[:, None] + 0.5)
        weights = (1 - (torch.arange(old) + 0.5 - centres).abs() / step.clamp(min=1)).relu()
        return weights / weights.sum(2, keepdim=True)

    area, aspect, down, across, mirror = chance.unbind(1)
    area = areas[0] + (areas[1] - areas[0]) * area
    aspect = ((4 / 3) ** (2 * aspect - 1)).clamp(area, 1 / area)
    rows = resampling(images.shape[2], size[0], (area / aspect).sqrt(), down)
    columns = resampling(images.shape[3], size[1], (area * aspect).sqrt(), across)
    views = rows[:, None] @ images @ columns[:, None].mT
    return torch.where(flip & (mirror[:, None, None, None] < 0.5), views.flip(3), views)


@pytest.mark.slow
def test_a_joint_embedding_resumes_to_the_same_features(tmp_path, monkeypatch, caplog):
    from pretextlab.encoders.joint_embedding import encoder
    from pretextlab.encoders.networks.augmentations.standard import images

    # Only on the same views can the remaining steps show that the whole state was restored.
    monkeypatch.setattr(images, "random_crops", crops_of_0_2)
    checkpoint = Path(shutil.copy("checkpoint/joint-embedding.safetensors", tmp_path))
    train = encoder.train_network
    monkeypatch.setattr(
        encoder,
        "train_network",
        lambda job, *rest: train(replace(job, checkpoint=checkpoint), *rest),
    )
    with caplog.at_level(logging.INFO, "pretextlab"):
        as_then = ["methods.joint.encoder.objective.standardise=false"]
        result = pretextlab.run("checkpoint/spec.yaml", overrides=as_then)
    assert "resumes at step" in caplog.text
    found = pretextlab.load(result.summary["folder"]).transform(new_rows("images"))
    np.testing.assert_allclose(found, expected_of(V2 / "checkpoint")["embeddings"], atol=1e-3)


@pytest.mark.parametrize("sheet", each("sheets/*.*"))
def test_the_labels_of_a_filled_sheet_reach_their_rows(sheet, tmp_path):
    filled = Path(shutil.copytree("sheets", tmp_path / "sheets"), sheet.name)
    labels = ["first", "second", "third", "fourth"]
    if sheet.suffix == ".csv":
        rows = pd.read_csv(sheet, dtype=str).assign(label=labels)
        rows.to_csv(filled, index=False)
    else:
        rows = pd.read_parquet(sheet).assign(label=labels)
        rows.to_parquet(filled)
    (data,) = V2.glob(f"data/{sheet.stem}.*")
    source = {"path": str(data), "labels": str(filled), "test_fraction": 0}
    source |= {"kind": "images", "size": 8} if sheet.stem == "images" else {"kind": "table"}
    found = labels_read(source)
    assert [found[int(name.split("-")[0].lstrip("r"))] for name in rows["source_row_id"]] == labels


def labels_read(source):
    from pretextlab.parts.registry import resolve
    from pretextlab.pipeline.steps.data import read_source
    from pretextlab.pipeline.steps.executor import Executor
    from pretextlab.pipeline.steps.workspace import open_workspace
    from pretextlab.sources.dataset import LABEL, ROW

    with open_workspace() as workspace:
        rows = workspace.dataset(
            read_source(Executor(workspace), resolve("source", source), 0)
        ).read("train")
    return dict(zip(rows[ROW].to_pylist(), rows[LABEL].to_pylist(), strict=True))


@pytest.mark.parametrize("old", each("outputs/*"))
def test_an_output_is_what_the_same_command_writes_now(old, tmp_path):
    out = tmp_path / old.name
    words = ["embed", "runs/table/model"] if old.stem == "embeddings" else ["predict", "fits/table"]
    command(*words, "data/table-new.csv", "--out", out)
    read = pd.read_csv if old.suffix == ".csv" else pd.read_parquet
    pd.testing.assert_frame_equal(read(out), read(old), atol=1e-4)


def test_the_record_of_the_services_opens(tmp_path):
    shutil.copytree("services", tmp_path / "home/services")
    assert set(StartedServices.last().processes) == {"prefect", "mlflow", "dask", "worker"}
    assert StartedServices.live() is None
