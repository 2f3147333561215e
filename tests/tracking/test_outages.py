"""An outage of MLflow only delays a record, which then arrives once and whole."""

import json
import os
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lab import eventually
from servers import background, free_port, refusing_port, wait_for_server
from typer.testing import CliRunner

import pretextlab
from pretextlab import progress
from pretextlab.cli.main import app
from pretextlab.errors import RunError
from pretextlab.store.runs import new_run, read_summary, writing_run
from pretextlab.tracking import recorder as recorder_module
from pretextlab.tracking.pending import pending_folder, pending_records
from pretextlab.tracking.recorder import Recorder, recording

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "formats" / "v2"
SECRET = "not-for-any-file"


class Server:
    """MLflow's own, at one address and over one database."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    @contextmanager
    def running(self):
        from mlflow import MlflowClient
        from mlflow.server import constants

        variables = {
            constants.BACKEND_STORE_URI_ENV_VAR: f"sqlite:///{self.folder}/mlflow.db",
            constants.ARTIFACT_ROOT_ENV_VAR: "mlflow-artifacts:/",
            constants.ARTIFACTS_DESTINATION_ENV_VAR: str(self.folder / "artifacts"),
            constants.SERVE_ARTIFACTS_ENV_VAR: "true",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        command = [sys.executable, "-m", "uvicorn", "mlflow.server.fastapi_app:app"]
        command += ["--host", "127.0.0.1", "--port", str(self.port)]
        log = self.folder / "log"
        with background(command, log, env=os.environ | variables, cwd=self.folder) as self.process:
            wait_for_server(self.url, self.process, log)
            self.client = MlflowClient(self.url)
            self.client.search_experiments()
            yield

    def runs(self, name):
        """By name. No two have the same."""
        experiment = self.client.get_experiment_by_name(name)
        runs = self.client.search_runs([experiment.experiment_id]) if experiment else []
        assert len({run.info.run_name for run in runs}) == len(runs)
        return {run.info.run_name: run for run in runs}

    def losses(self, name):
        child = self.runs(name).get("psi")
        history = self.client.get_metric_history(child.info.run_id, "loss") if child else []
        return sorted((metric.step, metric.value) for metric in history)


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    server = Server(tmp_path / "server")
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url.replace("//", f"//me:{SECRET}@"))
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "me")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", SECRET)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    return server


def started(recorder, name):
    head = new_run(name)
    recorder.start(name, head["id"], {"seed": 0}, SimpleNamespace(title="rows", digest="abc"))
    with recorder.following(lambda: "psi"):
        progress.emit(progress.Losses(np.int64(1), {"loss": 1.0}))
    return head


def finished(recorder, head):
    with writing_run(Path(head["folder"]), head):
        pass
    return recorder.close(Path(head["folder"]), "Done.")


def test_records_outlast_a_server_that_dies_comes_back_and_hangs(server, monkeypatch, caplog):
    import mlflow

    from pretextlab.tracking.delivery import deliver_pending_records

    with recording() as long:
        with server.running():
            head = started(long, "long")
            eventually(lambda: server.losses("long"))
            # As if the server had made a run, and its answer had been lost.
            parent = server.runs("long")[head["id"]].info
            tags = {"pretextlab.run": head["id"]}
            server.client.create_run(parent.experiment_id, tags=tags, run_name="lost")
            server.process.kill()
        with long.following(lambda: "psi"):
            progress.emit(progress.Losses(2, {"loss": 0.5}))
            progress.emit(progress.Picture("seen", 2, np.zeros((2, 2, 3), np.uint8)))

        # A whole fit, and a run that is killed together with its recorder, within the outage.
        few = [f"--set=methods.columns_{name}=null" for name in ("svm", "forest", "extra_trees")]
        words = ["fit", str(RELEASED / "data/table.csv"), "--set=methods.neighbours=null", *few]
        done = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
        fit = json.loads(done.stdout)
        assert fit["mlflow_run_id"] is None and "does not have this run's record" in caplog.text
        Path(fit["folder"], "suspects (corrected).csv").write_text("a row")
        killed = Recorder()
        started(killed, "killed")
        eventually(lambda: any("loss" in p.read_text() for p in pending_folder().glob("killed*")))
        killed.process.kill()
        killed.stop()

        kept = {path: path.read_bytes() for path in pending_folder().glob("table*.jsonl")}
        files = [path for path in pending_folder().parents[1].rglob("*") if path.is_file()]
        assert not [path for path in files if SECRET.encode() in path.read_bytes()]
        assert SECRET not in caplog.text and len(kept) == 1 and len(pending_records()) == 3
        with monkeypatch.context() as elsewhere, refusing_port() as port:
            elsewhere.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
            assert not pending_records()

        with server.running():
            eventually(lambda: server.losses("long") == [(1, 1.0), (2, 0.5)])
            assert finished(long, head).run_id == parent.run_id
            assert not list(pending_folder().iterdir())
            # As if its sender had been killed just before removing it.
            for path, content in kept.items():
                path.write_bytes(content)
            deliver_pending_records()

            runs = server.runs("long")
            assert set(runs) == {head["id"], "psi"} and len(server.losses("long")) == 2
            assert server.client.list_artifacts(runs["psi"].info.run_id, "seen")
            assert [run.info.status for run in server.runs("killed").values()] == ["KILLED"] * 2
            runs = server.runs("table")
            assert set(runs) == {fit["id"], "the blend", *(one["name"] for one in fit["methods"])}
            assert {run.info.status for run in runs.values()} == {"FINISHED"}
            blend, metric = runs["the blend"].info.run_id, fit["estimate"]["metric"]
            history = server.client.get_metric_history(blend, metric)
            assert [point.value for point in history] == [fit["estimate"]["value"]]
            run_id = read_summary(Path(fit["folder"]))["mlflow_run_id"]
            assert run_id == runs[fit["id"]].info.run_id
            sent = [file.path for file in server.client.list_artifacts(run_id)]
            assert "report.html" in sent and not any("suspects" in name for name in sent)
            logged = mlflow.pyfunc.load_model(server.client.download_artifacts(run_id, "model"))
            rows = pd.read_csv(RELEASED / "data/table-new.csv")
            expected = pretextlab.load(fit["id"]).predict(rows)
            assert list(logged.predict(rows)["prediction"]) == list(expected)

            monkeypatch.setattr(recorder_module, "SECONDS_OF_PATIENCE", 0.5)
            with recording() as recorder:
                head = started(recorder, "hung")
                eventually(lambda: server.losses("hung"))
                server.process.send_signal(signal.SIGSTOP)
                try:
                    assert finished(recorder, head).run_id is None
                finally:
                    server.process.send_signal(signal.SIGCONT)
            shutil.rmtree(head["folder"])
            deliver_pending_records()
            assert [run.info.status for run in server.runs("hung").values()] == ["FINISHED"] * 2
            assert not list(pending_folder().iterdir())


def test_an_address_that_can_never_work_fails_the_run_and_keeps_its_folder(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "gopher://127.0.0.1")
    with pytest.raises(RunError, match="MLFLOW_TRACKING_URI"), recording() as recorder:
        finished(recorder, head := started(recorder, "wrong"))
    assert read_summary(Path(head["folder"])) == head and not list(pending_folder().iterdir())
