"""The settings of the Dask schedulers and workers that pretextlab starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import dask

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
SAFE_SETTINGS: dict[str, object] = {
    # Dask opens an HTTP port even without a dashboard. Its pages show tasks and logs to anyone.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Its sampling profiler can freeze a process for good on Python 3.11 (python/cpython#106883).
    "distributed.worker.profile.enabled": False,
}
_starting = Lock()  # Dask's settings are those of the whole process


@contextmanager
def with_safe_settings() -> Iterator[None]:
    """For the schedulers and workers that start in this block, or in processes that it starts."""
    with _starting, dask.config.set(SAFE_SETTINGS):
        yield
