import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from lab import eventually

from pretextlab.endpoints.process_tokens import process_token

pytestmark = pytest.mark.slow

STUCK_IN_A_TASK = """
import time
from prefect import flow, task
from pretextlab.flows.abandoned import claim_current_run

@task
def sleep():
    time.sleep(900)

@flow(name="experiment", flow_run_name="stuck")
def stuck():
    claim_current_run()
    sleep()

stuck()
"""
CLOSE = """
from pretextlab.flows import abandoned
abandoned.TIME_TO_CLAIM *= {patience}
abandoned.TIME_TO_CLAIM_WITHOUT_PID *= 0
abandoned.close_abandoned_runs()
"""


def python(lab, script):
    return subprocess.Popen([sys.executable, "-c", script], env=lab.env | lab.prefect_variables)


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()


def running(lab, process=None, heartbeat=None, flow="experiment", pid=None):
    body = {
        "flow_id": lab.api("POST", "/flows/", {"name": flow})["id"],
        "labels": {"pretextlab.process": process} if process else {},
    }
    run = lab.api("POST", "/flow_runs/", body)["id"]
    if pid:
        lab.api("PATCH", f"/flow_runs/{run}", {"infrastructure_pid": str(pid)})
    state = {"type": "RUNNING"}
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
                "silent elsewhere": running(lab, "elsewhere/1/1", heartbeat=60),
            }
            alive = {
                "alive here": running(lab, process_token()),
                "unclaimed": running(lab),
                "on its way": running(lab, pid=os.getpid()),
                "beating elsewhere": running(lab, "elsewhere/1/1", heartbeat=1),
                "no heartbeats elsewhere": running(lab, "elsewhere/1/1"),
                "not ours": running(lab, flow="theirs"),
            }
            eventually(lambda: task_states() == ["RUNNING"])
        finally:
            process.kill()
    dead["killed"] = lab.api("POST", "/flow_runs/filter", stuck)[0]["id"]
    dead["killed on its way"] = running(lab, pid=process.pid)

    runs = dead | alive

    def crashed_after_closing(patience):
        assert python(lab, CLOSE.format(patience=patience)).wait() == 0
        states = {name: lab.api("GET", f"/flow_runs/{runs[name]}")["state_type"] for name in runs}
        return {name for name, state in states.items() if state == "CRASHED"}

    try:
        assert crashed_after_closing(patience=1) == set(dead)
        assert task_states() == ["CRASHED"]
        assert crashed_after_closing(patience=0) == {*dead, "unclaimed", "on its way"}
    finally:
        for run in runs.values():
            lab.api("DELETE", f"/flow_runs/{run}")
