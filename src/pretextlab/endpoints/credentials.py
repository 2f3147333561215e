"""Passwords, and the variables by which the clients of Prefect, MLflow and Dask sign in."""

import secrets
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

USER = "pretextlab"
MLFLOW_PASSWORD = "MLFLOW_TRACKING_PASSWORD"
_PREFECT_LOGIN = "PREFECT_API_AUTH_STRING"
_TLS = "DASK_DISTRIBUTED__COMM__TLS__"
_SECRETS = (_PREFECT_LOGIN, MLFLOW_PASSWORD, f"{_TLS}CLIENT__KEY")

Login = dict[str, str]
"""The variables for one service: its address and its credentials."""


def new_password() -> str:
    return secrets.token_hex(20)


def prefect_login(api_url: str, password: str) -> Login:
    return {"PREFECT_API_URL": api_url, _PREFECT_LOGIN: f"{USER}:{password}"}


def prefect_server_variables(password: str) -> dict[str, str]:
    return {"PREFECT_SERVER_API_AUTH_STRING": f"{USER}:{password}"}


def mlflow_login(url: str, password: str) -> Login:
    return {"MLFLOW_TRACKING_URI": url, "MLFLOW_TRACKING_USERNAME": USER, MLFLOW_PASSWORD: password}


def mlflow_server_variables(password: str, folder: Path) -> dict[str, str]:
    """Write the settings of MLflow's basic-auth app to `folder`, and return its variables."""
    settings, users = folder / "mlflow-users.ini", folder / "mlflow-users.db"
    # MLflow takes the password only while it has no user.
    for file in (users, Path(f"{users}-journal")):
        file.unlink(missing_ok=True)
    settings.write_text(
        "[mlflow]\n"
        "default_permission = NO_PERMISSIONS\n"
        f"database_uri = sqlite:///{str(users).replace('%', '%%')}\n"
        "auth_cache_ttl_seconds = 3600\n"  # or the password is hashed for every request
    )
    return {
        "MLFLOW_AUTH_CONFIG_PATH": str(settings),
        "MLFLOW_AUTH_ADMIN_USERNAME": USER,
        "MLFLOW_AUTH_ADMIN_PASSWORD": password,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": new_password(),
    }


def tls_variables(certificate: Path) -> dict[str, str]:
    """The variables that make a Dask client, worker or scheduler use this certificate."""
    roles = ("CLIENT", "WORKER", "SCHEDULER")
    names = ["CA_FILE", *(f"{role}__{part}" for role in roles for part in ("CERT", "KEY"))]
    return {_TLS + name: str(certificate) for name in names}


def names_set_by(logins: Iterable[Login], variables: Mapping[str, str]) -> set[str]:
    """The names of those `variables` that were set from one of these logins.

    A login counts only if its secret is set too: a bare address may be the user's own choice.
    """
    return {
        name
        for login in logins
        if any(variables.get(secret) == login[secret] for secret in _SECRETS if secret in login)
        for name, value in login.items()
        if variables.get(name) == value
    }


def export_lines(variables: Mapping[str, str]) -> list[str]:
    """Shell commands that set these variables."""
    return [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
