"""A Dask cluster of threads in this process."""

import logging

from distributed import LocalCluster

from pretextlab.execution.dask_settings import NO_DASHBOARD, with_safe_settings
from pretextlab.execution.threads import cores


def local_cluster() -> LocalCluster:
    """Its scheduler and worker talk in memory, so no other process can reach them."""
    # Threads start at once and share the data; the solvers' kernels release the GIL.
    with with_safe_settings():
        return LocalCluster(
            n_workers=1,
            threads_per_worker=cores(),
            processes=False,
            dashboard_address=None,
            scheduler_kwargs=NO_DASHBOARD,
            worker_dashboard_address=NO_DASHBOARD["dashboard_address"],
            silence_logs=logging.ERROR,
        )
