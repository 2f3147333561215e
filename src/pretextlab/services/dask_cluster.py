"""The Dask process of `pretextlab up`: a scheduler and one worker, with a thread for each core.

Our kernels release the GIL, so threads use every core and share one copy of data and imports.
"""

import asyncio
import logging
import pkgutil
import sys
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from pretextlab.endpoints.certificate import security
from pretextlab.endpoints.network import LOOPBACK
from pretextlab.endpoints.started_services import certificate_path, services_folder
from pretextlab.execution.dask_settings import NO_DASHBOARD, SAFE_SETTINGS
from pretextlab.execution.gpu import usable_cards
from pretextlab.execution.processes import exit_with_parent, gc_paused
from pretextlab.services.child import announce_ready

log = logging.getLogger(__name__)

# Every module of these packages is imported before the first run asks for it.
_PRELOADED = (
    *("diagnostics", "encoders", "evaluation", "heads"),
    *("neighbours", "pipeline", "ridge", "words"),
)
_QUIET_WHEN_IDLE = {
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "60s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "1s",
    # Nothing else could take over the work of a worker that paused or was declared dead.
    "distributed.worker.memory.pause": False,
    "distributed.scheduler.worker-ttl": None,
}


def preload() -> None:
    for name in _PRELOADED:
        package = import_module(f"pretextlab.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            try:
                import_module(module.name)
            except ImportError as error:  # the run that needs it will say so
                log.warning("Could not preload %s: %s", module.name, error)


def gpu_resources() -> dict[str, float]:
    """Dask's resources of the worker: each card that torch can use."""
    return {"GPU": len(cards)} if (cards := usable_cards()) else {}


async def serve(port: int, resources: dict[str, float]) -> None:
    import dask
    from distributed import Scheduler, Worker

    from pretextlab.execution.threads import cores

    dask.config.set(_QUIET_WHEN_IDLE | SAFE_SETTINGS)
    tls = {"protocol": "tls", "security": security(certificate_path())}
    local: dict[str, Any] = {"host": LOOPBACK, **tls, **NO_DASHBOARD}
    async with (
        Scheduler(port=port, **local) as scheduler,
        Worker(
            scheduler.address,
            name="pretextlab-up",
            nthreads=cores(),
            resources=resources,
            local_directory=str(services_folder()),
            **local,
        ) as worker,
    ):
        announce_ready()
        await worker.finished()


def main(address: str) -> None:
    exit_with_parent()
    with gc_paused():
        preload()
        resources = gpu_resources()
    asyncio.run(serve(urlsplit(address).port or 0, resources))


if __name__ == "__main__":
    main(sys.argv[1])
