"""Dask workers as SLURM jobs, described by the `jobqueue.slurm` section of Dask's own settings."""

import os
import shutil
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import TYPE_CHECKING, TypeVar

import dask

from pretextlab.endpoints.certificate import security, write_certificate
from pretextlab.endpoints.credentials import export_lines, tls_variables
from pretextlab.endpoints.network import LOOPBACK
from pretextlab.errors import InputError, RunError
from pretextlab.execution.dask_settings import NO_DASHBOARD, with_safe_settings
from pretextlab.execution.imports import importing
from pretextlab.home import store_url
from pretextlab.urls import is_url

if TYPE_CHECKING:
    from dask_jobqueue.slurm import SLURMCluster, SLURMJob

Value = TypeVar("Value")
CHECK_SECONDS = 10.0
ROUNDS_WITHOUT_A_WORKER = 3
_WHERE = "in ~/.config/dask/jobqueue.yaml (deployments/slurm/jobqueue.yaml is an example)"


class Jobs:
    """Keeps `wanted` jobs in the queue, and so replaces one that expires, fails or is cancelled.

    dask-jobqueue writes, submits and cancels each job. Its `scale` and `adapt` cannot do the rest:
    they only log a job that is refused, and never notice one that ends before its worker joins.

    Args:
        cluster: Holds the scheduler that the workers join.
        new_job: Makes a job from the keyword `name`, which its worker takes.
    """

    def __init__(
        self, cluster: "SLURMCluster", new_job: Callable[..., "SLURMJob"], wanted: int
    ) -> None:
        self.cluster, self._new_job, self.wanted = cluster, new_job, wanted
        self._jobs: dict[str, SLURMJob] = {}  # by SLURM's id
        self._numbers = count()
        self._states = "just submitted"
        self._ended_unseen: list[str] = []  # the jobs that have ended since a worker was last seen

    @property
    def workers(self) -> int:
        """How many workers there are once all jobs run."""
        return self.wanted * _setting("processes", 1)

    def why_no_worker(self) -> str:
        """The state of the jobs, in words. Raises RunError if waiting longer would not help."""
        if self._is_hopeless():
            raise RunError(
                f"{len(self._ended_unseen)} SLURM jobs ended before their worker joined. Read the "
                f"log of job {self._ended_unseen[-1]}, and check job-script-prologue, "
                f"interface and shared-temp-directory {_WHERE}."
            )
        return f"SLURM jobs {self._states}"

    def fill(self) -> None:
        """Submit the jobs that are lacking. Raises RuntimeError if sbatch refuses one."""
        while len(self._jobs) < self.wanted and not self._is_hopeless():
            job = self._new_job(name=f"pretextlab-{next(self._numbers)}")
            self.cluster.sync(job.start)
            self._jobs[job.job_id] = job

    def keep_filled(self, stop: Event) -> None:
        while not stop.wait(CHECK_SECONDS):
            # A controller that does not answer, or a full quota, may be better next time.
            with suppress(subprocess.SubprocessError):
                self._forget_ended()
            try:
                self.fill()
            except RuntimeError as error:
                self._states = f"are refused ({_last_words(error)})"

    def cancel(self) -> None:
        for job in self._jobs.values():
            self.cluster.sync(job.close)

    def _forget_ended(self) -> None:
        command = ["squeue", "--me", "--noheader", "--format=%i|%T|%r"]
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
        states = {
            job: state.lower() if reason == "None" else f"{state.lower()} ({reason})"
            for job, state, reason in (line.split("|", 2) for line in listed.stdout.splitlines())
            if job in self._jobs and state != "COMPLETING"
        }
        self._ended_unseen += [job for job in self._jobs if job not in states]
        self._jobs = {job: self._jobs[job] for job in states}
        if self.cluster.scheduler.workers:
            self._ended_unseen = []
        tally = Counter(states.values()).items()
        self._states = ", ".join(f"{state}: {n}" for state, n in tally) or "just submitted"

    def _is_hopeless(self) -> bool:
        return len(self._ended_unseen) >= ROUNDS_WITHOUT_A_WORKER * self.wanted


@contextmanager
def slurm_jobs() -> Iterator[Jobs]:
    """Start a scheduler in this process, and keep its jobs in the queue until the block ends."""
    size = _checked_settings()
    with _certificate() as certificate, _cluster(certificate) as cluster:
        jobs, stop = Jobs(cluster, _job_maker(cluster, certificate), size), Event()
        keeper = Thread(target=jobs.keep_filled, args=[stop], daemon=True)
        try:
            try:
                jobs.fill()
            except RuntimeError as error:
                raise InputError(
                    f"SLURM refused a job ({_last_words(error)}). Check its settings {_WHERE}."
                ) from None
            keeper.start()
            yield jobs
        finally:
            stop.set()
            if keeper.is_alive():
                keeper.join()
            jobs.cancel()


def _checked_settings() -> int:
    """Check that jobs can be submitted, and return how many are wanted."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        with importing:
            import dask_jobqueue  # noqa: F401 (adds its defaults to Dask's settings)
    except ImportError:
        raise InputError(
            "--cluster slurm needs dask-jobqueue. Install pretextlab[slurm]."
        ) from None
    # That import makes Ctrl-C exit with 0, as if the run had finished.
    if signal.getsignal(signal.SIGINT) is not on_interrupt:
        signal.signal(signal.SIGINT, on_interrupt)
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
    return jobs


@contextmanager
def _certificate() -> Iterator[Path]:
    """A new certificate, in a private folder that the nodes see: the home may be a local disk."""
    shared = _setting("shared-temp-directory", "~" if is_url(store_url()) else store_url())
    folder = Path(os.path.expandvars(shared)).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".pretextlab-slurm-", dir=folder) as private:
        write_certificate(path := Path(private) / "dask.pem")
        yield path


def _cluster(certificate: Path) -> "SLURMCluster":
    with importing:
        from dask_jobqueue import SLURMCluster

    with with_safe_settings():
        return SLURMCluster(
            security=security(certificate),
            scheduler_options=NO_DASHBOARD | _setting("scheduler-options", {}),
        )


def _job_maker(cluster: "SLURMCluster", certificate: Path) -> Callable[..., "SLURMJob"]:
    """What is not given here, such as the cores and the walltime, a job takes from the settings."""
    with importing:
        from dask_jobqueue.slurm import SLURMJob

    # In variables and not by `security=`, which would put the path into the script unquoted.
    variables = tls_variables(certificate) | {
        "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",  # It can freeze Python 3.11.
    }
    no_dashboard = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    return partial(
        SLURMJob,
        cluster.scheduler_address,
        protocol="tls://",
        # Threads share one copy of the data, and our kernels release the GIL.
        processes=_setting("processes", 1),
        job_script_prologue=[*_setting("job-script-prologue", []), *export_lines(variables)],
        worker_extra_args=[*no_dashboard, *_setting("worker-extra-args", [])],
    )


def _setting(key: str, otherwise: Value) -> Value:
    return dask.config.get(f"jobqueue.slurm.{key}", None) or otherwise


def _last_words(error: RuntimeError) -> str:
    return str(error).strip().splitlines()[-1]
