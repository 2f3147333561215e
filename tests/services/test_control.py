"""`up`, `status` and `down`, through the command line."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest
from filelock import FileLock
from lab import ANY_PORTS, Lab, eventually
from records import journal_mode, mlflow_runs
from servers import refusing_port

from pretextlab.endpoints.process_tokens import is_gone, process_token
from pretextlab.endpoints.started_services import StartedServices, supervisor_lock_path
from pretextlab.execution.processes import descendants

pytestmark = pytest.mark.slow


def status_of(lab):
    return json.loads(lab.run("status", "--json").stdout)


def supervisor_of(lab):
    return psutil.Process(status_of(lab)["services"]["dask"]["pid"]).parent()


def tokens_below(process):
    return [process_token(member.pid) for member in (process, *descendants(process))]


def as_release_0_2_left_it(lab):
    """Open to all, with write-ahead logs, and with a record that has no password."""
    lab.home.chmod(0o755)
    for database in databases(lab):
        with closing(sqlite3.connect(database, timeout=300)) as opened:
            opened.execute("PRAGMA journal_mode = WAL")
    record = json.loads((path := lab.home / "services" / "services.json").read_text())
    del record["password"], record["earlier_logins"]
    path.write_text(json.dumps(record | {"format": 1}))


def databases(lab):
    return [lab.home / name / f"{name}.db" for name in ("prefect", "mlflow")]


def test_status_and_down_on_a_home_that_was_never_up(tmp_path):
    lab = Lab(tmp_path / "home")
    status = status_of(lab)
    assert (status["running"], status["prefect_api_url"], status["mlflow_url"]) == (
        False,
        None,
        None,
    )
    assert lab.run("down").stdout == "Nothing was running.\n"
    done = lab.run("env")
    assert (done.returncode, done.stdout) == (1, "") and "pretextlab up" in done.stderr


@pytest.mark.parametrize("variable", ["PREFECT_API_URL", "MLFLOW_TRACKING_URI"])
def test_up_refuses_a_dead_server_of_the_users(tmp_path, variable):
    lab = Lab(tmp_path / "home")
    with refusing_port() as port:
        done = lab.run("up", *ANY_PORTS, **{variable: f"http://127.0.0.1:{port}"})
    assert done.returncode == 1
    assert variable in done.stderr
    assert not status_of(lab)["running"]


def test_services_of_another_machine_are_in_the_way_only_while_they_run(tmp_path, monkeypatch):
    lab = Lab(tmp_path)
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path))
    (tmp_path / "services").mkdir()
    StartedServices("node7:1/2/3", "", "", "", ready=True).save()
    with FileLock(supervisor_lock_path()):
        assert "running on node7," in lab.run("down").stderr
    assert lab.run("down").stdout == "Nothing was running.\n"


def test_a_second_up_changes_nothing_and_prints_the_next_command(lab):
    done = lab.run("up", *ANY_PORTS)
    assert "up already" in done.stdout
    assert 'pretextlab env)"\n' in done.stdout
    assert "prefect deployment run experiment/digits --watch" in done.stdout
    assert status_of(lab) == lab.status


def test_every_port_is_on_loopback(lab):
    hosts = {
        connection.laddr.ip
        for service in lab.status["services"].values()
        for connection in psutil.Process(service["pid"]).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts == {"127.0.0.1"}


def test_the_life_of_the_services(lab, tmp_path, request):
    """One story, since each start costs many seconds."""
    lab = lab.another(tmp_path / "home")
    request.addfinalizer(lambda: lab.run("down"))

    # Two `up`s at once, with every port taken.
    with socket.create_server(("127.0.0.1", 0)) as taken, ThreadPoolExecutor(2) as pool:
        port = taken.getsockname()[1]
        options = [port if option == "0" else option for option in ANY_PORTS]
        first, second = pool.map(lambda _: lab.run("up", "--json", *options), range(2))
    assert first.returncode == second.returncode == 0, first.stderr + second.stderr
    assert first.stdout == second.stdout
    lab.status = json.loads(first.stdout)
    lab.sign_in()
    assert f":{port}" not in first.stdout

    # A killed service comes back at its address.
    old_pid = lab.status["services"]["mlflow"]["pid"]
    psutil.Process(old_pid).kill()
    health = httpx.get(f"{lab.status['mlflow_url']}/health", timeout=600, trust_env=False)
    assert health.status_code == 200
    assert status_of(lab)["services"]["mlflow"]["pid"] not in (old_pid, None)

    # `down` during a run leaves no process, and no run that is still running.
    nightly = lab.api("GET", "/deployments/name/experiment/nightly")
    switch = f"/deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
    lab.api("PATCH", switch, {"active": True})
    long = {"parameters": {"overrides": ["evaluation.draws=5000"], "only_if_changed": False}}
    run = lab.api("POST", f"/deployments/{nightly['id']}/create_flow_run", long)["id"]
    eventually(lambda: "pretextlab.process" in lab.api("GET", f"/flow_runs/{run}")["labels"])
    eventually(lambda: mlflow_runs(lab, "digits"))
    started = tokens_below(supervisor_of(lab))
    assert lab.run("down").stdout == "The services have stopped.\n"
    assert all(map(is_gone, started))
    assert not status_of(lab)["running"]

    # The shell still holds the old address: `up` returns there, with the history and the switch.
    old_url = lab.env["PREFECT_API_URL"] = lab.status["prefect_api_url"]
    old_login = lab.login
    lab.up(*ANY_PORTS[2:])
    assert httpx.get(f"{old_url}/hello", auth=old_login, trust_env=False).status_code == 401
    assert lab.status["prefect_api_url"] == old_url
    assert lab.api("GET", f"/flow_runs/{run}")["state_type"] == "CRASHED"
    assert lab.api("GET", f"/deployments/{nightly['id']}")["schedules"][0]["active"]

    # Services of 0.2 are replaced by the next command that finds them idle, and lose nothing.
    before, started = lab.status, tokens_below(supervisor_of(lab))
    as_release_0_2_left_it(lab)
    with FileLock(lab.home / "mlflow" / "open" / "a-run.lock"):
        assert "every user of this machine" in lab.run("runs").stderr
    assert not any(map(is_gone, started))
    lab.sign_in()
    assert all(map(is_gone, started))
    assert lab.home.stat().st_mode & 0o777 == 0o700
    assert list(map(journal_mode, databases(lab))) == ["delete", "delete"]
    assert status_of(lab) | {"services": None} == before | {"services": None}
    assert before["schedules"] and mlflow_runs(lab, "digits")
    assert lab.api("GET", f"/flow_runs/{run}")["state_type"] == "CRASHED"

    # Nothing outlives a killed supervisor.
    supervisor = supervisor_of(lab)
    started = tokens_below(supervisor)
    supervisor.kill()
    eventually(lambda: all(map(is_gone, started)))
    assert not status_of(lab)["running"]
