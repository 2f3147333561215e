"""The process that `pretextlab up` leaves behind: it owns the services and restarts dead ones."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
from filelock import FileLock

from pretextlab.endpoints import credentials
from pretextlab.endpoints.certificate import write_certificate
from pretextlab.endpoints.network import is_databricks, listen, url_of, why_unreachable
from pretextlab.endpoints.process_tokens import process_token
from pretextlab.endpoints.started_services import (
    StartedServices,
    certificate_path,
    services_folder,
    supervisor_lock_path,
)
from pretextlab.execution.processes import descendants, stop_processes
from pretextlab.services.child import ready_file, start_service
from pretextlab.urls import is_web

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_STARTS = 10
_LOGINS_REMEMBERED = 300


@dataclass
class Service:
    """One process that the supervisor keeps alive."""

    name: str
    module: str
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    listener: socket.socket | None = None
    """Held by the supervisor, so that a restart keeps the address."""
    url: str | None = None
    """Answers once it is ready. A service without one creates its `ready_file`."""
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = field(init=False)

    def start(self) -> str:
        """Returns the token of the new process."""
        self.process = start_service(
            self.name, self.module, self.arguments, self.listener, self.variables
        )
        self.started = time.monotonic()
        return process_token(self.process.pid)

    def is_ready(self) -> bool:
        if self.url:
            return why_unreachable(self.url, timeout=1) is None
        return ready_file(self.process.pid).exists()

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def stop(self) -> None:
        if not self.has_ended():
            process = psutil.Process(self.process.pid)
            family = descendants(process)
            stop_processes([process], grace_seconds=20)
            stop_processes(family, grace_seconds=1)
            self.process.wait()
        ready_file(self.process.pid).unlink(missing_ok=True)


def plan(
    prefect_port: int, mlflow_port: int, dask_port: int
) -> tuple[StartedServices, list[Service]]:
    """Choose the services and their addresses. A server that the user has named is left out."""
    services, password = [], credentials.new_password()
    worker: dict[str, str] = {}
    api_url = os.environ.get("PREFECT_API_URL")
    if not api_url:
        listener = listen(prefect_port)
        api_url = os.environ["PREFECT_API_URL"] = f"{url_of(listener)}/api"
        module = "pretextlab.services.prefect_server"
        variables = credentials.prefect_server_variables(password)
        services.append(Service("prefect", module, [], variables, listener, api_url))
        worker |= credentials.prefect_login(api_url, password)
    tracking = os.environ.get("MLFLOW_TRACKING_URI", "")
    if not (is_web(tracking) or is_databricks(tracking)):
        listener = listen(mlflow_port)
        tracking = url_of(listener)
        module = "pretextlab.services.mlflow_server"
        variables = {credentials.MLFLOW_PASSWORD: password}
        services.append(Service("mlflow", module, [], variables, listener, tracking))
        worker |= credentials.mlflow_login(tracking, password)
    with listen(dask_port) as listener:  # Dask cannot take over a socket
        scheduler = url_of(listener, "tls")
    write_certificate(certificate_path())
    services.append(Service("dask", "pretextlab.services.dask_cluster", [scheduler]))
    services.append(Service("notifier", "pretextlab.flows.notifier", ["--supervised"], worker))
    services.append(Service("worker", "pretextlab.flows.worker", variables=worker))
    record = StartedServices(process_token(), api_url, tracking, scheduler, password=password)
    if last := StartedServices.last():
        record.earlier_logins = last.all_logins()[-_LOGINS_REMEMBERED:]
    return record, services


def supervise(record: StartedServices, services: list[Service], stop: threading.Event) -> None:
    """Wait until all are ready, and then restart any that ends, until `stop` is set."""
    starting = list(services)
    while starting := [service for service in starting if not service.is_ready()]:
        record.failed = next((s.name for s in services if s.has_ended()), None)
        if record.failed or stop.wait(0.1):
            return
    record.ready = True
    record.save()
    while not stop.wait(1):
        for service in services:
            if service.has_ended() and time.monotonic() > service.started + _SECONDS_BETWEEN_STARTS:
                log.warning("%s ended with status %s", service.name, service.process.returncode)
                with suppress(OSError):  # on a full disk, try again later
                    service.stop()
                    record.processes[service.name] = service.start()
                    record.save()


def main(*ports: int) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stop.set).start())
    for mark in services_folder().glob("*.ready"):  # left by a killed supervisor
        mark.unlink()
    record, services = plan(*ports)
    record.processes = {service.name: service.start() for service in services}
    try:
        record.save()
        supervise(record, services, stop)
    finally:
        record.ready = False
        with suppress(OSError):
            record.save()
        for service in reversed(services):  # the worker first: it reports to the servers
            service.stop()


if __name__ == "__main__":
    with FileLock(supervisor_lock_path()):
        main(*map(int, sys.argv[1:]))
