"""A service as a child process: how the parent starts it, and how it follows the parent."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pretextlab.endpoints.record import log_path, services_folder
from pretextlab.home import home

_MAX_LOG_BYTES = 10 * 2**20
_SECONDS_TO_END = 30


def spawn(
    service: str,
    module: str,
    arguments: Sequence[str] = (),
    listener: socket.socket | None = None,
    environment: Mapping[str, str] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start `python -m module`, writing to the service's log.

    It gets a session of its own: Ctrl-C must not end a server before the run has told it so.
    """
    services_folder().mkdir(parents=True, exist_ok=True)
    variables = {**os.environ, **(environment or {}), **_absolute_paths()}
    variables["PRETEXTLAB_PARENT"] = str(os.getpid())
    if listener:
        variables["PRETEXTLAB_LISTENER"] = str(listener.fileno())
    path = log_path(service)
    mode = "wb" if path.exists() and path.stat().st_size > _MAX_LOG_BYTES else "ab"
    with path.open(mode) as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=services_folder(),
            env=variables,
            pass_fds=[listener.fileno()] if listener else [],
            start_new_session=True,
        )


def _absolute_paths() -> dict[str, str]:
    """The settings that would change their meaning in another working directory."""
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


def exit_with_parent() -> None:
    """End this process when the one that spawned it ends, however that happens."""
    parent = int(os.environ.pop("PRETEXTLAB_PARENT"))

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SECONDS_TO_END)
        os._exit(1)

    threading.Thread(target=watch, name="follow-parent", daemon=True).start()


def inherited_listener() -> socket.socket:
    listener = socket.socket(fileno=int(os.environ.pop("PRETEXTLAB_LISTENER")))
    listener.set_inheritable(False)
    # Without this, each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def gc_paused() -> Iterator[None]:
    """Spare big imports the garbage collector: what they make lives until the process ends."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def ready_file(pid: int) -> Path:
    return services_folder() / f"{pid}.ready"


def announce_ready() -> None:
    ready_file(os.getpid()).touch()
