import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lab import TINY_SPEC, eventually
from repositories import committed

from pretextlab.flows.deployments import load_deployments
from pretextlab.spec.loading import BUILTIN_NAMES, load_spec

ROOT = Path(__file__).parents[2]
NAMES = {deployment.full_name: deployment for deployment in load_deployments()}


def registered(lab, name):
    return lab.api("GET", f"/deployments/name/{name}")


def run_and_watch(lab, name, *parameters):
    """As the manual starts a deployment, with each parameter as KEY=VALUE."""
    done = lab.deployment_run(name, *parameters)
    assert done.returncode == 0, done.stdout + done.stderr


def finished_runs(client):
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, "attributes.status = 'FINISHED'")
    return {run.info.run_id: run for run in runs}


def test_every_built_in_spec_has_a_deployment():
    for name in BUILTIN_NAMES:
        assert NAMES[f"experiment/{name}"].parameters == {"spec": name}


@pytest.mark.parametrize("name", NAMES)
def test_a_deployment_and_its_parameters_are_documented(name):
    manual = (ROOT / "docs/how-to/services.md").read_text()
    parameters = inspect.signature(NAMES[name].flow.fn).parameters
    assert set(NAMES[name].parameters) <= set(parameters)
    assert [word for word in (name, *parameters) if f"`{word}`" not in manual] == []


@pytest.mark.slow
def test_a_deployment_run_completes_and_is_in_mlflow(lab, monkeypatch):
    client = lab.mlflow_client(monkeypatch)
    before = finished_runs(client)
    # The other methods of this spec run in the demo, in test_install.py.
    others = sorted(load_spec("digits").methods.keys() - {"raw", "psi_linear"})
    settings = ["evaluation.draws=3", "evaluation.budgets=[20, 60]", "export=null"]
    settings += [f"methods.{name}=null" for name in others]
    run_and_watch(lab, "experiment/digits", f"overrides={json.dumps(settings)}")
    new = [run for run_id, run in finished_runs(client).items() if run_id not in before]
    (raw,) = [run for run in new if run.info.run_name == "raw"]
    assert [point.step for point in client.get_metric_history(raw.info.run_id, "accuracy")] == [
        20,
        60,
    ]


@pytest.mark.slow
def test_the_sst_deployment_reads_the_data_it_is_given(lab, real_data):
    settings = ["pairing.pairs=7000", "evaluation={draws: 2, budgets: [10]}"]
    settings += ["methods.psi_latent=null", "methods.psi_neighbours=null"]
    overrides = f"overrides={json.dumps(settings)}"
    run_and_watch(lab, "experiment/sst", f"data={real_data / 'sst'}", overrides)


@pytest.mark.slow
def test_the_advice_deployment_takes_a_column_by_position(lab, tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 6))
    rows[:, 0] = rows[:, 1:].sum(axis=1) > 0
    np.savetxt(tmp_path / "table.csv", rows, "%.4g", ",", header="y,a,b,c,d,e", comments="")
    run_and_watch(lab, "advise/custom", f"data={tmp_path / 'table.csv'}", "label=0")
    assert lab.api("GET", "/artifacts/advice/latest")["data"]


@pytest.mark.slow
def test_the_nightly_schedule_is_off_and_fires_once_it_is_on(lab, tmp_path):
    nightly = registered(lab, "experiment/nightly")
    (schedule,) = nightly["schedules"]
    of_nightly = {"deployments": {"id": {"any_": [nightly["id"]]}}}
    assert not schedule["active"]
    assert lab.api("POST", "/flow_runs/filter", of_nightly) == []

    def runs_in(*states):
        query = of_nightly | {"flow_runs": {"state": {"type": {"any_": states}}}}
        return lab.api("POST", "/flow_runs/filter", query)

    (tmp_path / "mine.yaml").write_text(TINY_SPEC)
    commit = committed(tmp_path) if shutil.which("git") else None
    assert lab.run("up", "--nightly", "mine.yaml", cwd=tmp_path).returncode == 0
    assert f"experiment {tmp_path / 'mine.yaml'}" in lab.run("status").stdout
    (schedule,) = registered(lab, "experiment/nightly")["schedules"]
    path = f"/deployments/{nightly['id']}/schedules/{schedule['id']}"
    try:
        lab.api("PATCH", path, {"schedule": {"interval": 10}})  # short nights
        eventually(lambda: runs_in("PENDING", "RUNNING", "COMPLETED"))
    finally:
        lab.api("PATCH", path, {"schedule": schedule["schedule"]})
        assert lab.run("up", "--nightly", "off").returncode == 0
    eventually(lambda: not runs_in("PENDING", "RUNNING", "SCHEDULED"), seconds=900)
    fired = runs_in("COMPLETED", "FAILED", "CRASHED")
    assert {(run["state_type"], run["auto_scheduled"]) for run in fired} == {("COMPLETED", True)}
    assert fired[0]["parameters"] == {"spec": str(tmp_path / "mine.yaml"), "only_if_changed": True}
    # The worker's process stands in a temporary folder.
    assert json.loads(lab.run("runs", "tiny", "--json").stdout)["provenance"]["commit"] == commit
    assert not registered(lab, "experiment/nightly")["schedules"][0]["active"]


@pytest.mark.slow
def test_an_upgrade_keeps_what_the_user_changed(lab):
    custom = registered(lab, "experiment/custom")
    path = f"/deployments/{custom['id']}"
    changes = {"parameters": {"spec": "/mine.yaml"}, "version": "old", "description": "old"}
    lab.api("PATCH", path, changes)
    mine = {"schedule": {"cron": "0 3 29 2 *"}, "active": True}
    (made,) = lab.api("POST", f"{path}/schedules", [mine])
    command = [sys.executable, "-m", "pretextlab.flows.deployments"]
    subprocess.run(command, env=lab.env | lab.prefect_variables, check=True)

    after = lab.api("GET", path)
    for schedule in after["schedules"]:
        lab.api("DELETE", f"{path}/schedules/{schedule['id']}")
    assert (after["version"], after["description"]) == (custom["version"], custom["description"])
    assert after["parameters"] == {"spec": "/mine.yaml"}
    assert [(s["schedule"]["cron"], s["active"]) for s in after["schedules"]] == [
        ("0 3 29 2 *", True)
    ]
    assert after["schedules"][0]["id"] == made["id"]  # by which its runs are found


@pytest.mark.slow
def test_prefect_deploy_makes_the_same_deployments_as_up(lab):
    def essentials(name):
        found = registered(lab, name)
        keys = ("entrypoint", "description", "work_pool_name", "path")
        return (
            [found[key] for key in keys],
            found["pull_steps"] or [],
            found["parameter_openapi_schema"]["properties"].keys(),
            [(s["schedule"], s["active"]) for s in found["schedules"]],
        )

    from_up = {name: essentials(name) for name in NAMES}
    file = ROOT / "deployments" / "prefect.yaml"
    done = lab.prefect("--no-prompt", "deploy", "--all", "--prefect-file", file)
    assert done.stdout.count("successfully created") == len(NAMES), done.stdout + done.stderr
    assert {name: essentials(name) for name in NAMES} == from_up
    for name, deployment in NAMES.items():
        assert registered(lab, name)["parameters"] == deployment.parameters
