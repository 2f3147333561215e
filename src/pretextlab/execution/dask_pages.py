"""The web pages of Dask's schedulers and workers, which show tasks and logs to anyone.

Dask opens an HTTP port even without a dashboard, by default on every interface, and asks for no
certificate there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import dask

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
NO_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
_starting = Lock()  # Dask's settings are those of the whole process


@contextmanager
def without_pages() -> Iterator[None]:
    """For the schedulers and workers that start in this block."""
    with _starting, dask.config.set(NO_PAGES):
        yield
