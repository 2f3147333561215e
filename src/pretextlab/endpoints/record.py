"""The file in which `pretextlab up` says what it started."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self

import pretextlab
from pretextlab.endpoints import credentials
from pretextlab.endpoints.credentials import Login
from pretextlab.endpoints.processes import find_process
from pretextlab.formats import require_format
from pretextlab.home import home

FORMAT = 2


def services_folder() -> Path:
    return home() / "services"


def log_path(service: str) -> Path:
    return services_folder() / f"{service}.log"


def certificate_path() -> Path:
    return services_folder() / "dask.pem"


def supervisor_lock_path() -> Path:
    """Locked while a supervisor lives, which other machines and containers can see too."""
    return services_folder() / "supervisor.lock"


def code_stamp() -> str:
    """Changes when pretextlab is upgraded or edited."""
    package = Path(pretextlab.__file__).parent
    files = [(p.relative_to(package), p.stat().st_mtime_ns) for p in sorted(package.rglob("*.py"))]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


@dataclass
class Record:
    """Written by the supervisor alone, and kept after `down`, to recognise our old addresses."""

    supervisor: str  # a process token
    prefect_api_url: str
    tracking_uri: str
    dask_address: str
    processes: dict[str, str] = field(default_factory=dict)  # service -> process token
    ready: bool = False
    failed: str | None = None  # the service that could not start
    code: str = field(default_factory=code_stamp)  # what the Dask worker has imported
    # New for each `up`: after `down`, shells and browsers still send the old one to a port that
    # anyone may take. The services of format 1 have none.
    password: str = field(default="", repr=False)
    earlier_logins: list[Login] = field(default_factory=list, repr=False)

    def logins(self) -> dict[str, Login]:
        """By service. A server of the user's has none."""
        logins = {
            "prefect": credentials.prefect_login(self.prefect_api_url, self.password),
            "mlflow": credentials.mlflow_login(self.tracking_uri, self.password),
            "dask": credentials.tls_variables(certificate_path())
            | {"DASK_SCHEDULER_ADDRESS": self.dask_address},
        }
        return {name: logins[name] for name in logins if self.password and name in self.processes}

    def all_logins(self) -> list[Login]:
        """Those that a shell may hold, oldest first."""
        return [*self.earlier_logins, *self.logins().values()]

    @classmethod
    def last(cls) -> Self | None:
        path = services_folder() / "services.json"
        try:
            content = json.loads(path.read_text())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        require_format(content, FORMAT, path)
        return cls(**{f.name: content[f.name] for f in fields(cls) if f.name in content})

    @classmethod
    def running(cls) -> Self | None:
        """The record of services that are starting, up or stopping."""
        record = cls.last()
        return record if record and find_process(record.supervisor) else None

    @classmethod
    def live(cls) -> Self | None:
        """The record of services that are up now."""
        record = cls.running()
        return record if record and record.ready else None

    def save(self) -> None:
        draft = services_folder() / "services.json.partial"
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2))
        draft.replace(draft.with_suffix(""))


def exported_names() -> set[str]:
    """The variables that are as `pretextlab env` set them, which name no server of the user's."""
    record = Record.last()
    return credentials.names_set_by(record.all_logins(), os.environ) if record else set()


def forget_exports(prefix: str = "") -> None:
    """Remove those variables, so that no other server is sent our credentials."""
    for name in exported_names():
        if name.startswith(prefix):
            del os.environ[name]
