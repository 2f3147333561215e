"""The compose file needs a Docker engine, so its commands are run here as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml
from lab import SCRIPTS, TINY_SPEC, Lab, environment, exports_in
from servers import (
    background,
    free_port,
    is_let_into_dask,
    postgres_server,
    s3_server,
    wait_for_server,
)

from pretextlab.endpoints.library_defaults import quiet_defaults

RECIPES = Path(__file__).parents[2] / "deployments"
COMPOSE = RECIPES / "docker" / "compose.yaml"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_each_container_of_ours_has_the_credentials():
    ours = [service for service in SERVICES.values() if service["image"] == "pretextlab"]
    assert len(ours) == len(SERVICES) - 1
    for service in ours:
        assert f"credentials:{service['entrypoint'][-1]}" in service["volumes"]


def test_the_image_turns_off_what_the_product_turns_off(monkeypatch):
    monkeypatch.setattr(os, "environ", {"PREFECT_HOME": ""})
    quiet_defaults()
    switches = [f"{name}={v}" for name, v in os.environ.items() if v in ("true", "false")]
    dockerfile = (RECIPES / "docker" / "Dockerfile").read_text()
    assert switches
    assert [switch for switch in switches if switch not in dockerfile] == []


def test_the_image_has_every_extra_that_a_container_can_use():
    project = tomllib.loads((RECIPES.parent / "pyproject.toml").read_text())["project"]
    (extras,) = re.findall(r'"\.\[(.*)\]"', (RECIPES / "docker" / "Dockerfile").read_text())
    offered = project["optional-dependencies"].keys()
    assert set(extras.split(",")) == offered - {"bench", "dev", "slurm"}


@pytest.mark.slow
def test_docker_compose_accepts_the_file(tmp_path):
    candidates = [c for c in (["docker", "compose"], ["docker-compose"]) if shutil.which(c[0])]
    working = [
        c for c in candidates if not subprocess.run([*c, "version"], capture_output=True).returncode
    ]
    if not working:
        pytest.skip("needs Docker Compose (the client alone)")
    command = [*working[0], "-f", COMPOSE, "--profile", "gpu", "config", "--format", "json"]
    variables = os.environ | {"POSTGRES_PASSWORD": "x", "PRETEXTLAB_DATA": str(tmp_path)}
    resolved = json.loads(subprocess.check_output(command, env=variables))
    assert resolved["services"].keys() == SERVICES.keys()


@pytest.mark.slow
def test_a_deployment_runs_on_postgres_and_s3_with_workers_that_share_no_folder(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "environ", environment(tmp_path / "test"))
    quiet_defaults()
    quiet = {name: value for name, value in os.environ.items() if name != "PREFECT_HOME"}
    with ExitStack() as stack:
        (tmp_path / "credentials").mkdir()
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        database = stack.enter_context(postgres_server(COMPOSE.with_name("databases.sql")))
        s3 = stack.enter_context(s3_server(tmp_path))
        prefect, mlflow, dask = free_port(), free_port(), free_port()
        on_this_machine = {
            "${POSTGRES_PASSWORD}@postgres:5432": f"x@127.0.0.1:{database}",
            "prefect:4200": f"127.0.0.1:{prefect}",
            "mlflow:5000": f"127.0.0.1:{mlflow}",
            "scheduler:8786": f"127.0.0.1:{dask}",
            "0.0.0.0": "127.0.0.1",
            "/artifacts": str(tmp_path / "artifacts"),
            "/credentials": str(tmp_path / "credentials"),
            "dask-worker.sh": str(RECIPES / "dask" / "worker.sh"),
        }

        def translated(text):
            text = {"4200": str(prefect), "5000": str(mlflow)}.get(text, text)
            for old, new in on_this_machine.items():
                text = text.replace(old, new)
            return text

        def start(name, *more):
            home = tmp_path / name
            home.mkdir()
            variables = (
                quiet
                | s3
                | {
                    "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}",
                    "PRETEXTLAB_HOME": str(home),
                    "PRETEXTLAB_STORE": "s3://lab/store",
                    "PREFECT_HOME": str(home),
                    "PREFECT_SERVER_UI_ENABLED": "false",
                    "TMPDIR": scratch,
                }
            )
            variables |= {
                k: translated(v) for k, v in SERVICES[name].get("environment", {}).items()
            }
            words = SERVICES[name]["entrypoint"] + SERVICES[name]["command"]
            command = [*map(translated, words), *map(str, more)]
            log = tmp_path / f"{name}.log"
            return stack.enter_context(background(command, log, env=variables, cwd=home)), log

        prefect_server = start("prefect")
        mlflow_server = start("mlflow")
        start("scheduler", "--host", "127.0.0.1", "--port", dask)
        start("dask-worker", "--host", "127.0.0.1")
        asking = [sys.executable, *map(translated, SERVICES["prefect"]["entrypoint"][1:])]
        lines = subprocess.check_output(asking, text=True)
        lines = lines.replace(":4200", f":{prefect}").replace(":5000", f":{mlflow}")
        user = Lab(tmp_path / "user", exports=exports_in(lines))
        wait_for_server(user.exports["PREFECT_API_URL"], *prefect_server)
        registration, log = start("deployments")
        assert registration.wait() == 0, log.read_text()
        _, worker_log = start("worker")
        wait_for_server(f"http://127.0.0.1:{mlflow}", *mlflow_server)

        (tmp_path / "tiny.yaml").write_text(TINY_SPEC)
        (tmp_path / "grid.yaml").write_text("spec: tiny.yaml\ngrid: {views.hide: [top, left]}\n")
        file = f"file={tmp_path / 'grid.yaml'}"
        done = user.deployment_run("sweep/grid", file)

        assert done.returncode == 0, done.stdout + worker_log.read_text()
        for url in (f"{prefect}/api/admin/version", f"{mlflow}/api/2.0/mlflow/runs/get"):
            assert httpx.get(f"http://127.0.0.1:{url}", trust_env=False).status_code == 401
        assert not is_let_into_dask(f"tcp://127.0.0.1:{dask}")
        client = user.mlflow_client(monkeypatch)
        runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
        assert {run.info.status for run in runs} == {"FINISHED"}
        assert list((tmp_path / "artifacts").rglob("*.png"))
        assert not list(tmp_path.rglob("*.db"))
        # Each side has its own copy of what it needed from the bucket.
        for side in ("worker", "dask-worker"):
            assert list((tmp_path / side / "mirrors").rglob("manifest.json"))
