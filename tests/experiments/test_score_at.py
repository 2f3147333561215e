"""Curves at earlier epochs of one training, monitored labels, and what reaches MLflow."""

import json
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file
from tiny_runs import TUNING, measurements, network, points, run, table_source, trainings_in

import pretextlab
from pretextlab import InputError
from pretextlab.encoders.joint_embedding import encoder
from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.sweep import load_sweep

ROWS = measurements().assign(label=lambda rows: np.where(rows["a"] > rows["b"], "up", "down"))


def on_columns(**settings):
    return network(of={"kind": "columns"}, widths=[8], **settings)


def scores(summary, name):
    return [point["mean"] for point in summary["curves"] if point["features"] == name]


@pytest.fixture
def source(tmp_path):
    return table_source(tmp_path / "rows.csv", ROWS)


@pytest.mark.slow
def test_each_epoch_is_scored_as_a_training_that_stopped_there(source):
    steady = {"optimizer": {"schedule": "constant", "warm_up": 0, "learning_rate": 0.05}}
    scored, head = on_columns(epochs=3, score_at=[3, 1, 0, 1], **steady), TUNING | {"epochs": 1}

    def methods_of(inner):
        nested = {"encoder": {"kind": "svd", "of": inner}}
        return {
            "m": {"encoder": inner},
            "nested": nested,
            "tuned": {"encoder": inner, "head": head},
        }

    methods = methods_of(scored)
    for epochs in (0, 1, 3):
        stopped = methods_of(on_columns(epochs=epochs, **steady))
        methods |= {f"{name}{epochs}": method for name, method in stopped.items()}
    summary, trainings = trainings_in(lambda: run(source, methods, ["all"]))
    assert trainings == 3  # One for all that have `score_at`.
    for name in ("m", "nested", "tuned"):
        curves = [scores(summary, name + end) for end in (" at epoch 0", " at epoch 1", "")]
        assert curves == [scores(summary, f"{name}{epochs}") for epochs in (0, 1, 3)]
        assert curves[0] != curves[1] != curves[2] and not scores(summary, f"{name} at epoch 3")
        assert points(summary, f"{name} at epoch 1")[0]["role"] == "control"
    assert "at epoch" not in json.dumps([summary["gains"], summary["conclusion"]])

    folder = Path(summary["folder"])
    assert "m at epoch 1" in (folder / "report.html").read_text()
    assert "at epoch" not in (folder / "model/model.json").read_text()
    assert "at epoch" not in (folder / "spec.yaml").read_text()
    stored = [name for path in folder.glob("model/*/*.safetensors") for name in load_file(path)]
    assert "first" in stored and not any("epoch" in name for name in stored)


@pytest.mark.slow
def test_a_sweep_and_a_benchmark_show_the_curves_and_pick_none_of_them(source, tmp_path):
    methods, evaluation = (
        {"m": {"encoder": on_columns(epochs=2, score_at=[1])}},
        {"budgets": [20], "draws": 2},
    )
    files = {
        "spec": {"source": source, "methods": methods, "evaluation": evaluation},
        "sweep": {"spec": "spec.yaml", "grid": {"methods.m.encoder.epochs": [2, 3]}},
        "sets": {
            "sets": {"one": {"source": source}},
            "methods": {"all": methods},
            "defaults": "none",
            "evaluation": evaluation,
        },
    }
    for name, content in files.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(content))
    with open_workspace() as workspace:
        sweep = run_sweep(Executor(workspace), *load_sweep(str(tmp_path / "sweep.yaml")), None)
        sets = run_benchmark(Executor(workspace), load_benchmark(str(tmp_path / "sets.yaml")), None)
    assert {one.method for one in sweep.compared} == {"m", "m at epoch 1"}
    assert {one.method: one.role for one in sets.results}["m at epoch 1"] == "control"
    assert "at epoch" not in sweep.conclusion + sets.conclusion
    assert not sweep.failures + sets.failures
    load_benchmark(f"{sets.folder}/benchmark.yaml")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (network(score_at=[1, 5]), "names epoch 5, and the training has 1"),
        (network(score_at=[-1]), "-1 does not fit"),
        (network(score_at=[0.5]), "0.5 does not fit"),
        ([network(epochs=3, score_at=[epoch]) for epoch in (1, 2)], "differ in `score_at`"),
    ],
)
def test_epochs_that_cannot_be_scored_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        run({"kind": "digits"}, {"m": {"encoder": given}})


