"""The Prefect server that a run from the command line reports to."""

import atexit
import logging
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from pretextlab.endpoints import credentials
from pretextlab.endpoints.library_defaults import quiet_defaults
from pretextlab.endpoints.network import is_same_port, listen, url_of, why_unreachable
from pretextlab.endpoints.started_services import StartedServices, forget_exports
from pretextlab.errors import RunError
from pretextlab.execution.processes import stop_processes
from pretextlab.services.child import log_tail, start_service
from pretextlab.urls import without_password

_PRIVATE = "prefect-private"
_SECONDS_TO_START = 600


@dataclass
class Session:
    """The Prefect server of one command."""

    api_url: str
    server: subprocess.Popen[bytes] | None = None
    """Its process, if it is a private one, started for this command."""

    def wait(self) -> None:
        """Block until the server answers."""
        deadline = time.monotonic() + _SECONDS_TO_START
        while self.server and why_unreachable(self.api_url, timeout=30):
            if self.server.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"The Prefect server did not start: {log_tail(_PRIVATE)}.")
            time.sleep(0.1)

    def stop(self) -> None:
        """Stop a private server, and wait until it has written its history."""
        if self.server and self.server.poll() is None:
            stop_processes([psutil.Process(self.server.pid)], grace_seconds=20)
            self.server.wait()


@contextmanager
def run_services() -> Iterator[Session]:
    """Point PREFECT_API_URL at the user's server, else at that of `up`, else at a private one.

    Enter this before Prefect is imported. A private server starts in the background, so import
    what the run needs and only then call `Session.wait`. It stops when this process exits.
    """
    quiet_defaults()
    for sender in ("EventsWorker", "APILogWorker"):  # they warn of what is queued at exit
        logging.getLogger(sender).setLevel(logging.ERROR)
    forget_exports()
    if api_url := users_prefect_server():
        with _explaining_refusal(api_url):
            yield Session(api_url)
        return
    if record := StartedServices.live():
        address = {"PREFECT_API_URL": record.prefect_api_url}
        with _variables(**record.logins().get("prefect", address)):
            yield Session(record.prefect_api_url)
        return
    with listen() as listener:
        api_url, password = f"{url_of(listener)}/api", credentials.new_password()
        server = start_service(
            _PRIVATE,
            "pretextlab.services.prefect_server",
            ["--private"],
            listener,
            {"PREFECT_API_URL": api_url, **credentials.prefect_server_variables(password)},
        )
    session = Session(api_url, server)
    # Prefect sends task states and logs from background threads, the last of them as Python shuts
    # its threads down. Exit handlers run after that, so the server is still there to take them.
    atexit.register(session.stop)
    login = credentials.prefect_login(api_url, password)
    with _variables(**login, PRETEXTLAB_PRIVATE_API_URL=api_url):
        yield session


def users_prefect_server() -> str | None:
    """The user's own server in PREFECT_API_URL, which must answer. None if there is none."""
    api_url = os.environ.get("PREFECT_API_URL")
    if not api_url:
        return None
    last = StartedServices.last()
    was_ours = last and "prefect" in last.processes and is_same_port(api_url, last.prefect_api_url)
    if was_ours and StartedServices.live():
        return None
    reason = why_unreachable(api_url, timeout=10)
    if reason is None:
        return api_url
    if was_ours:  # exported after an earlier `up`, and still in the shell
        return None
    raise RunError(
        f"The Prefect server at {without_password(api_url)} does not answer ({reason}). "
        "Start it, or unset PREFECT_API_URL and pretextlab will run its own."
    )


@contextmanager
def _explaining_refusal(api_url: str) -> Iterator[None]:
    import httpx

    try:
        yield
    except httpx.HTTPStatusError as error:
        if error.response.status_code != httpx.codes.UNAUTHORIZED:
            raise
        raise RunError(
            f"The Prefect server at {without_password(api_url)} does not let you in. Set "
            "PREFECT_API_AUTH_STRING, or unset PREFECT_API_URL and pretextlab will use its own."
        ) from None


@contextmanager
def _variables(**values: str) -> Iterator[None]:
    """Set environment variables for the length of the block."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
