"""The worker process of `pretextlab up`: registers the deployments, runs them, and tidies up."""

import asyncio
import logging
import os
import shlex
import signal
import sys

import psutil

from pretextlab.endpoints.started_services import StartedServices
from pretextlab.execution.processes import descendants, exit_with_parent, gc_paused, stop_processes
from pretextlab.services.child import announce_ready, wait_for_server

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CLEANUPS = 30


def close_abandoned() -> None:
    """Close the Prefect and MLflow runs of dead processes. A server that is down can wait."""
    from pretextlab.flows import abandoned
    from pretextlab.tracking import delivery

    for close in (abandoned.close_abandoned_runs, delivery.deliver_pending_records):
        try:
            close()
        except Exception as error:
            log.warning("Could not look for abandoned runs: %s", error)


async def work() -> None:
    """Run the work pool's flows until SIGTERM, which also ends those in progress."""
    from prefect.workers.process import ProcessWorker

    from pretextlab.execution.threads import cores
    from pretextlab.services.schedules import WORK_POOL

    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    worker = ProcessWorker(WORK_POOL, limit=max(2, cores()), prefetch_seconds=1)
    working = asyncio.create_task(worker.start())
    stopping = asyncio.create_task(stop.wait())
    announce_ready()
    while not (working.done() or stopping.done()):
        await asyncio.wait(
            [working, stopping], timeout=_SECONDS_BETWEEN_CLEANUPS, return_when="FIRST_COMPLETED"
        )
        if working.done() or stopping.done():
            await asyncio.to_thread(stop_processes, descendants(psutil.Process()), 10)
        await asyncio.to_thread(close_abandoned)
    if working.done():
        working.result()
    # Prefect's own shutdown would wait for, or pick up, more runs.
    stop_processes(descendants(psutil.Process()), 1)
    os._exit(0)


def main() -> None:
    exit_with_parent()
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "2")
    with gc_paused():
        from pretextlab.flows.deployments import load_deployments, register
        from pretextlab.tracking import delivery  # noqa: F401 (slow, so while the servers start)

        deployments = load_deployments()
    wait_for_server(os.environ["PREFECT_API_URL"])
    # Prefect's default launcher takes two more processes to fetch code that is already here.
    # A pool on the user's server may have workers with another Python, so it keeps that default.
    record = StartedServices.last()
    engine = shlex.join([sys.executable, "-m", "prefect.engine"])
    register(deployments, engine if record and "prefect" in record.processes else None)
    close_abandoned()
    asyncio.run(work())


if __name__ == "__main__":
    main()
