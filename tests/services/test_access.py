"""The services of `up` let in their owner, and nobody else."""

import base64
import json
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from distributed import Security
from gated import visitors, write_sweep
from lab import Lab, eventually
from records import journal_mode
from servers import dask_pages, is_let_into_dask, listening_ports
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from pretextlab.endpoints.certificate import write_certificate
from pretextlab.execution.connection import connect as connect_to_dask
from pretextlab.execution.processes import descendants

pytestmark = pytest.mark.slow


def processes_of(lab):
    services = json.loads(lab.run("status", "--json").stdout)["services"]
    supervisor = psutil.Process(services["dask"]["pid"]).parent()
    return [supervisor, *descendants(supervisor)]


@pytest.mark.parametrize(
    ("server", "method", "path"),
    [
        ("prefect_api_url", "GET", "/admin/version"),
        ("prefect_api_url", "POST", "/deployments/filter"),
        ("mlflow_url", "GET", "/"),
        ("mlflow_url", "GET", "/api/2.0/mlflow/experiments/get?experiment_id=0"),
        ("mlflow_url", "POST", "/ajax-api/3.0/jobs/search"),  # not Flask's, and guarded apart
    ],
)
def test_a_server_asks_for_its_password(lab, server, method, path):
    url, body = lab.status[server] + path, {} if method == "POST" else None
    for login in (None, (lab.login[0], "a-mistyped-password")):
        refused = httpx.request(method, url, json=body, auth=login, timeout=300, trust_env=False)
        assert refused.status_code == 401
    assert lab.http(method, url, json=body).status_code not in (401, 403, 404)


def test_prefects_websockets_ask_for_it_too(lab):
    def answer(token):
        url = lab.status["prefect_api_url"].replace("http", "ws") + "/events/out"
        with connect(url, subprotocols=["prefect"], proxy=None, open_timeout=300) as socket:
            socket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(socket.recv())["type"]

    assert answer(":".join(lab.login)) == "auth_success"
    with pytest.raises(ConnectionClosed, match="1008"):
        answer(None)


def test_dask_asks_for_its_certificate(lab, tmp_path):
    address, ours = lab.status["dask_address"], str(lab.home / "services" / "dask.pem")
    write_certificate(other := tmp_path / "other.pem")
    assert not is_let_into_dask(address.replace("tls://", "tcp://"))
    # Both trust the scheduler, so it is the scheduler that refuses.
    assert not is_let_into_dask(address, Security(tls_ca_file=ours, tls_client_cert=str(other)))
    assert is_let_into_dask(address, Security(tls_ca_file=ours, tls_client_cert=ours))


@pytest.mark.parametrize("start", ["tls://127.0.0.1", "tcp://127.0.0.1", "localhost"])
def test_cluster_finds_the_certificate_for_our_scheduler(lab, start, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(lab.home))
    with connect_to_dask(f"{start}:{urlsplit(lab.status['dask_address']).port}") as client:
        assert client.submit(sum, [1, 2]).result() == 3


def test_no_other_port_serves_anything(lab, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(lab.home))
    with connect_to_dask(lab.status["dask_address"]) as client:
        (worker,) = client.scheduler_info()["workers"]
    assert worker.startswith("tls://")
    guarded = [lab.status[name] for name in ("prefect_api_url", "mlflow_url", "dask_address")]
    ports = {port for _, port in listening_ports(*processes_of(lab))}
    others = ports - {urlsplit(address).port for address in (*guarded, worker)}
    assert [dask_pages(port) for port in others] == [set(), set()]


def test_a_users_own_clients_are_let_in_after_eval(lab):
    script = (
        "import distributed, mlflow;"
        "print(distributed.Client().submit(sum, [1, 2]).result(), mlflow.get_experiment('0').name)"
    )
    shell = ["/bin/sh", "-c", 'eval "$("$0" env)" && "$1" -c "$2"']
    command = [*shell, lab.scripts / "pretextlab", sys.executable, script]
    assert subprocess.check_output(command, env=lab.env, text=True) == "3 Default\n"


def test_the_servers_of_another_home_take_their_own_credentials_only(lab, tmp_path):
    other = Lab(tmp_path / "home")
    schedule = ("schedule", "no-such", "off")
    refused = other.run(*schedule, PREFECT_API_URL=lab.status["prefect_api_url"])
    assert refused.returncode == 1 and "Set PREFECT_API_AUTH_STRING" in refused.stderr
    assert "No schedule is called" in other.run(*schedule, **lab.exports).stderr


def test_no_secret_is_shown_or_recorded(lab, tmp_path):
    certificate = lab.home / "services" / "dask.pem"
    secrets = [
        lab.login[1].encode(),
        base64.b64encode(":".join(lab.login).encode()),
        certificate.read_bytes().partition(b"PRIVATE KEY-----")[2].split()[1],
    ]
    gate = write_sweep(tmp_path, [8])
    parameters = {"spec": str(tmp_path / "gated.yaml"), "cluster": lab.status["dask_address"]}
    custom = lab.api("GET", "/deployments/name/experiment/custom")["id"]
    run = lab.api("POST", f"/deployments/{custom}/create_flow_run", {"parameters": parameters})
    eventually(lambda: visitors(gate))
    shown = [" ".join(process.cmdline()) for process in processes_of(lab)]
    (gate / "open").touch()

    def state():
        return lab.api("GET", f"/flow_runs/{run['id']}")["state_type"]

    eventually(lambda: state() != "RUNNING")
    assert state() == "COMPLETED"
    for command in (["up"], ["status"], ["status", "--json"], ["runs", "--json"]):
        done = lab.run(*command, **lab.exports)
        shown += [done.stdout, done.stderr]
    assert [text for text in shown if any(secret in text.encode() for secret in secrets)] == []

    # Logs, specs, summaries, and the databases and artifacts of both servers.
    files = {path for path in lab.home.rglob("*") if path.is_file()}
    files -= set(lab.home.glob("prefect/ui/**/*"))
    holding = {path for path in files if any(map(content_of(path).count, secrets))}
    assert holding == {certificate, certificate.with_name("services.json")}
    assert {path.stat().st_mode & 0o777 for path in holding} == {0o600}


def content_of(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:  # a database's journal comes and goes
        return b""


def test_the_home_is_private_and_its_databases_are_safe_on_nfs(lab):
    assert lab.home.stat().st_mode & 0o777 == 0o700
    assert list(map(journal_mode, lab.home.glob("*/*.db"))) == ["delete"] * 3
