"""The Dask cluster of a run, which is found again when its scheduler restarts."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock

from distributed import Client, Security

from pretextlab.endpoints.certificate import security
from pretextlab.endpoints.network import is_same_port
from pretextlab.endpoints.started_services import StartedServices, certificate_path
from pretextlab.errors import InputError, RunError
from pretextlab.execution.backend import POLL_SECONDS
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.imports import importing
from pretextlab.execution.local_cluster import local_cluster
from pretextlab.execution.stopping import StoppedError, check_stops
from pretextlab.execution.workers import Workers

CONNECT_SECONDS = 5
WORKER_SECONDS = 30
RESTART_SECONDS = 300
logger = logging.getLogger(__name__)


@contextmanager
def connect(address: str | None) -> Iterator[Client]:
    """A client of the scheduler at `address`, of new SLURM jobs, or of this process's threads."""
    with ExitStack() as stack:
        yield Connection(address, stack).client()


class Connection:
    """Ends with `stack`. A wrong address or a refused job fails here, before any work."""

    def __init__(self, address: str | None, stack: ExitStack) -> None:
        self._workers, self._lock, self._ended = Workers(), Lock(), False
        self._lost_since: float | None = None
        self._security: Security | None = None  # else the cluster's, or that of Dask's settings
        record = StartedServices.running()
        if address and record and record.password and is_same_port(address, record.dask_address):
            address, self._security = record.dask_address, security(certificate_path())
        if address == "slurm":
            with importing:
                from pretextlab.execution.slurm import slurm_jobs

            jobs = stack.enter_context(slurm_jobs())
            self._target, self._workers.why_none = jobs.cluster, jobs.why_no_worker
            self._workers.requested = jobs.workers
        else:
            self._target = address or stack.enter_context(local_cluster())
        is_given = isinstance(self._target, str)
        if is_given:
            self._require_scheduler()
        self._client = self._new_client()
        stack.callback(self._end)
        if is_given:
            _require_worker(self._client, self._target)

    def backend(self) -> DaskBackend:
        return DaskBackend(self.client, self._workers)

    def client(self) -> Client:
        """One that has a worker just now. Waits, within limits, for a scheduler and a worker."""
        while True:
            check_stops()
            if self._ended:
                raise StoppedError("The run has ended.")
            with suppress(OSError):
                client = self._running_client()
                if self._workers.has_worker(client, gpu=False):
                    return client
            time.sleep(POLL_SECONDS)

    def _running_client(self) -> Client:
        with self._lock:
            if self._client.status == "running" or self._ended:
                return self._client
            if self._lost_since is None:
                self._lost_since = time.monotonic()
                logger.warning("The Dask scheduler is gone. Waiting for it to come back.")
                self._client.close()
            if time.monotonic() > self._lost_since + RESTART_SECONDS:
                raise RunError(
                    f"The Dask scheduler at {self._target} did not come back within "
                    f"{RESTART_SECONDS} s. Start it, and repeat the command: finished steps "
                    "are kept."
                )
            self._probe()
            self._client, self._lost_since = self._new_client(), None
            logger.info("The Dask scheduler is back.")
            return self._client

    def _new_client(self) -> Client:
        # The worker of `up` is within reach, and by way of the scheduler data is encrypted twice.
        direct = True if self._security else None
        return Client(
            self._target, security=self._security, direct_to_workers=direct, set_as_default=False
        )

    def _end(self) -> None:
        self._ended = True
        self._client.close()

    def _probe(self) -> None:
        """By a client of its own: so short a timeout would later take a busy scheduler for dead."""
        Client(
            self._target, security=self._security, timeout=CONNECT_SECONDS, set_as_default=False
        ).close()

    def _require_scheduler(self) -> None:
        address = self._target
        certificate = (self._security or Security()).get_tls_config_for_role("client")["cert"]
        if address.startswith("tls://") and not certificate:
            raise InputError(
                f"{address} is not the scheduler of `pretextlab up` just now, so it needs your "
                "certificate. Set Dask's distributed.comm.tls.ca-file, .client.cert and "
                ".client.key, or leave out --cluster."
            )
        try:
            self._probe()
        except OSError:
            raise RunError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the "
                "address that `dask scheduler` printed, and any certificate that it asks for, or "
                "leave out --cluster to run here."
            ) from None
        except ValueError:
            raise InputError(
                f"{address!r} is not a scheduler's address. Write it as tcp://HOST:PORT."
            ) from None


def _require_worker(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise RunError(
            f"The Dask scheduler at {address} had no worker within {WORKER_SECONDS} s. "
            f"Start one with `dask worker {address}`."
        ) from None
