"""The Dask cluster of a run."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from distributed import Client, LocalCluster, worker_client

from pretextlab.errors import InputError, RunError
from pretextlab.threads import cores

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


@contextmanager
def connect(address: str | None) -> Iterator[Client]:
    """A client of the scheduler at `address`, of new SLURM jobs, or of this process's threads."""
    with ExitStack() as stack:
        if address is None:
            target = stack.enter_context(_local_cluster())
        elif address == "slurm":
            from pretextlab.services.slurm import slurm_cluster

            target = stack.enter_context(slurm_cluster())
        else:
            yield stack.enter_context(_client_of(address))
            return
        client = stack.enter_context(Client(target, set_as_default=False))
        client.wait_for_workers(1)
        yield client


@contextmanager
def own_cluster() -> Iterator[Client]:
    """From inside a Dask task. It gives up its thread, so that its subtasks cannot deadlock."""
    with worker_client() as client:
        yield client


def _local_cluster() -> LocalCluster:
    # Threads start at once and share the data; the solvers' kernels release the GIL.
    return LocalCluster(
        n_workers=1,
        threads_per_worker=cores(),
        processes=False,
        # Dask serves HTTP even without a dashboard, by default on every interface.
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def _client_of(address: str) -> Client:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise RunError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. Check the "
            "address that `dask scheduler` printed, or leave out --cluster to run here."
        ) from None
    except ValueError:
        raise InputError(
            f"{address!r} is not a scheduler's address. Write it as tcp://HOST:PORT."
        ) from None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise RunError(
            f"The Dask scheduler at {address} had no worker within {WORKER_SECONDS} s. "
            f"Start one with `dask worker {address}`."
        ) from None
    return client
