"""A service as a child process: its log, its listening socket, and its sign that it is ready."""

import os
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from pretextlab.endpoints.network import why_unreachable
from pretextlab.endpoints.started_services import log_path, services_folder
from pretextlab.execution.processes import start_detached
from pretextlab.home import home
from pretextlab.urls import is_web

_MAX_LOG_BYTES = 10 * 2**20
_LISTENER_VARIABLE = "PRETEXTLAB_LISTENER"


def start_service(
    service: str,
    module: str,
    arguments: Sequence[str] = (),
    listener: socket.socket | None = None,
    variables: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    """Start `python -m module`. Ctrl-C does not reach it: a stopped run still reports to it.

    Args:
        service: Names its log, in the services' folder.
        listener: The socket that it finds with `inherited_listener`.
        variables: Environment variables, added to those of this process.
    """
    services_folder().mkdir(parents=True, exist_ok=True)
    variables = {**(variables or {}), **_absolute_paths()}
    if listener:
        variables[_LISTENER_VARIABLE] = str(listener.fileno())
    path = log_path(service)
    mode = "wb" if path.exists() and path.stat().st_size > _MAX_LOG_BYTES else "ab"
    with path.open(mode) as log:
        return start_detached(
            module,
            arguments,
            variables=variables,
            folder=services_folder(),
            log=log,
            inherited_files=[listener.fileno()] if listener else [],
        )


def _absolute_paths() -> dict[str, str]:
    """The variables that hold paths, made absolute: a service has another working directory."""
    paths = {"PRETEXTLAB_HOME": str(home().absolute())}
    for name in ("PRETEXTLAB_STORE", "PREFECT_HOME"):
        if (value := os.environ.get(name)) and "://" not in value:
            paths[name] = str(Path(value).expanduser().absolute())
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if uri.startswith("sqlite:///"):
        paths["MLFLOW_TRACKING_URI"] = f"sqlite:///{Path(uri[len('sqlite:///') :]).absolute()}"
    return paths


def log_tail(service: str) -> str:
    """The end of a service's log and where the rest is, for an error message."""
    path = log_path(service)
    lines = path.read_text(errors="replace").strip().splitlines() if path.exists() else []
    return f"{lines[-1].strip() if lines else 'it left no message'} (the full log is {path})"


def inherited_listener() -> socket.socket:
    """In a service's own process, the socket that `start_service` was given."""
    listener = socket.socket(fileno=int(os.environ.pop(_LISTENER_VARIABLE)))
    listener.set_inheritable(False)
    # Without this, each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def wait_for_server(url: str) -> None:
    """In a service's own process, wait for another that starts beside it."""
    while is_web(url) and why_unreachable(url, timeout=30):
        time.sleep(0.5)


def ready_file(pid: int) -> Path:
    """The file that a service without a web address creates once it is ready."""
    return services_folder() / f"{pid}.ready"


def announce_ready() -> None:
    ready_file(os.getpid()).touch()
