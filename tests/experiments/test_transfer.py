"""The encoder `saved`: a finished run's psi on other data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from servers import worker_processes
from tiny_runs import (
    TUNING,
    image_source,
    measurements,
    network,
    points,
    run,
    slanted,
    table_source,
    trainings_in,
)

import pretextlab
from pretextlab import InputError
from pretextlab.execution.cluster import DaskBackend
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.spec.loading import load_spec
from pretextlab.store.store import Store

FORMATS = Path(__file__).parents[1] / "formats"
OTHERS, SLANTS = slanted(70, side=24, seed=1)
GREY = OTHERS[..., 0]
ROWS = measurements().assign(label=lambda rows: rows["a"] > rows["b"])


def saved(run, **settings):
    return {"kind": "saved", "run": str(run), **settings}


@pytest.fixture(scope="module")
def on_images(tmp_path_factory):
    source = image_source(tmp_path_factory.mktemp("first") / "images.parquet", *slanted(70))
    methods = {
        "psi": {"encoder": network(flip=False)},
        "tuned": {"encoder": network(flip=False), "head": TUNING},
        "own": {"encoder": network(backbone="tiny_runs:own_backbone")},
        "linear": {"views": {"kind": "half"}},
    }
    return run(source, methods, [20], name="first")


@pytest.fixture(scope="module")
def on_table(tmp_path_factory):
    when = np.random.default_rng(0).permutation(pd.date_range("2020", periods=120, freq="37h"))
    rows = ROWS.assign(grade=np.arange(120) % 3, when=when)
    path = tmp_path_factory.mktemp("first") / "rows.csv"
    source = table_source(path, rows, types={"grade": "category"})
    return run(source, {"psi": {"views": {"kind": "columns"}}}, [20]), rows


@pytest.fixture
def grey(tmp_path):
    return image_source(tmp_path / "grey.parquet", GREY, SLANTS, color="grey")


@pytest.mark.slow
def test_other_images_get_the_features_of_embed_in_a_model_that_stands_alone(
    on_images, grey, tmp_path
):
    copy = shutil.copytree(on_images["folder"], tmp_path / "old")
    methods = {
        "frozen": {"encoder": saved(copy)},
        "linear": {"encoder": saved("first", method="linear")},
        "labelled": {"encoder": saved(on_images["id"], method="tuned")},
        "tuned": {"encoder": saved(copy), "head": TUNING},
        "feeding": {"encoder": network(of=saved(copy), widths=[8])},
    }
    summary, trainings = trainings_in(lambda: run(grey, methods, [20]))
    shutil.rmtree(copy)
    assert (
        trainings == 1
        and str(tmp_path) not in Path(summary["folder"], "model/model.json").read_text()
    )
    new = {name: pretextlab.load(summary["id"], name) for name in methods}
    for name, old in {"frozen": "psi", "linear": "linear", "labelled": "tuned"}.items():
        expected = pretextlab.load("first", old).transform(list(GREY))
        np.testing.assert_allclose(new[name].transform(list(GREY)), expected, atol=1e-5)
    assert new["feeding"].transform(list(GREY)).shape == (70, 8)
    assert (new["tuned"].predict(list(GREY[40:])) == SLANTS[40:]).mean() > 0.9
    assert new["tuned"].torch_inputs(list(GREY)).shape == (70, 3, 16, 16)
    assert [name for name in methods if points(summary, name)[0]["uses_labels"]] == ["labelled"]
    (warning,) = summary["warnings"]
    assert warning.startswith("labelled: the saved model was built from the labels of images")

    again = run(grey, {"frozen": {"encoder": saved(summary["id"])}}, [20])
    assert points(again, "frozen") == points(summary, "frozen")


@pytest.mark.slow
def test_it_is_keyed_by_content_and_workers_need_only_the_store(
    on_images, grey, tmp_path, monkeypatch
):
    def outcome(workspace, name, method="psi"):
        shutil.copytree(on_images["folder"], tmp_path / name)
        keys = {"source": grey, "methods": {"m": {"encoder": saved(name, method=method)}}}
        (path := tmp_path / "spec.yaml").write_text(
            yaml.safe_dump(keys | {"evaluation": {"budgets": [20]}})
        )
        spec, run = load_spec(str(path)), Executor(workspace)
        # Gone as soon as this process has read it.
        run.wrapper = lambda call: (
            call.work(),
            call.step == "fit_encoder" and shutil.rmtree(tmp_path / name),
        )[0]
        return run_methods(run, spec, read_source(run, spec.source, 0)).outcomes["m"].scores.ref

    here = Workspace(Store(str(tmp_path / "here")))
    first, moved, other = outcome(here, "a"), outcome(here, "b"), outcome(here, "c", "linear")
    assert (first.computed, moved.computed, other.computed) == (True, False, True)
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "another-home"))
    with worker_processes(1) as client:
        there = Workspace(Store(str(tmp_path / "there")), DaskBackend(lambda: client))
        assert outcome(there, "d").digest == first.digest


@pytest.mark.slow
def test_the_blocks_of_a_large_set_reach_the_model_in_its_own_form(on_images, grey, monkeypatch):
    monkeypatch.setattr("pretextlab.sources.blocks.BLOCK_ROWS", 15)
    summary = run(grey, {"m": {"encoder": {"kind": "svd", "of": saved("first")}}}, [20], seed=1)
    assert len(pretextlab.load(summary["id"]).transform(list(GREY))) == 70


@pytest.mark.slow
def test_a_table_is_read_by_the_models_own_schema(on_table, tmp_path):
    first, rows = on_table
    other = (
        rows.rename(columns={"a": "A"})
        .assign(more=rows["b"] ** 2)
        .iloc[:, ::-1]
        .sample(frac=1, random_state=1)
    )
    source = table_source(tmp_path / "other.csv", other, types={"grade": "number"})
    summary = run(source, {"m": {"encoder": saved(first["id"])}}, [20])
    expected = pretextlab.load(first["id"]).transform(other)
    np.testing.assert_allclose(pretextlab.load(summary["id"]).transform(other), expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="b"), "needs 'b'. The inputs of"),
        (lambda rows: rows.assign(b=1e4 * rows["b"]), "In column 'b'.* `allow_shift: true`"),
        (lambda rows: rows.assign(b=rows["kind"]), "cannot read the data.*'b'"),
    ],
)
def test_columns_that_do_not_fit_stop_the_run_before_any_training(
    on_table, change, message, tmp_path, monkeypatch
):
    first, rows = on_table
    monkeypatch.delattr("pretextlab.encoders.joint_embedding.encoder.train_network")
    methods = {
        "net": {"encoder": network(of={"kind": "columns"})},
        "m": {"encoder": [saved(first["id"])]},
    }
    with pytest.raises(InputError, match=message):
        run(table_source(tmp_path / "other.csv", change(rows)), methods)


@pytest.mark.slow
def test_what_cannot_be_opened_names_the_remedy(on_images, on_table, grey):
    refused = {
        "No finished run is called 'none'": {"encoder": saved("none")},
        "no psi 'other'. Use psi, tuned": {"encoder": saved("first", method="other")},
        "was read as image": {"encoder": saved(on_table[0]["id"])},
        "`allow_code: true`": {"encoder": saved("first", method="own")},
        "needs a backbone": {"encoder": saved("first", method="linear"), "head": TUNING},
    }
    for message, method in refused.items():
        with pytest.raises(InputError, match=message):
            run(grey, {"m": method})
    summary = run(grey, {"m": {"encoder": [saved("first", method="own", allow_code=True)]}}, [20])
    with pytest.raises(InputError, match="needs the code of 'tiny_runs:own_backbone'"):
        pretextlab.load(summary["id"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["images", "text"])
def test_every_method_of_earlier_releases_transfers(kind):
    folder, data = FORMATS / "v2/runs" / kind, FORMATS / "v2/data"
    expected = json.loads((folder / "expected.json").read_text())
    source = load_spec(str(folder / "spec.yaml")).source
    methods = {
        name: {"encoder": saved(folder / "model", method=name)} for name in expected["embeddings"]
    }
    if kind == "images":
        methods["oldest"] = {"encoder": saved(FORMATS / "v1/images")}
        new = list(pd.read_parquet(data / "images-new.parquet")["image"])
    else:
        new = pd.read_csv(data / f"{expected['data']}-new.csv")
    summary = run(source.model_dump(mode="json"), methods, [10])
    for name, embeddings in expected["embeddings"].items():
        found = pretextlab.load(summary["id"], name).transform(new)
        np.testing.assert_allclose(found[:2], embeddings, atol=1e-3, err_msg=name)
