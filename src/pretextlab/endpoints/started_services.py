"""What `pretextlab up` has started, and the files that its services keep in the home."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self

from pretextlab.endpoints import credentials
from pretextlab.endpoints.credentials import Login
from pretextlab.endpoints.process_tokens import find_process
from pretextlab.formats import require_format
from pretextlab.home import home

FORMAT = 2
PACKAGE = Path(__file__).parents[1]


def services_folder() -> Path:
    return home() / "services"


def log_path(service: str) -> Path:
    return services_folder() / f"{service}.log"


def certificate_path() -> Path:
    return services_folder() / "dask.pem"


def supervisor_lock_path() -> Path:
    """A file that is locked while a supervisor lives. Other machines can see that too."""
    return services_folder() / "supervisor.lock"


def code_stamp() -> str:
    """A digest that changes when pretextlab is upgraded or edited."""
    files = [(p.relative_to(PACKAGE), p.stat().st_mtime_ns) for p in sorted(PACKAGE.rglob("*.py"))]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


@dataclass
class StartedServices:
    """What the latest `pretextlab up` started, as services/services.json has it.

    Only the supervisor writes it. It is kept after `down`, so that an address which a shell still
    holds is known to have been ours.
    """

    supervisor: str
    """The process token of the supervisor."""
    prefect_api_url: str
    tracking_uri: str
    dask_address: str
    processes: dict[str, str] = field(default_factory=dict)
    """The process token of each service. A server of the user's is not among them."""
    ready: bool = False
    failed: str | None = None
    """The service that could not start, if one could not."""
    code: str = field(default_factory=code_stamp)
    """The `code_stamp` of what the Dask worker has imported."""
    password: str = field(default="", repr=False)
    """New for each `up`: after `down`, shells and browsers still send the old one to a port that
    anyone may take. Empty for services without one, which `services.upgrade` replaces."""
    earlier_logins: list[Login] = field(default_factory=list, repr=False)

    def logins(self) -> dict[str, Login]:
        """The variables that sign in to each of our services, by its name."""
        logins = {
            "prefect": credentials.prefect_login(self.prefect_api_url, self.password),
            "mlflow": credentials.mlflow_login(self.tracking_uri, self.password),
            "dask": credentials.tls_variables(certificate_path())
            | {"DASK_SCHEDULER_ADDRESS": self.dask_address},
        }
        return {name: logins[name] for name in logins if self.password and name in self.processes}

    def all_logins(self) -> list[Login]:
        """All that a shell may still hold, from this `up` and earlier ones, oldest first."""
        return [*self.earlier_logins, *self.logins().values()]

    @classmethod
    def last(cls) -> Self | None:
        """Those of the latest `up`, even if they have stopped. None if there never was one."""
        path = services_folder() / "services.json"
        try:
            content = json.loads(path.read_text())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        require_format(content, FORMAT, path)
        return cls(**{f.name: content[f.name] for f in fields(cls) if f.name in content})

    @classmethod
    def running(cls) -> Self | None:
        """`last`, but only while they are starting, up or stopping."""
        record = cls.last()
        return record if record and find_process(record.supervisor) else None

    @classmethod
    def live(cls) -> Self | None:
        """`last`, but only while they are up and ready."""
        record = cls.running()
        return record if record and record.ready else None

    def save(self) -> None:
        draft = services_folder() / "services.json.partial"
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2))
        draft.replace(draft.with_suffix(""))


def exported_names() -> set[str]:
    """The names of the environment variables that are still as `pretextlab env` set them."""
    record = StartedServices.last()
    return credentials.names_set_by(record.all_logins(), os.environ) if record else set()


def forget_exports(prefix: str = "") -> None:
    """Unset those of `exported_names` with this prefix, so that no other server gets them."""
    for name in exported_names():
        if name.startswith(prefix):
            del os.environ[name]
