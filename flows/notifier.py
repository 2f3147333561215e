"""The process that tells of failed schedules. It is not the worker, whose absence it must tell.

`pretextlab up` starts one. `python -m pretextlab.flows.notifier` watches the server in
PREFECT_API_URL.
"""

import logging
import os
import signal
import sys
from collections.abc import Callable
from threading import Event, Thread

from pretextlab.endpoints.library_defaults import quiet_defaults
from pretextlab.errors import message_of
from pretextlab.execution.processes import exit_with_parent, gc_paused
from pretextlab.services.child import announce_ready, wait_for_server
from pretextlab.urls import without_password

log = logging.getLogger("pretextlab.flows.notifier")

_SECONDS_BETWEEN_LOOKS = 5


def _log_only_our_lines() -> None:
    """Those of the HTTP libraries, and their warnings, may quote a URL."""
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("pretextlab"))
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("pretextlab").setLevel(logging.INFO)


def _keep_looking(look: Callable[[], list[Exception]]) -> None:
    """SIGTERM ends it between looks, so what was sent is noted. A lasting error is logged once."""
    stop, known = Event(), set[str]()
    signal.signal(signal.SIGTERM, lambda *_: Thread(target=stop.set).start())
    while not stop.is_set():
        try:
            errors = look()
        except Exception as error:
            errors = [error]
        messages = {without_password(message_of(error)) for error in errors}
        for message in messages - known:
            log.warning("Could not look for failed runs: %s", message)
        known = messages
        stop.wait(_SECONDS_BETWEEN_LOOKS)


def main(supervised: bool) -> None:
    if supervised:
        exit_with_parent()
    if not (api_url := os.environ.get("PREFECT_API_URL")):
        sys.exit("Error: set PREFECT_API_URL to your server. `pretextlab up` needs no such step.")
    quiet_defaults()
    with gc_paused():
        from prefect import get_client

        from pretextlab.flows.telling import Teller
    _log_only_our_lines()
    log.info("Watching the schedules of %s.", without_password(api_url))
    wait_for_server(api_url)
    with get_client(sync_client=True) as client:
        if supervised:
            announce_ready()
        _keep_looking(Teller(client).look)


if __name__ == "__main__":
    main(supervised="--supervised" in sys.argv)
