"""The memory and the cores that a container or a SLURM job leaves to this process.

Dask and joblib read only the top cgroup's memory, and neither knows SLURM.
"""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> float:
    """In bytes, or infinite."""
    cpus = _slurm("SLURM_CPUS_ON_NODE")
    megabytes = min(_slurm("SLURM_MEM_PER_NODE"), _slurm("SLURM_MEM_PER_CPU") * cpus)
    return min(megabytes * 2**20, _cgroup_limits()[0])


def core_limit() -> float:
    """At least 1, or infinite."""
    return min(_slurm("SLURM_CPUS_PER_TASK"), _slurm("SLURM_CPUS_ON_NODE"), _cgroup_limits()[1])


@cache
def _cgroup_limits() -> tuple[float, float]:
    """Bytes and cores. Version 2 has the files `*.max` and `*.high`, and version 1 the others."""
    memory = cores = math.inf
    for group in _groups():
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            memory = min([memory, *map(_limit, _words(group / name))])
        share = _words(group / "cpu.max") or [
            word for name in ("quota", "period") for word in _words(group / f"cpu.cfs_{name}_us")
        ]
        if len(share) == 2 and _limit(share[0]) < math.inf:
            cores = min(cores, math.ceil(int(share[0]) / int(share[1])))
    return memory, cores


def _groups() -> Iterator[Path]:
    """This process's groups and all above them. A container sees its own group as the top one."""
    for line in _words(MEMBERSHIPS, "\n"):
        _, controllers, path = line.split(":", 2)
        inner = Path(path.lstrip("/"))
        yield from (CGROUPS / controllers / one for one in (inner, *inner.parents))


def _words(file: Path, separator: str | None = None) -> list[str]:
    try:
        return list(filter(None, file.read_text().split(separator)))
    except OSError:
        return []


def _slurm(variable: str) -> float:
    return _limit(os.environ.get(variable, ""))


def _limit(text: str) -> float:
    """`max`, -1 and 0 all mean none."""
    return int(text) if text.isdecimal() and int(text) else math.inf
