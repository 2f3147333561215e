"""Dask's sampling profiler, which can freeze a process for good on Python 3.11.

It calls `sys._current_frames()`, which there may collect garbage while it holds the lock on the
list of threads (python/cpython#106883).
"""

import os
import sys

import dask


def disable_profiler() -> None:
    """For the schedulers and workers that start from now on, here or in a child process."""
    if sys.version_info < (3, 12):
        # Never restored: another thread may be starting a cluster.
        dask.config.set({"distributed.worker.profile.enabled": False})
        os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
