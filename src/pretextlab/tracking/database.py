"""Opening MLflow's tracking store safely, when several runs may be doing the same."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import DatasetInput, LoggedModelInput, Run, ViewType
from mlflow.exceptions import MlflowException

from pretextlab.endpoints.addresses import default_database_uri, mlflow_folder, sign_in_to_mlflow
from pretextlab.endpoints.network import is_databricks, why_unreachable
from pretextlab.errors import InputError, TransientError
from pretextlab.store.sqlite import leave_write_ahead_log
from pretextlab.urls import is_web, without_password

log = logging.getLogger(__name__)

_SQLITE = "sqlite:///"
_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")


class _Client(MlflowClient):
    def log_inputs(
        self,
        run_id: str,
        datasets: Sequence[DatasetInput] | None = None,
        models: Sequence[LoggedModelInput] | None = None,
    ) -> None:
        """Of two runs that log a new data set at once, one fails to insert it; then it is there."""
        try:
            super().log_inputs(run_id, datasets, models)
        except MlflowException:
            super().log_inputs(run_id, datasets, models)


def artifact_root() -> Path:
    """Where the files of runs go when MLflow is a database and not a server."""
    return mlflow_folder() / "artifacts"


def open_client(uri: str) -> MlflowClient:
    """Connect to the store at `uri`, which is created if need be. TransientError if it is down."""
    uri = sign_in_to_mlflow(uri)
    if uri.startswith(_SQLITE):
        _create_sqlite(path := Path(uri.removeprefix(_SQLITE).partition("?")[0]).absolute())
        if uri == default_database_uri():
            leave_write_ahead_log(path)
    elif is_web(uri):
        _require_answer(uri, why_unreachable(uri, timeout=10))
    elif uri.startswith(_DATABASE_SERVERS):
        _require_answer(uri, _why_database_is_down(uri))
        # MLflow creates its tables on first use, which two processes must not do at once.
        mlflow_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(mlflow_folder() / "tables.lock"):
            return _Client(uri)
    try:
        return _Client(uri)
    except MlflowException as error:
        raise InputError(
            f"MLflow cannot use {without_password(uri)}: {error.message} "
            "(MLFLOW_TRACKING_URI takes an http(s)://, sqlite:/// or postgresql:// address.)"
        ) from error


def experiment_id(client: MlflowClient, name: str) -> str:
    """The id of the experiment of this name, which is created or restored if need be."""
    name = os.environ.get("PRETEXTLAB_MLFLOW_PREFIX", "") + name
    if is_databricks(client.tracking_uri) and not name.startswith("/"):
        raise InputError(
            "On Databricks an experiment's name is a path in the workspace. Set "
            "PRETEXTLAB_MLFLOW_PREFIX to a folder there, such as /Users/YOUR_LOGIN/."
        )
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        try:
            return str(client.create_experiment(name, _artifact_location(client)))
        except MlflowException:
            experiment = client.get_experiment_by_name(name)  # another run may have been first
            if experiment is None:
                raise
    if experiment.lifecycle_stage == "deleted":
        _restore_empty(client, experiment.experiment_id)
    return str(experiment.experiment_id)


def search_all_runs(
    client: MlflowClient, experiment: str, query: str = "", view: int = ViewType.ACTIVE_ONLY
) -> Iterator[Run]:
    """Yields the runs of an experiment that match `query`, from all pages of the answer."""
    token = None
    while True:
        page = client.search_runs([experiment], query, view, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _artifact_location(client: MlflowClient) -> str | None:
    # A server has its own place for artifacts. Without one MLflow would use ./mlruns.
    is_database = client.tracking_uri.startswith((_SQLITE, *_DATABASE_SERVERS))
    return artifact_root().as_uri() if is_database else None


def _restore_empty(client: MlflowClient, experiment: str) -> None:
    """A deleted experiment keeps its name, so bring it back; its runs stay in the bin."""
    deleted = list(search_all_runs(client, experiment, view=ViewType.DELETED_ONLY))
    with suppress(MlflowException):  # another run restored it first
        client.restore_experiment(experiment)
        for run in deleted:
            client.delete_run(run.info.run_id)


def _create_sqlite(path: Path) -> None:
    """Build the database under another name, so that one that exists is always whole."""
    if path.exists():
        return
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if path.exists():
            return
        log.info("Creating the MLflow database %s", path)
        draft = Path(f"{path}.partial")
        for leftover in (draft, f"{draft}-journal", f"{path}-wal", f"{path}-shm"):
            Path(leftover).unlink(missing_ok=True)
        SqlAlchemyStore(f"{_SQLITE}{draft}", artifact_root().as_uri()).engine.dispose()
        draft.replace(path)


def _why_database_is_down(uri: str) -> str | None:
    """None if the database answers. MLflow itself would try for a minute and a half."""
    import sqlalchemy

    timeout = {} if uri.startswith("mssql") else {"connect_timeout": 10}
    try:
        engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=timeout)
        engine.connect().close()
    except ImportError as error:
        raise InputError(
            f"MLFLOW_TRACKING_URI needs a database driver that is not installed ({error}). For "
            "PostgreSQL, install pretextlab[postgres] and begin the URI with postgresql+psycopg2://."
        ) from error
    except sqlalchemy.exc.OperationalError as error:
        return str(error.orig).strip().splitlines()[0]
    return None


def _require_answer(uri: str, reason: str | None) -> None:
    if reason:
        raise TransientError(
            f"The MLflow server at {without_password(uri)} does not answer ({reason}). Start it, "
            "or unset MLFLOW_TRACKING_URI, then repeat the command: finished steps are kept."
        )
