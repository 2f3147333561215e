"""Loss curves and the facts of parts in a real MLflow, whether a step ran or was found."""

import pytest
import yaml
from sweeping import swept
from tiny_runs import TUNING, measurements, network, run, table_source, trainings_in

from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.spec.sweep import load_sweep
from pretextlab.tracking.recorder import recording

pytestmark = pytest.mark.slow
EPOCHS = "methods.one.encoder.epochs"


def on_columns(**settings):
    return network(of={"kind": "columns"}, widths=[8], **settings)


METHODS = {
    "one": {"encoder": on_columns(epochs=3)},
    "two": {"encoder": [on_columns(epochs=3), on_columns(epochs=2)]},
    "tuned": {"encoder": on_columns(epochs=3), "head": TUNING | {"learning_rates": [0.02, 0.01]}},
    "psi": {"views": {"kind": "columns"}},
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return table_source(tmp_path_factory.mktemp("facts") / "rows.csv", measurements(seed=7))


def children(run_id):
    """By name: the history of each metric as (step, value), and each tag."""
    from mlflow import MlflowClient

    client = MlflowClient(tracking_uri())
    experiment, found = client.get_run(run_id).info.experiment_id, {}
    for child in client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'"):
        found[child.info.run_name] = {
            key: sorted(
                (m.step, m.value) for m in client.get_metric_history(child.info.run_id, key)
            )
            for key in child.data.metrics
        } | {k: tag for k, tag in child.data.tags.items() if not k.startswith(("mlf", "pretextl"))}
    return found


@pytest.fixture(scope="module")
def trained(source):
    summary, trainings = trainings_in(lambda: run(source, METHODS, [20], mlflow=True))
    assert trainings == 2 and "@losses" not in str(summary)
    return summary, children(summary["mlflow_run_id"])


def test_each_training_and_part_has_its_own_names(trained):
    summary, found = trained
    one, two, tuned, psi = (found[name] for name in METHODS)
    assert [step for step, _ in one["loss"]] == [1, 2, 3]
    assert tuned["loss"] == two["joint_embedding/1/loss"] == one["loss"] and "loss" not in two
    assert len(two["joint_embedding/2/loss"]) == 2 and len(tuned["head/loss_at/20"]) == 6
    assert one["device"] == one["joint_embedding/device"] == tuned["head/device"] == "cpu"
    assert one["joint_embedding/effective_rank"][0][1] > 1
    (pretext,) = summary["pretexts"]
    assert psi["pretext/alpha"] == [(0, pretext["alpha"])]
    assert psi["pretext/solver"] == pretext["solver"]


def test_a_sweep_and_a_benchmark_log_the_same_from_the_store(source, trained, tmp_path):
    shared = {"evaluation": {"budgets": [20], "draws": 2}}
    files = {
        "spec": {"source": source, "methods": METHODS, **shared},
        "sweep": {"spec": "spec.yaml", "seeds": [0]},
        "sets": {
            "sets": {"x": {"source": source, "methods": METHODS}},
            "defaults": "none",
            **shared,
        },
    }
    for name, content in files.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(content))

    def both():
        with recording() as first, recording() as second, open_workspace() as workspace:
            sweep = load_sweep(str(tmp_path / "sweep.yaml"))
            sets = load_benchmark(str(tmp_path / "sets.yaml"))
            run = Executor(workspace)
            return run_sweep(run, *sweep, first), run_benchmark(run, sets, second)

    (sweep, sets), trainings = trainings_in(both)
    found = children(sweep.mlflow_run_id) | children(sets.mlflow_run_id)
    assert trainings == 0
    for name, expected in trained[1].items():
        of_parts = ("loss", "device", "joint_embedding/", "head/", "pretext/")
        wanted = {key: value for key, value in expected.items() if key.startswith(of_parts)}
        for point in ("seed=0", "x"):
            assert wanted and {key: found[f"{name} {point}"][key] for key in wanted} == wanted


def test_a_sweep_logs_the_losses_of_each_setting_and_of_its_choice(source, tmp_path, no_figures):
    spec = {
        "source": source,
        "methods": {"one": METHODS["one"]},
        "evaluation": {"budgets": [20], "draws": 2, "validation_fraction": 0.3},
    }

    def losses():
        with recording() as recorder:
            summary = swept(tmp_path, spec, recorder=recorder, grid={EPOCHS: [3, 2]})
        found = children(summary.mlflow_run_id).items()
        return summary.best, {name: own["loss"] for name, own in found if "loss" in own}

    (best, made), first = trainings_in(losses)
    (_, found), second = trainings_in(losses)
    assert first >= 2 and second == 0 and found == made
    refit = made.pop(f"{best.features} tested on rows.csv seed=0")
    assert {name: len(own) for name, own in made.items()} == {"one epochs=3": 3, "one epochs=2": 2}
    # The choice trains on the validation rows too.
    assert len(refit) == best.settings[EPOCHS] and refit != made[best.features]


@pytest.mark.parametrize("name", ["", ".", "../x", "a//b/", "/a", "x=(1)", "a" * 248 + "/b", "é/."])
def test_any_name_of_a_fact_is_made_one_that_mlflow_takes(name):
    from mlflow.utils.validation import path_not_unique

    from pretextlab.tracking.mlflow_run import _key

    assert not path_not_unique(_key(name)) and 0 < len(_key(name)) <= 250
