"""A Dask cluster for work that needs one, wherever that work finds itself."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster, get_worker

from pretextlab.relay import client_of_this_worker
from pretextlab.ridge.distributed.pages import NO_DASHBOARD, without_pages
from pretextlab.ridge.distributed.profiler import disable_profiler
from pretextlab.threads import cores


@contextmanager
def cluster_at_hand(client: Callable[[], Client] | None) -> Iterator[Client]:
    """The run's, else that of the Dask task that this is, else threads in this process."""
    if client:
        yield client()
    elif _is_on_worker():
        with client_of_this_worker() as found:
            yield found
    else:
        with local_cluster() as cluster, Client(cluster, set_as_default=False) as found:
            yield found


def _is_on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


def local_cluster() -> LocalCluster:
    """Its scheduler and worker talk in memory, so no other process can reach them."""
    disable_profiler()
    # Threads start at once and share the data; the solvers' kernels release the GIL.
    with without_pages():
        return LocalCluster(
            n_workers=1,
            threads_per_worker=cores(),
            processes=False,
            dashboard_address=None,
            scheduler_kwargs=NO_DASHBOARD,
            worker_dashboard_address=NO_DASHBOARD["dashboard_address"],
            silence_logs=logging.ERROR,
        )
