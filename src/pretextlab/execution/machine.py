"""What kind of machine this is, and what kinds a cluster has. Nothing here tells which machine."""

import platform
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Thread

from pretextlab.execution.backend import Backend
from pretextlab.execution.memory import machine_memory
from pretextlab.execution.threads import cores

SECONDS = 5


@dataclass(frozen=True)
class Machine:
    system: str
    """Such as "Linux x86_64"."""
    cpu: str
    cores: int
    """Those that this process may use. So too for the memory."""
    memory_gb: float
    gpus: tuple[str, ...]
    """The models of its NVIDIA cards."""


def this_machine() -> Machine:
    system = f"{platform.system()} {platform.machine()}"
    return Machine(system, _cpu(), cores(), round(machine_memory() / 1e9, 1), _gpus())


def machines_of_workers(backend: Backend) -> list[Machine]:
    """One for each worker. Empty if they do not all answer soon, since no result waits for that."""
    found: list[Machine] = []

    def ask() -> None:
        with suppress(Exception):
            found.extend(backend.on_every_worker(this_machine))

    (asking := Thread(target=ask, daemon=True)).start()
    asking.join(SECONDS)
    return list(found)


@cache
def _cpu() -> str:
    if platform.system() == "Darwin":
        return "".join(_lines_of("sysctl", "-n", "machdep.cpu.brand_string"))
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return model[1]
    return platform.processor() or platform.machine()


@cache
def _gpus() -> tuple[str, ...]:
    """Not from torch, which takes seconds to load and which many runs do without."""
    return _lines_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")


def _lines_of(*command: str) -> tuple[str, ...]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(done.stdout.splitlines())
