"""A run that is cut short loses nothing finished, and leaves no record open."""

import json
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from lab import SCRIPTS
from records import flow_runs, mlflow_runs
from stepping import SMALL, SMALL_OPTIONS, Stepper, write_treebank

from pretextlab.spec.loading import load_spec

pytestmark = pytest.mark.slow
DYING = Path(__file__).parents[1] / "support" / "dying.py"
ONE_PSI = "methods.psi_latent=null"
PREFECTS_LOG = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO"}  # It has a line for each step.


@pytest.fixture
def attempt(lab, tmp_path):
    """Runs one and the same command, on a store of this test's own."""
    trees = write_treebank(tmp_path / "trees")

    def attempt(name, program=(SCRIPTS / "pretextlab",), preexec_fn=None, **variables):
        settings = [*SMALL_OPTIONS, "--set", ONE_PSI, "--set", f"name={name}"]
        return subprocess.run(
            [*program, "run", "sst", "--data", trees, *settings, "--json"],
            env=lab.env | {"PRETEXTLAB_STORE": str(tmp_path / "store")} | variables,
            preexec_fn=preexec_fn,
            capture_output=True,
            text=True,
            timeout=900,
        )

    return attempt


def test_killed_again_and_again_a_run_gives_the_unbroken_curves(lab, attempt, tmp_path):
    died_in = []
    # Each attempt finishes two more steps, and dies in the third.
    while (done := attempt("killed", (sys.executable, DYING, "SIGKILL", "3"))).returncode:
        assert done.returncode == -9 and len(died_in) < 20, done.stderr
        died_in.append(done.stderr.split("died in ")[1].split()[0])
        assert not list(lab.home.glob("runs/killed-*"))
    assert len(set(died_in)) >= 4

    resumed = json.loads(done.stdout)
    spec = load_spec("sst", data=str(tmp_path / "trees"), overrides=[*SMALL, ONE_PSI])
    assert resumed["curves"] == Stepper(spec, tmp_path / "unbroken").summary["curves"]
    states = [run["state_type"] for run in flow_runs(lab, "name=killed")]
    assert states == ["CRASHED"] * len(died_in) + ["COMPLETED"]
    assert {run["status"] for run in mlflow_runs(lab, "killed")} == {"KILLED", "FINISHED"}


def test_ctrl_c_closes_both_records_at_once(lab, attempt):
    done = attempt("stopped", (sys.executable, DYING, "SIGINT", "3"))
    assert done.returncode == 130 and "Repeat the command" in done.stderr
    assert "Traceback" not in done.stderr
    assert [run["state_type"] for run in flow_runs(lab, "name=stopped")] == ["CRASHED"]
    assert [run["status"] for run in mlflow_runs(lab, "stopped")] == ["KILLED"]


def test_a_full_disk_and_then_a_tracking_server_that_is_down(lab, attempt):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    full = attempt("unlucky", preexec_fn=limit_file_size)
    assert full.returncode == 1 and "the disk is full" in full.stderr, full.stderr
    assert "Traceback" not in full.stderr
    assert [run["status"] for run in mlflow_runs(lab, "unlucky")] == ["FAILED"]

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        unreachable = f"http://127.0.0.1:{silent.getsockname()[1]}"
        down = attempt("unlucky", MLFLOW_TRACKING_URI=unreachable, **PREFECTS_LOG)
    (kept,) = lab.home.glob("runs/unlucky-*")
    assert down.returncode == 0 and "MLflow does not have this run's record yet" in down.stderr
    assert "ingest: from the store" in down.stderr

    logged = attempt("unlucky", **PREFECTS_LOG)
    assert logged.returncode == 0 and " s\n" not in logged.stderr
    unlogged = json.loads((kept / "summary.json").read_text())
    assert json.loads(logged.stdout)["curves"] == unlogged["curves"]
