"""Dask workers as SLURM jobs, described by the `jobqueue.slurm` section of Dask's own settings."""

import shutil
from typing import Any

import dask

from pretextlab.errors import InputError
from pretextlab.services.environment import LOOPBACK

_WHERE = "in ~/.config/dask/jobqueue.yaml (deployments/slurm/jobqueue.yaml is an example)"


def slurm_cluster() -> Any:
    """A `SLURMCluster` whose jobs have been submitted. Closing it cancels them."""
    try:
        from dask_jobqueue import SLURMCluster
    except ImportError:
        raise InputError(
            "--cluster slurm needs dask-jobqueue. Install pretextlab[slurm]."
        ) from None
    settings = dask.config.get("jobqueue.slurm")
    if missing := [key for key in ("cores", "memory") if not settings.get(key)]:
        keys = " and ".join(f"jobqueue.slurm.{key}" for key in missing)
        raise InputError(f"--cluster slurm needs the size of a job. Set {keys} {_WHERE}.")
    jobs = dask.config.get("pretextlab.slurm-jobs", 1)
    if not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"pretextlab.slurm-jobs is {jobs!r}. Set it to 1 or more {_WHERE}.")
    if shutil.which("sbatch") is None:
        raise InputError(
            "--cluster slurm found no `sbatch` on the PATH. Run it on a login node of the "
            "cluster, or leave out --cluster to run here."
        )
    chosen = dask.config.get("jobqueue.slurm.scheduler-options", None) or {}
    cluster = SLURMCluster(
        # Threads share one copy of the data, and our kernels release the GIL.
        processes=settings.get("processes") or 1,
        scheduler_options={"dashboard_address": f"{LOOPBACK}:0", **chosen},
    )
    cluster.scale(jobs=jobs)
    return cluster
