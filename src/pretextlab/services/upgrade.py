"""Services that release 0.2 started and left running, which ask for no password."""

import logging
import subprocess
import sys
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from pretextlab.endpoints.addresses import mlflow_folder
from pretextlab.endpoints.processes import find_process
from pretextlab.endpoints.record import Record, services_folder
from pretextlab.errors import RunError
from pretextlab.execution.processes import descendants

log = logging.getLogger(__name__)


def replace_open_services() -> None:
    """Start them again as they were started, now with passwords, unless that would end a run."""
    if not _open_services():
        return
    with FileLock(services_folder() / "upgrade.lock"):
        record = _open_services()  # another command may have been first
        if not record or not (supervisor := find_process(record.supervisor)):
            return
        if _is_in_use(record):
            log.warning(
                "The services were started by pretextlab 0.2, so every user of this machine can "
                "use them. The first command after their runs have ended replaces them. To do so "
                "now, run `pretextlab down` and `pretextlab up`: finished steps are kept."
            )
            return
        log.info("Restarting the services of pretextlab 0.2, so that they let in only you ...")
        from pretextlab.services import control

        variables = supervisor.environ()
        control.stop()
        command = [sys.executable, "-P", "-m", "pretextlab.cli.main", "up", *_ports(record)]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise RunError(f"They have stopped, and did not start again. {done.stderr.strip()}")


def _open_services() -> Record | None:
    record = Record.live()
    return record if record and not record.password else None


def _is_in_use(record: Record) -> bool:
    worker = find_process(record.processes["worker"])
    try:
        for lock in (mlflow_folder() / "open").glob("*.lock"):  # each run holds one
            with FileLock(lock, blocking=False):
                pass
    except Timeout:
        return True
    return bool(worker and descendants(worker))


def _ports(record: Record) -> list[str]:
    addresses = {
        "prefect": record.prefect_api_url,
        "mlflow": record.tracking_uri,
        "dask": record.dask_address,
    }
    return [
        f"--{name}-port={urlsplit(address).port}"
        for name, address in addresses.items()
        if name in record.processes
    ]
