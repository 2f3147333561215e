"""Starting, inspecting and stopping the services of one home."""

import os
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil
from filelock import FileLock

from pretextlab.endpoints.library_defaults import quiet_defaults
from pretextlab.endpoints.network import bypass_proxy_for_loopback, is_same_port, why_unreachable
from pretextlab.endpoints.process_tokens import find_process, is_local
from pretextlab.endpoints.started_services import (
    StartedServices,
    log_path,
    services_folder,
    supervisor_lock_path,
)
from pretextlab.errors import RunError
from pretextlab.execution.processes import descendants, stop_processes
from pretextlab.home import home
from pretextlab.services.child import log_tail, start_service
from pretextlab.services.schedules import Schedule, active_schedules
from pretextlab.services.session import users_prefect_server
from pretextlab.store.drafts import is_locked
from pretextlab.urls import is_web, without_password

_PREFECT_PORT = 4200
_SECONDS_TO_START = 900


@dataclass(frozen=True)
class ServiceStatus:
    running: bool
    """False while it is being restarted."""
    pid: int | None
    log: str


@dataclass(frozen=True, kw_only=True)
class ServicesStatus:
    """What `pretextlab status --json` prints. While the services are down, it has no address."""

    format: int = 1
    running: bool
    home: str
    prefect_api_url: str | None = None
    prefect_ui_url: str | None = None
    mlflow_url: str | None = None
    dask_address: str | None = None
    services: dict[str, ServiceStatus]
    """By name. A server of the user's is not among them."""
    schedules: list[Schedule] | None = None
    """None when Prefect does not answer."""


def start(prefect_port: int | None, mlflow_port: int, dask_port: int) -> bool:
    """Start the services and wait until they are ready. Returns False if they were up already.

    In place of a port that is taken, or 0, any free one is used.
    """
    quiet_defaults()
    with _control_lock():
        if StartedServices.live():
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
            while not StartedServices.live():
                if supervisor.poll() is not None or time.monotonic() > deadline:
                    record = StartedServices.last()
                    name = (record.failed if record else None) or "supervisor"
                    raise RunError(f"The {name} service did not start: {log_tail(name)}.")
                time.sleep(0.1)
        except BaseException:
            stop_processes([process], grace_seconds=60)
            raise
    return True


def stop() -> bool:
    """Stop what `start` started, and nothing else. Returns False if nothing was running."""
    with _control_lock():
        return _stop_recorded()


def describe() -> ServicesStatus:
    if not (record := StartedServices.live()):
        return ServicesStatus(
            running=False, home=str(home()), services={}, schedules=_schedules_elsewhere()
        )
    services = {}
    for name, token in record.processes.items():
        pid = process.pid if (process := find_process(token)) else None
        services[name] = ServiceStatus(pid is not None, pid, str(log_path(name)))
    api_url = without_password(record.prefect_api_url)
    bypass_proxy_for_loopback()
    return ServicesStatus(
        running=True,
        home=str(home()),
        prefect_api_url=api_url,
        prefect_ui_url=api_url.rstrip("/").removesuffix("/api"),
        mlflow_url=without_password(record.tracking_uri),
        dask_address=record.dask_address,
        services=services,
        schedules=active_schedules(record.prefect_api_url, record.logins().get("prefect")),
    )


def shell_variables() -> dict[str, str]:
    """The variables that `pretextlab env` prints. A server of the user's gets only its address."""
    if not (record := StartedServices.live()):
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
    if not is_web(os.environ.get("MLFLOW_TRACKING_URI") or "http://"):
        del variables["MLFLOW_TRACKING_URI"]
    bypass_proxy_for_loopback()  # or a proxy would be sent the password
    exempt = ("no_proxy", "NO_PROXY")
    return variables | {name: os.environ[name] for name in exempt if name in os.environ}


def _schedules_elsewhere() -> list[Schedule] | None:
    """Those on the user's own server, which `pretextlab schedule` uses without the services."""
    if not os.environ.get("PREFECT_API_URL"):
        return None
    bypass_proxy_for_loopback()
    try:
        api_url = users_prefect_server()
    except RunError:
        return None
    return active_schedules(api_url) if api_url else None


def _control_lock() -> FileLock:
    services_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(services_folder() / "control.lock")


def _stop_recorded() -> bool:
    """Stop the processes of the latest `up`. Returns whether any was alive."""
    record = StartedServices.last()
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
    if is_locked(supervisor_lock_path()):
        raise RunError(
            f"The services of {home()} are running on {host}, another machine or container. "
            "Run `pretextlab down` there, or choose another PRETEXTLAB_HOME."
        )


def _require_users_mlflow() -> None:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if is_web(uri) and (reason := why_unreachable(uri, timeout=10)):
        raise RunError(
            f"The MLflow server at {without_password(uri)} does not answer ({reason}). "
            "Start it, or unset MLFLOW_TRACKING_URI and pretextlab will run its own."
        )
