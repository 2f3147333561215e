import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from lab import TINY_SPEC, Lab, environment, eventually
from servers import refusing_port

from pretextlab.endpoints.process_tokens import is_gone, process_token
from pretextlab.endpoints.started_services import StartedServices, services_folder
from pretextlab.errors import RunError
from pretextlab.services.session import run_services, users_prefect_server

HOLD_A_SERVER = """
import time
from pretextlab.services.session import run_services
with run_services() as session:
    print(session.server.pid, flush=True)
    time.sleep(900)
"""


@pytest.fixture
def variables(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", environment(tmp_path))
    return os.environ


def rows(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def test_a_dead_server_of_the_users_is_named_without_its_password(variables):
    with refusing_port() as port:
        variables["PREFECT_API_URL"] = f"http://me:secret@127.0.0.1:{port}/api"
        with pytest.raises(RunError, match=f"http://127.0.0.1:{port}/api does not"), run_services():
            pass


def test_the_address_of_an_earlier_up_is_not_taken_for_the_users_server(variables):
    services_folder().mkdir()
    with refusing_port() as port:
        url = variables["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        StartedServices("gone/1/1", url, "", "", {"prefect": "gone/2/2"}).save()
        assert users_prefect_server() is None


@pytest.mark.slow
def test_a_private_server_lets_in_only_its_run(lab, variables):
    variables["PREFECT_HOME"] = str(lab.home / "prefect")  # whose database is made already
    with run_services() as session:
        session.wait()
        login = tuple(variables["PREFECT_API_AUTH_STRING"].split(":"))
        replies = [
            httpx.get(f"{session.api_url}/hello", auth=auth, timeout=300, trust_env=False)
            for auth in (None, login)
        ]
    session.stop()
    assert [reply.status_code for reply in replies] == [401, 200]
    assert "PREFECT_API_AUTH_STRING" not in variables


@pytest.mark.slow
def test_a_server_that_cannot_start_says_why(variables):
    variables["PREFECT_SERVER_DATABASE_TIMEOUT"] = "soon"
    with pytest.raises(RunError, match=r"prefect-private\.log"), run_services() as session:
        session.wait()
    assert "PREFECT_API_URL" not in variables


@pytest.mark.slow
def test_four_runs_at_once_all_finish_even_after_a_kill_during_the_first_start(tmp_path):
    lab = Lab(tmp_path / "home")
    prefect_db = lab.home / "prefect" / "prefect.db"
    command = [sys.executable, "-c", HOLD_A_SERVER]
    with subprocess.Popen(command, env=lab.env, stdout=subprocess.PIPE) as parent:
        try:
            server = process_token(int(parent.stdout.readline()))
            eventually(prefect_db.exists)
        finally:
            parent.kill()
    eventually(lambda: is_gone(server))
    assert prefect_db.with_name("prefect.db.unfinished").exists()

    (tmp_path / "tiny.yaml").write_text(TINY_SPEC)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: lab.run("run", "tiny.yaml", "--json"), range(4)))

    assert [run.returncode for run in runs] == [0] * 4, [run.stderr for run in runs]
    summaries = [json.loads(run.stdout) for run in runs]
    assert all(summary["curves"] == summaries[0]["curves"] for summary in summaries)
    assert rows(prefect_db, "SELECT state_type FROM flow_run") == [("COMPLETED",)] * 4
    # A private server must not end before it has written the last task's state.
    assert rows(prefect_db, "SELECT DISTINCT state_type FROM task_run") == [("COMPLETED",)]
    assert len(set(rows(prefect_db, "SELECT count(*) FROM task_run GROUP BY flow_run_id"))) == 1
    logged = dict(rows(lab.home / "mlflow" / "mlflow.db", "SELECT run_uuid, status FROM runs"))
    assert set(logged.values()) == {"FINISHED"}
    assert {summary["mlflow_run_id"] for summary in summaries} <= set(logged)