@pytest.mark.slow
def test_monitored_labels_neither_mark_a_method_nor_make_it_wait(source, monkeypatch):
    monkeypatch.setattr("pretextlab.pipeline.steps.executor.cores", lambda: 2)
    both, train = Barrier(2, timeout=120), encoder.train_network
    monkeypatch.setattr(encoder, "train_network", lambda *given: (both.wait(), train(*given))[1])
    methods = {
        name: {"encoder": on_columns(objective=name, monitor_labels=20)}
        for name in ("simclr", "vicreg")
    }
    summary = run(source, methods)
    assert not any(point["uses_labels"] for point in summary["curves"])
    assert "learned without labels" in summary["answer"]
    assert "vicreg: training labels gave a score after each epoch" in summary["notes"][-1]


class InNotebook(pretextlab.Objective):
    spread: float = 1.0

    def build(self, backbone):
        return {"projector": pretextlab.Projector(backbone.width, 8, 4)}

    def loss(self, net, left, right):
        distance = (left - right).square().mean()
        loss = distance - self.spread * left.std(0).log().mean()
        return {"loss": loss, "distance": distance, "accuracy": (left * right > 0).float().mean()}


class Louder(pretextlab.Augmentation):
    def augment(self, rows, draws):
        return rows * (1 + draws.uniform(len(rows), 1))


@pytest.mark.slow
def test_a_notebooks_method_reaches_mlflow_and_its_model_needs_none_of_its_code(
    source, monkeypatch
):
    import mlflow

    for part in (InNotebook, Louder):
        monkeypatch.setattr(part, "__module__", "__main__")
    own = on_columns(objective=InNotebook(spread=2), augmentation=Louder(), epochs=2, score_at=[1])
    methods = {"mine": {"encoder": own, "head": TUNING}, "nested": {"encoder": [own]}}
    summary, trainings = trainings_in(lambda: run(source, methods, mlflow=True))
    assert trainings == 1 and summary["repeat"] == []
    assert summary["best_epochs"]["nested"]["method"] in ("nested", "nested at epoch 1")

    client = mlflow.MlflowClient(tracking_uri())
    parent = client.get_run(summary["mlflow_run_id"])
    found = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    children = {child.info.run_name: child for child in found}

    def steps(name, key):
        return sorted(
            one.step for one in client.get_metric_history(children[name].info.run_id, key)
        )

    for key in ("distance", "training/accuracy"):
        assert (steps("mine", key), steps("nested", key)) == ([1, 2], [1, 2])
    assert steps("mine", "accuracy") == steps("mine at epoch 1", "accuracy") == [10, 90]
    logged = {
        "encoder.objective.kind": "__main__:InNotebook",
        "encoder.objective.spread": "2.0",
        "encoder.optimizer.kind": "adamw",
        "encoder.backbone.widths": "[8]",
        "epoch": "1",
    }
    assert logged.items() <= children["mine at epoch 1"].data.params.items()

    assert "__main__" not in Path(summary["folder"], "model/model.json").read_text()
    assert pretextlab.load(summary["id"], "nested").transform(ROWS).shape == (120, 8)
    served = mlflow.pyfunc.load_model(
        client.download_artifacts(parent.info.run_id, "model", str(Path(source["path"]).parent))
    )
    assert list(served.predict(ROWS)["prediction"]) == list(
        pretextlab.load(summary["id"]).predict(ROWS)
    )
    assert served.metadata.get_output_schema().input_names() == ["prediction", "confidence"]
