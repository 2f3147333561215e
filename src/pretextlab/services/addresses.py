"""Where the services are: the user's own first, then those of `pretextlab up`."""

import logging
import os
from pathlib import Path

from pretextlab.home import home
from pretextlab.services.network import is_http
from pretextlab.services.record import Record, code_stamp
from pretextlab.urls import without_password

log = logging.getLogger(__name__)


def mlflow_folder() -> Path:
    return home() / "mlflow"


def default_database_uri() -> str:
    return f"sqlite:///{mlflow_folder() / 'mlflow.db'}"


def tracking_uri() -> str:
    if chosen := os.environ.get("MLFLOW_TRACKING_URI"):
        return chosen
    record = Record.live()
    return record.tracking_uri if record else default_database_uri()


def mlflow_ui_url() -> str | None:
    """The web page that shows the runs logged to `tracking_uri()`, if there is one."""
    uri = tracking_uri()
    return without_password(uri).rstrip("/") if is_http(uri) else None


def dask_address() -> str | None:
    if chosen := os.environ.get("DASK_SCHEDULER_ADDRESS"):
        return chosen
    record = Record.live()
    if record and record.code != code_stamp():
        # Its worker would compute with the old code, and the result be stored as the new code's.
        log.warning(
            "pretextlab has changed since `pretextlab up`, so this run does without that Dask "
            "cluster. Run `pretextlab down` and `pretextlab up` to renew it."
        )
        return None
    return record.dask_address if record else None
