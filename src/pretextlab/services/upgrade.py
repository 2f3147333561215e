"""Replacing the services that release 0.2 left running, which let in every user of the machine."""

import logging
import subprocess
import sys
from urllib.parse import urlsplit

from filelock import FileLock

from pretextlab.endpoints.addresses import mlflow_folder
from pretextlab.endpoints.process_tokens import find_process
from pretextlab.endpoints.started_services import StartedServices, services_folder
from pretextlab.errors import RunError
from pretextlab.execution.processes import descendants
from pretextlab.store.drafts import is_locked

log = logging.getLogger(__name__)


def replace_open_services() -> None:
    """Restart them with a password, and with their ports and variables, unless a run uses them."""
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
        urls = [record.prefect_api_url, record.tracking_uri, record.dask_address]
        ports = [
            f"--{name}-port={urlsplit(url).port}"
            for name, url in zip(("prefect", "mlflow", "dask"), urls, strict=True)
            if name in record.processes
        ]
        command = [sys.executable, "-P", "-m", "pretextlab.cli.main", "up", *ports]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise RunError(f"They have stopped, and did not start again. {done.stderr.strip()}")


def _open_services() -> StartedServices | None:
    record = StartedServices.live()
    return record if record and not record.password else None


def _is_in_use(record: StartedServices) -> bool:
    """Each run of 0.2 holds a lock in mlflow/open, and a deployment's is the worker's child."""
    worker = find_process(record.processes["worker"])
    locks = (mlflow_folder() / "open").glob("*.lock")
    return any(map(is_locked, locks)) or bool(worker and descendants(worker))
