"""A run's record, kept in the home until MLflow has all of it.

It is a file of JSON lines: a header, and then the calls to a `tracking.Tracker`.
"""

import json
import os
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from typing import Any, NamedTuple

from filelock import FileLock

from pretextlab.endpoints.addresses import default_database_uri, mlflow_folder, tracking_uri
from pretextlab.endpoints.record import Record
from pretextlab.formats import require_format
from pretextlab.store.digests import digest_of_json
from pretextlab.urls import without_password

FORMAT = 1
PACKAGES = (
    *("pretextlab", "numpy", "scipy", "scikit-learn", "numba"),
    *("torch", "dask", "prefect", "mlflow"),
)


class PendingCall(NamedTuple):
    method: str
    arguments: list[Any]
    milliseconds: int
    """When it was made, since 1970."""


class Pending:
    """Whoever writes or sends it holds its `lock`."""

    def __init__(self, run: str) -> None:
        self.path = pending_folder() / f"{run}.{destination()}.jsonl"
        self.lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self.versions: dict[str, str] = {}
        self.calls: list[PendingCall] = []
        self.is_stored = True

    def begin(self) -> None:
        self.versions = {name: _version(name) for name in PACKAGES} | {"python": python_version()}
        self._store({"format": FORMAT, "versions": self.versions})

    def add(self, call: PendingCall) -> None:
        self._store(call)
        self.calls.append(call)

    def read(self) -> None:
        # What follows the last line break was cut short.
        if lines := list(map(json.loads, self.path.read_text().split("\n")[:-1])):
            require_format(lines[0], FORMAT, self.path)
            self.versions, self.calls = (
                lines[0]["versions"],
                [PendingCall(*line) for line in lines[1:]],
            )

    def end(self) -> None:
        """No more calls will come. A run that did not close its record was killed."""
        if self.calls and self.calls[-1].method != "close":
            self.calls.append(PendingCall("close", ["KILLED"], self.calls[-1].milliseconds))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        Path(self.lock.lock_file).unlink(missing_ok=True)

    @property
    def is_for_this_server(self) -> bool:
        return self.path.stem.endswith(destination())

    def _store(self, line: object) -> None:
        try:
            if not self.lock.is_locked:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.lock.acquire()
            if self.is_stored:
                with self.path.open("a") as file:
                    file.write(json.dumps(line) + "\n")
        except OSError:  # With a full disk, a server that answers still gets the record.
            self.is_stored = False


def pending_folder() -> Path:
    return mlflow_folder() / "pending"


def pending_records() -> list[Pending]:
    """Those for the present tracking server."""
    paths = sorted(pending_folder().glob(f"*.{destination()}.jsonl"))
    return [Pending(path.name.rsplit(".", 2)[0]) for path in paths]


def destination() -> str:
    """Stands for the tracking server. It depends on no secret, nor on the port that `up` took."""
    uri, services = tracking_uri(), Record.last()
    if services and "mlflow" in services.processes and uri == services.tracking_uri:
        uri = default_database_uri()
    place = "" if uri == default_database_uri() else without_password(uri).partition("?")[0]
    return digest_of_json([place.rstrip("/"), os.environ.get("PRETEXTLAB_MLFLOW_PREFIX", "")])[:12]


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
