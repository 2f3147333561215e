"""There is no SLURM here: a stand-in `sbatch` runs each job script on this machine."""

import os
from pathlib import Path

import dask
import dask_jobqueue  # noqa: F401 (adds its defaults to Dask's settings)
import pytest
import yaml
from lab import eventually

from pretextlab.cluster import connect
from pretextlab.errors import InputError
from pretextlab.services.processes import is_gone, process_token
from pretextlab.services.slurm import slurm_cluster

RECIPE = Path(__file__).parents[2] / "deployments" / "slurm" / "jobqueue.yaml"
SBATCH = """#!/bin/sh
cd "$(dirname "$0")"
cp "$1" job.sh
SLURM_CPUS_PER_TASK=2 bash job.sh >job.log 2>&1 &
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/sh
echo "$1" >"$(dirname "$0")/cancelled"
"""


@pytest.fixture
def recipe():
    settings = yaml.safe_load(RECIPE.read_text())
    flat = {f"jobqueue.slurm.{key}": value for key, value in settings["jobqueue"]["slurm"].items()}
    assert all(dask.config.get(key, "unknown") != "unknown" for key in flat)
    with dask.config.set(flat | {"pretextlab": settings["pretextlab"]}):
        yield


def test_missing_settings_are_named():
    with (
        dask.config.set({"jobqueue.slurm.cores": 4, "jobqueue.slurm.memory": None}),
        pytest.raises(InputError, match=r"Set jobqueue\.slurm\.memory in"),
    ):
        slurm_cluster()


def test_a_machine_without_slurm_is_told_so(recipe, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="sbatch"):
        slurm_cluster()


@pytest.mark.slow
def test_the_recipes_job_script_starts_a_worker_that_ends_with_the_run(
    recipe, monkeypatch, tmp_path
):
    for name, text in (("sbatch", SBATCH), ("scancel", SCANCEL)):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    on_loopback = {
        "pretextlab.slurm-jobs": 1,
        "jobqueue.slurm.cores": 2,
        "jobqueue.slurm.scheduler-options": {"host": "127.0.0.1"},
        "jobqueue.slurm.worker-extra-args": ["--host", "127.0.0.1"],
    }
    with dask.config.set(on_loopback), connect("slurm") as client:
        worker = client.submit(process_token).result()
        assert list(client.nthreads().values()) == [2]
        assert client.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "2"
    script = (tmp_path / "job.sh").read_text()
    assert "#SBATCH --cpus-per-task=2" in script
    assert "#SBATCH -t 02:00:00" in script
    assert (tmp_path / "cancelled").exists()
    eventually(lambda: is_gone(worker))
