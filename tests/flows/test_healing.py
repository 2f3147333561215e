"""A run outlives its scheduler, and its work on the workers does not outlive the run."""

import json
import signal

import psutil
import pytest
from gated import visitors, write_sweep
from lab import eventually
from records import flow_runs

pytestmark = pytest.mark.slow


def services(lab):
    return json.loads(lab.run("status", "--json").stdout)["services"]


def test_killing_the_scheduler_of_up_in_mid_sweep_loses_no_point(lab, tmp_path):
    gate = write_sweep(tmp_path, [2, 4, 8, 16, 32, 64])
    command = ("sweep", tmp_path / "widths.yaml", "--set", "seed=41", "--json")
    with lab.started(*command) as sweep:
        eventually(lambda: visitors(gate) or sweep.process.poll() is not None)
        killed = services(lab)["dask"]["pid"]
        assert set(visitors(gate)) == {killed}, sweep.outputs[1].read_text()
        psutil.Process(killed).kill()
        (gate / "open").touch()
        done = sweep.finished()
    lab.status["services"] = services(lab)

    assert done.returncode == 0, done.stderr
    assert "scheduler is gone" in done.stderr and "Traceback" not in done.stderr
    assert ["summary" in point for point in json.loads(done.stdout)["points"]] == [True] * 6
    # The best is fitted once more, on all training rows.
    assert visitors(gate, "left") == [lab.status["services"]["dask"]["pid"]] * 7
    (run,) = flow_runs(lab, "seed=41")
    assert run["name"].startswith("widths-") and run["tags"] == ["widths"]


def test_a_run_on_a_named_cluster_works_there_until_ctrl_c(lab, tmp_path):
    gate = write_sweep(tmp_path, [8])
    command = ("run", tmp_path / "gated.yaml", "--cluster", lab.status["dask_address"])
    with lab.started(*command) as run:
        eventually(lambda: visitors(gate) or run.process.poll() is not None)
        run.process.send_signal(signal.SIGINT)
        done = run.finished()
    assert done.returncode == 130 and "Traceback" not in done.stderr, done.stderr
    assert eventually(lambda: visitors(gate, "left"), 60) == [services(lab)["dask"]["pid"]]


def test_cancelling_a_deployment_run_stops_its_work_on_the_workers(lab, tmp_path):
    gate = write_sweep(tmp_path, [2, 4, 8])
    grid = lab.api("GET", "/deployments/name/sweep/grid")["id"]
    wanted = {"parameters": {"file": str(tmp_path / "widths.yaml")}}
    path = f"/flow_runs/{lab.api('POST', f'/deployments/{grid}/create_flow_run', wanted)['id']}"
    eventually(lambda: visitors(gate))
    lab.api("POST", f"{path}/set_state", {"state": {"type": "CANCELLING"}})
    eventually(lambda: lab.api("GET", path)["state_type"] == "CANCELLED")
    eventually(lambda: len(visitors(gate, "left")) == len(visitors(gate)), 60)
