import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from lab import eventually

from pretextlab.services.processes import process_token

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("lab")]

STUCK_IN_A_TASK = """
import time
from prefect import flow, task
from pretextlab.flows.abandoned import claim_current_run

@flow(name="experiment", flow_run_name="stuck")
def stuck():
    claim_current_run()
    task(time.sleep, name="sleep", cache_policy=None)(900)

stuck()
"""
CLOSE = "from pretextlab.flows.abandoned import close_abandoned_runs; close_abandoned_runs()"


def python(lab, script):
    return subprocess.Popen([sys.executable, "-c", script], env=lab.env | lab.prefect_variables)


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()


def running(lab, process=None, minutes=0, heartbeat=None, flow="experiment"):
    body = {
        "flow_id": lab.api("POST", "/flows/", {"name": flow})["id"],
        "labels": {"pretextlab.process": process} if process else {},
    }
    run = lab.api("POST", "/flow_runs/", body)["id"]
    state = {"type": "RUNNING", "timestamp": ago(minutes)}
    lab.api("POST", f"/flow_runs/{run}/set_state", {"state": state, "force": True})
    if heartbeat is not None:
        event = {
            "id": str(uuid.uuid4()),
            "event": "prefect.flow-run.heartbeat",
            "resource": {"prefect.resource.id": f"prefect.flow-run.{run}"},
            "occurred": ago(heartbeat),
        }
        lab.api("POST", "/events", [event])
        query = {"filter": {"id": {"id": [event["id"]]}}}
        eventually(lambda: lab.api("POST", "/events/filter", query)["events"])
    return run


def test_only_the_runs_of_dead_processes_are_closed(lab):
    stuck = {"flow_runs": {"name": {"any_": ["stuck"]}}}

    def task_states():
        return [task["state_type"] for task in lab.api("POST", "/task_runs/filter", stuck)]

    with python(lab, STUCK_IN_A_TASK) as process:
        try:
            dead = {
                "never claimed": running(lab, minutes=60),
                "silent elsewhere": running(lab, "elsewhere/1/1", minutes=90, heartbeat=60),
            }
            alive = {
                "alive here": running(lab, process_token(), minutes=60),
                "about to be claimed": running(lab),
                "beating elsewhere": running(lab, "elsewhere/1/1", minutes=90, heartbeat=1),
                "no heartbeats elsewhere": running(lab, "elsewhere/1/1", minutes=90),
                "not ours": running(lab, minutes=60, flow="theirs"),
            }
            eventually(lambda: task_states() == ["RUNNING"])
        finally:
            process.kill()
    dead["killed"] = lab.api("POST", "/flow_runs/filter", stuck)[0]["id"]

    assert python(lab, CLOSE).wait() == 0

    states = {
        name: lab.api("GET", f"/flow_runs/{run}")["state_type"]
        for name, run in (dead | alive).items()
    }
    for run in alive.values():
        lab.api("DELETE", f"/flow_runs/{run}")
    assert states == dict.fromkeys(dead, "CRASHED") | dict.fromkeys(alive, "RUNNING")
    assert task_states() == ["CRASHED"]
