"""Starting, inspecting and stopping the services of one home."""

import os
import time
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

import psutil
from filelock import FileLock, Timeout

from pretextlab.endpoints.environment import bypass_proxy_for_loopback, quiet_defaults
from pretextlab.endpoints.network import is_http, is_same_port, why_unreachable
from pretextlab.endpoints.processes import find_process, is_local
from pretextlab.endpoints.record import Record, log_path, services_folder, supervisor_lock_path
from pretextlab.errors import RunError
from pretextlab.execution.processes import descendants, stop_processes
from pretextlab.home import home
from pretextlab.services.child import log_tail, start_service
from pretextlab.services.schedules import active_schedules
from pretextlab.services.session import users_prefect_server
from pretextlab.urls import without_password

_PREFECT_PORT = 4200
_SECONDS_TO_START = 900


def start(prefect_port: int | None, mlflow_port: int, dask_port: int) -> bool:
    """Start the services and wait until they are ready. False if they were up already."""
    quiet_defaults()
    with _control_lock():
        if Record.live():
            return False
        _stop_recorded()
        api_url = users_prefect_server()
        _require_users_mlflow()
        if prefect_port is None:
            # After `down`, the shell may still hold the address that the last `up` printed.
            prefect_port = urlsplit(os.environ.get("PREFECT_API_URL", "")).port or _PREFECT_PORT
        supervisor = start_service(
            "supervisor",
            "pretextlab.services.supervisor",
            [str(port) for port in (prefect_port, mlflow_port, dask_port)],
            variables={"PREFECT_API_URL": api_url or ""},
        )
        process = psutil.Process(supervisor.pid)
        deadline = time.monotonic() + _SECONDS_TO_START
        try:
            while not Record.live():
                if supervisor.poll() is not None or time.monotonic() > deadline:
                    record = Record.last()
                    name = (record.failed if record else None) or "supervisor"
                    raise RunError(f"The {name} service did not start: {log_tail(name)}.")
                time.sleep(0.1)
        except BaseException:
            stop_processes([process], grace_seconds=60)
            raise
    return True


def stop() -> bool:
    """Stop what `start` started, and nothing else. False if nothing was running."""
    with _control_lock():
        return _stop_recorded()


def describe() -> dict[str, Any]:
    """What `pretextlab status --json` prints."""
    record = Record.live()
    bypass_proxy_for_loopback()
    schedules = record and active_schedules(record.prefect_api_url, record.logins().get("prefect"))
    services = {}
    for name, token in record.processes.items() if record else ():
        process = find_process(token)
        services[name] = {
            "running": process is not None,
            "pid": process.pid if process else None,
            "log": str(log_path(name)),
        }
    api_url = without_password(record.prefect_api_url) if record else None
    return {
        "format": 1,
        "running": record is not None,
        "home": str(home()),
        "prefect_api_url": api_url,
        "prefect_ui_url": api_url.rstrip("/").removesuffix("/api") if api_url else None,
        "mlflow_url": without_password(record.tracking_uri) if record else None,
        "dask_address": record.dask_address if record else None,
        "services": services,
        "schedules": schedules and list(map(asdict, schedules)),
    }


def shell_variables() -> dict[str, str]:
    """What `pretextlab env` prints. For a server of the user's, that is only its address."""
    if not (record := Record.live()):
        raise RunError("The services are down. Start them with `pretextlab up`.")
    variables = {
        "PREFECT_API_URL": record.prefect_api_url,
        "MLFLOW_TRACKING_URI": record.tracking_uri,
    }
    logins = record.logins()
    # The shell keeps a cluster or a database of the user's, which later commands must find.
    cluster = os.environ.get("DASK_SCHEDULER_ADDRESS")
    if cluster and not is_same_port(cluster, record.dask_address):
        logins.pop("dask", None)
    for login in logins.values():
        variables |= login
    if not is_http(os.environ.get("MLFLOW_TRACKING_URI") or "http://"):
        del variables["MLFLOW_TRACKING_URI"]
    bypass_proxy_for_loopback()  # or a proxy would be sent the password
    exempt = ("no_proxy", "NO_PROXY")
    return variables | {name: os.environ[name] for name in exempt if name in os.environ}


def _control_lock() -> FileLock:
    services_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(services_folder() / "control.lock")


def _stop_recorded() -> bool:
    record = Record.last()
    if record is None:
        return False
    if not is_local(record.supervisor):
        _require_no_supervisor(host=record.supervisor.partition("/")[0].partition(":")[0])
    supervisor = find_process(record.supervisor)
    # Services outlive a killed supervisor by a moment, so they are looked up by themselves too.
    services = [process for token in record.processes.values() if (process := find_process(token))]
    family = [child for process in services for child in descendants(process)]
    stop_processes([supervisor] if supervisor else [], grace_seconds=90)
    stop_processes(services + family, grace_seconds=15)
    return bool(supervisor or services)


def _require_no_supervisor(host: str) -> None:
    try:
        with FileLock(supervisor_lock_path(), blocking=False):
            pass
    except Timeout:
        raise RunError(
            f"The services of {home()} are running on {host}, another machine or container. "
            "Run `pretextlab down` there, or choose another PRETEXTLAB_HOME."
        ) from None


def _require_users_mlflow() -> None:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if is_http(uri) and (reason := why_unreachable(uri, timeout=10)):
        raise RunError(
            f"The MLflow server at {without_password(uri)} does not answer ({reason}). "
            "Start it, or unset MLFLOW_TRACKING_URI and pretextlab will run its own."
        )
