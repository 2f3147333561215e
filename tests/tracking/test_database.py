import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from mlflow.entities import Dataset, DatasetInput
from servers import refusing_port

from pretextlab.errors import InputError, TransientError
from pretextlab.tracking.database import experiment_id, open_client

pytestmark = pytest.mark.slow


@pytest.fixture(params=["server", "file"])
def client(request, lab, monkeypatch):
    """The two ways into one database."""
    monkeypatch.setattr(os, "environ", dict(lab.env))
    file = f"sqlite:///{lab.home}/mlflow/mlflow.db"
    return open_client(lab.status["mlflow_url"] if request.param == "server" else file)


def test_artifacts_show_in_the_ui_however_the_run_was_logged(client, lab, request):
    run = client.create_run(experiment_id(client, f"artifacts {request.node.callspec.id}")).info
    client.log_text(run.run_id, "seen", "note.txt")
    client.set_terminated(run.run_id)
    query = {"run_uuid": run.run_id, "path": "note.txt"}
    url = f"{lab.status['mlflow_url']}/get-artifact"
    assert lab.http("GET", url, params=query).text == "seen"
    assert list((lab.home / "mlflow" / "artifacts").rglob(f"{run.run_id}/artifacts/note.txt"))


def test_runs_that_race_to_create_an_experiment_get_the_same_one(client, request, monkeypatch):
    together, create = threading.Barrier(3, timeout=300), client.create_experiment

    def create_together(*arguments):
        together.wait()
        return create(*arguments)

    monkeypatch.setattr(client, "create_experiment", create_together)
    with ThreadPoolExecutor(3) as pool:
        names = [f"race {request.node.callspec.id}"] * 3
        assert len(set(pool.map(lambda name: experiment_id(client, name), names))) == 1


def test_runs_that_race_to_log_a_new_data_set_all_succeed(client, request):
    experiment = experiment_id(client, f"data {request.node.callspec.id}")
    runs = [client.create_run(experiment).info.run_id for _ in range(4)]
    together = threading.Barrier(len(runs), timeout=300)

    def log(run, digest):
        together.wait()
        client.log_inputs(run, [DatasetInput(Dataset("data", digest, "local", "{}"))])

    with ThreadPoolExecutor(len(runs)) as pool:
        for digest in "abcde":
            list(pool.map(log, runs, digest * len(runs)))
    for run in runs:
        client.set_terminated(run)
        assert len(client.get_run(run).inputs.dataset_inputs) == 5


def test_a_deleted_experiment_comes_back_without_its_runs(client, request):
    name = f"deleted {request.node.callspec.id}"
    experiment = experiment_id(client, name)
    client.set_terminated(client.create_run(experiment).info.run_id)
    client.delete_experiment(experiment)
    new = client.create_run(experiment_id(client, name)).info.run_id
    client.set_terminated(new)
    assert [run.info.run_id for run in client.search_runs([experiment])] == [new]


def test_a_half_made_database_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    (tmp_path / "mlflow.db.partial").write_bytes(os.urandom(4096))
    assert experiment_id(open_client(f"sqlite:///{tmp_path}/mlflow.db"), "first") == "1"
    assert not (tmp_path / "mlflow.db.partial").exists()


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_server_that_is_down_is_a_passing_fault_named_without_its_password(scheme):
    with refusing_port() as port, pytest.raises(TransientError, match=str(port)) as caught:
        open_client(f"{scheme}://me:secret@127.0.0.1:{port}")
    assert "secret" not in str(caught.value)


def test_an_address_that_mlflow_cannot_use_is_bad_input():
    with pytest.raises(InputError, match="MLFLOW_TRACKING_URI"):
        open_client("gopher://nowhere")


def test_databricks_gets_a_path_as_the_experiments_name(monkeypatch):
    workspace = SimpleNamespace(
        tracking_uri="databricks://profile",
        get_experiment_by_name=lambda name: None,
        create_experiment=lambda name, location: name,
    )
    with pytest.raises(InputError, match="PRETEXTLAB_MLFLOW_PREFIX"):
        experiment_id(workspace, "sst")
    monkeypatch.setenv("PRETEXTLAB_MLFLOW_PREFIX", "/Users/me/")
    assert experiment_id(workspace, "sst") == "/Users/me/sst"
