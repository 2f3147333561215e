"""`--cluster slurm`, on a real SLURM."""

import json
import logging
import subprocess
from pathlib import Path

import dask
import dask_jobqueue  # noqa: F401 (adds its defaults to Dask's settings)
import pytest
import yaml
from gated import visitors, write_sweep
from lab import eventually
from servers import dask_pages, is_let_into_dask
from slurm import slurm_server

from pretextlab import progress
from pretextlab.errors import InputError, RunError
from pretextlab.execution import slurm, workers
from pretextlab.execution.connection import connect

RECIPE = Path(__file__).parents[2] / "deployments" / "slurm" / "jobqueue.yaml"


def recipe(folder, **changes):
    """The shipped settings, for one small job on loopback."""
    settings = yaml.safe_load(RECIPE.read_text())
    assert settings["jobqueue"]["slurm"].keys() <= dask.config.get("jobqueue.slurm").keys()
    settings["pretextlab"]["slurm-jobs"] = 1
    settings["jobqueue"]["slurm"] |= {
        "cores": 2,
        "memory": "4GiB",
        "log-directory": str(folder),
        "scheduler-options": {"host": "127.0.0.1"},
        "worker-extra-args": ["--host", "127.0.0.1"],
        **changes,
    }
    return settings


def configured(folder, **changes):
    return dask.config.set(dask.config.merge(dask.config.config, recipe(folder, **changes)))


def jobs(*options):
    return subprocess.check_output(["squeue", "-h", "-o", "%T", *options], text=True).split()


@pytest.fixture(scope="module")
def slurm_variables():
    with slurm_server() as variables:
        yield variables


@pytest.fixture
def real_slurm(slurm_variables, monkeypatch, tmp_path):
    monkeypatch.setenv("PRETEXTLAB_STORE", str(tmp_path / "the lab's store"))
    for name, value in slurm_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(slurm, "CHECK_SECONDS", 0.3)
    return slurm_variables


def test_missing_settings_are_named(tmp_path):
    with (
        configured(tmp_path, memory=None),
        pytest.raises(InputError, match=r"Set jobqueue\.slurm\.memory in"),
        connect("slurm"),
    ):
        pass


def test_a_machine_without_slurm_is_told_so(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with configured(tmp_path), pytest.raises(InputError, match="sbatch"), connect("slurm"):
        pass


@pytest.mark.slow
def test_workers_have_no_profiler_to_freeze_them(real_slurm, tmp_path, profiler_on):
    with configured(tmp_path), connect("slurm") as client:
        profiled = client.run(lambda dask_worker: "profile" in dask_worker.periodic_callbacks)
    assert list(profiled.values()) == [False]


@pytest.mark.slow
def test_only_the_run_and_its_jobs_are_let_in(real_slurm, tmp_path):
    with configured(tmp_path), connect("slurm") as client:
        scheduler = client.scheduler_info()
        ((address, worker),) = scheduler["workers"].items()
        assert {one[:6] for one in (scheduler["address"], address, worker["nanny"])} == {"tls://"}
        assert not is_let_into_dask(scheduler["address"].replace("tls", "tcp"))
        for node in (scheduler, worker):
            assert dask_pages(node["services"]["dashboard"]) == set()
        (key,) = tmp_path.glob("*/*/dask.pem")
        assert key.parent.stat().st_mode & 0o777 == 0o700
        job = subprocess.check_output(["squeue", "-h", "-t", "R", "-o", "%i"], text=True).strip()
        script = subprocess.check_output(["scontrol", "write", "batch_script", job, "-"], text=True)
        assert key.parent.name in script and key.read_text().split()[-4] not in script
    assert not key.parent.exists()


@pytest.mark.slow
def test_a_refused_job_is_reported_in_slurms_words(real_slurm, tmp_path):
    with (
        configured(tmp_path, queue="misspelt"),
        pytest.raises(InputError, match="Invalid partition name"),
        connect("slurm"),
    ):
        pass


@pytest.mark.slow
def test_the_wait_in_the_queue_is_shown_and_has_a_limit(real_slurm, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "REMINDER_SECONDS", 0)

    def give_up_once_the_reason_is_shown(event):
        if event.level == logging.INFO and "SLURM jobs pending (PartitionDown): 1" in event.message:
            monkeypatch.setenv("PRETEXTLAB_WAIT_MINUTES", "0")

    monkeypatch.setenv("PRETEXTLAB_WAIT_MINUTES", "5")
    progress.emit_the_log()
    with (
        configured(tmp_path, queue="closed"),
        progress.listening(give_up_once_the_reason_is_shown),
        pytest.raises(RunError, match=r"within 0 minutes: SLURM jobs pending.*WAIT_MINUTES"),
        connect("slurm"),
    ):
        pass
    assert jobs("--partition=closed") == []


@pytest.mark.slow
def test_jobs_that_cannot_start_a_worker_are_not_replaced_for_ever(real_slurm, tmp_path):
    with (
        configured(tmp_path, **{"job-script-prologue": ["exit 1"]}),
        pytest.raises(RunError, match="3 SLURM jobs ended before their worker joined"),
        connect("slurm"),
    ):
        pass


@pytest.mark.slow
def test_a_sweep_outlives_its_jobs_walltime_and_equals_a_local_one(lab, real_slurm, tmp_path):
    gate = write_sweep(tmp_path, [4, 8, 16])
    (tmp_path / "jobqueue.yaml").write_text(yaml.safe_dump(recipe(tmp_path)))
    command = ("sweep", tmp_path / "widths.yaml", "--json")
    variables = real_slurm | {"DASK_CONFIG": str(tmp_path / "jobqueue.yaml")}
    variables["PRETEXTLAB_STORE"] = str(tmp_path / "shared")
    with lab.started(*command, "--cluster", "slurm", **variables) as sweep:
        # SLURM's shortest walltime is a minute. It ends a job in the same way at an earlier time.
        eventually(lambda: visitors(gate) or sweep.process.poll() is not None)
        for job in subprocess.check_output(["squeue", "-h", "-o", "%i"], text=True).split():
            subprocess.run(["scontrol", "update", f"JobId={job}", "EndTime=now+2"], check=True)
        eventually(lambda: jobs("--states=TIMEOUT") or sweep.process.poll() is not None)
        (gate / "open").touch()
        done = sweep.finished()
    assert done.returncode == 0, done.stderr
    assert "Waiting for a worker" in done.stderr
    assert sweep.process.pid not in visitors(gate)
    eventually(lambda: not jobs())

    local = lab.run(*command, PRETEXTLAB_STORE=str(tmp_path / "local"))
    assert local.returncode == 0, local.stderr
    curves = json.loads(done.stdout)["curves"]
    assert len({row["features"] for row in curves if "mine" in row["features"]}) == 3
    assert curves == json.loads(local.stdout)["curves"]
