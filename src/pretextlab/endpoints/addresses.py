"""The addresses of MLflow and Dask: the user's own first, then those of `pretextlab up`."""

import logging
import os
from pathlib import Path

from pretextlab.endpoints.network import is_same_port
from pretextlab.endpoints.started_services import (
    StartedServices,
    code_stamp,
    exported_names,
    forget_exports,
)
from pretextlab.home import home
from pretextlab.urls import is_web, without_password

log = logging.getLogger(__name__)


def mlflow_folder() -> Path:
    return home() / "mlflow"


def default_database_uri() -> str:
    return f"sqlite:///{mlflow_folder() / 'mlflow.db'}"


def tracking_uri() -> str:
    """Where runs are logged. Without any server, that is the database in the home."""
    if chosen := _users_setting("MLFLOW_TRACKING_URI"):
        return chosen
    # The services' own processes have the variable, and need the server while it starts and stops.
    record = (
        StartedServices.running()
        if os.environ.get("MLFLOW_TRACKING_URI")
        else StartedServices.live()
    )
    return record.tracking_uri if record else default_database_uri()


def sign_in_to_mlflow(uri: str) -> str:
    """Put our password into the environment if `uri` is our server, and else take it out.

    MLflow reads it from there at each request, so only our own processes may call this. Returns
    the address to use.
    """
    record = StartedServices.running()
    login = record.logins().get("mlflow") if record else None
    if record and login and is_same_port(uri, record.tracking_uri):
        os.environ.update(login)
        return record.tracking_uri
    forget_exports("MLFLOW_")
    return uri


def mlflow_ui_url() -> str | None:
    """The web page that shows the runs logged to `tracking_uri()`, if there is one."""
    uri = tracking_uri()
    return without_password(uri).rstrip("/") if is_web(uri) else None


def dask_address() -> str | None:
    """The scheduler that the user has named, or else that of `up`, if its code is still ours."""
    if chosen := _users_setting("DASK_SCHEDULER_ADDRESS"):
        return chosen
    record = StartedServices.live()
    if record and record.code != code_stamp():
        # Its worker would compute with the old code, and the result be stored as the new code's.
        log.warning(
            "pretextlab has changed since `pretextlab up`, so this run does without that Dask "
            "cluster. Run `pretextlab down` and `pretextlab up` to renew it."
        )
        return None
    return record.dask_address if record else None


def _users_setting(name: str) -> str | None:
    """The variable's value, unless it only came from `pretextlab env`."""
    return None if name in exported_names() else os.environ.get(name)
