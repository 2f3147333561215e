"""The file in which `pretextlab up` says what it started."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self

import pretextlab
from pretextlab.formats import require_format
from pretextlab.home import home
from pretextlab.services.processes import find_process

FORMAT = 1


def services_folder() -> Path:
    return home() / "services"


def log_path(service: str) -> Path:
    return services_folder() / f"{service}.log"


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
    def live(cls) -> Self | None:
        """The record of services that are up now."""
        record = cls.last()
        return record if record and record.ready and find_process(record.supervisor) else None

    def save(self) -> None:
        draft = services_folder() / "services.json.partial"
        draft.touch(mode=0o600)  # a user's tracking URI may hold a password
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2))
        draft.replace(draft.with_suffix(""))
