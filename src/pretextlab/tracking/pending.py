"""A run's record, kept in the home until MLflow has all of it.

It is a file of JSON lines: a header with the versions of the packages, and then the `entries`.
"""

import json
import os
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version

from filelock import FileLock

from pretextlab.endpoints.addresses import default_database_uri, mlflow_folder, tracking_uri
from pretextlab.endpoints.started_services import StartedServices
from pretextlab.formats import require_format
from pretextlab.store.digests import digest_of_json
from pretextlab.tracking.entries import CloseRun, TimedEntry
from pretextlab.urls import without_password

FORMAT = 2
PACKAGES = (
    *("pretextlab", "numpy", "scipy", "scikit-learn", "numba"),
    *("torch", "dask", "prefect", "mlflow"),
)


class PendingRecord:
    """The record of one run, for the present tracking server.

    Attributes:
        lock: Held by whichever process writes or sends the record.
        is_stored: False once a write has failed. The entries are then in memory only.
    """

    def __init__(self, run_id: str) -> None:
        self.path = pending_folder() / f"{run_id}.{_server_digest()}.jsonl"
        self.lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
        self.versions: dict[str, str] = {}
        self.entries: list[TimedEntry] = []
        self.is_stored = True

    def begin(self) -> None:
        """Take the lock, and write the header."""
        self.versions = {name: _version(name) for name in PACKAGES} | {"python": python_version()}
        self._append(json.dumps({"format": FORMAT, "versions": self.versions}))

    def add(self, timed: TimedEntry) -> None:
        self._append(timed.to_json())
        self.entries.append(timed)

    def read(self) -> None:
        """Load the file that another process wrote."""
        # What follows the last line break was cut short.
        if lines := self.path.read_text().split("\n")[:-1]:
            header = json.loads(lines[0])
            require_format(header, FORMAT, self.path)
            self.versions = header["versions"]
            self.entries = list(map(TimedEntry.from_json, lines[1:]))

    def end(self) -> None:
        """Note that no more entries will come. A run that did not close its record was killed."""
        if self.entries and not isinstance((last := self.entries[-1]).entry, CloseRun):
            self.entries.append(TimedEntry(CloseRun("KILLED"), last.milliseconds))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        Path(self.lock.lock_file).unlink(missing_ok=True)

    @property
    def is_for_this_server(self) -> bool:
        return self.path.stem.endswith(_server_digest())

    def _append(self, line: str) -> None:
        try:
            if not self.lock.is_locked:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.lock.acquire()
            if self.is_stored:
                with self.path.open("a") as file:
                    file.write(line + "\n")
        except OSError:  # With a full disk, a server that answers still gets the record.
            self.is_stored = False


def pending_folder() -> Path:
    return mlflow_folder() / "pending"


def pending_records() -> list[PendingRecord]:
    """The records that wait for the present tracking server. They have not been read yet."""
    paths = sorted(pending_folder().glob(f"*.{_server_digest()}.jsonl"))
    return [PendingRecord(path.name.rsplit(".", 2)[0]) for path in paths]


def _server_digest() -> str:
    """Names the tracking server. It depends on no secret, nor on the port that `up` took."""
    uri, services = tracking_uri(), StartedServices.last()
    if services and "mlflow" in services.processes and uri == services.tracking_uri:
        uri = default_database_uri()
    place = "" if uri == default_database_uri() else without_password(uri).partition("?")[0]
    return digest_of_json([place.rstrip("/"), os.environ.get("PRETEXTLAB_MLFLOW_PREFIX", "")])[:12]


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
