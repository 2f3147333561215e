"""Finds out which code, packages and hardware make a run."""

import platform
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

from pretextlab.execution.backend import Backend
from pretextlab.execution.machine import machines_of_workers, this_machine
from pretextlab.parts import code
from pretextlab.parts.kept_code import SourceFile
from pretextlab.pipeline.git_state import git_state
from pretextlab.reporting.provenance import Hardware, Provenance, Workers
from pretextlab.spec.loading import BUILTIN

_is_deployed = ContextVar("is_deployed", default=False)


@contextmanager
def as_deployment() -> Iterator[None]:
    """For a process that was started for one run, in a folder that is not the user's.

    The working folder is then that of the run's file, or else that of the user's code.
    """
    token = _is_deployed.set(True)
    try:
        yield
    finally:
        _is_deployed.reset(token)


def provenance_now(own_code: Sequence[SourceFile]) -> Provenance:
    """Ask when the run starts: the user may go on editing and committing while it lasts."""
    folders = [Path()]
    if _is_deployed.get():
        beside = [folder for folder in code.known_folders() if folder != BUILTIN.resolve()]
        folders = list(dict.fromkeys([*beside, *(file.root for file in own_code)]))
    files = [file.root / file.name for file in own_code]
    state = next(filter(None, (git_state(folder, files) for folder in folders)), None)
    commit, dirty = state or (None, None)
    hardware = Hardware(**asdict(this_machine()), workers=[])
    return Provenance(commit=commit, dirty=dirty, hardware=hardware, packages=_packages())


def with_workers(provenance: Provenance, backend: Backend) -> Provenance:
    """Ask when the run ends: a cluster's workers may come late."""
    if not backend.is_cluster:
        return provenance
    kinds = Counter(machines_of_workers(backend))
    workers = [Workers(**asdict(kind), count=count) for kind, count in kinds.items()]
    hardware = provenance.hardware.model_copy(update={"workers": workers})
    return provenance.model_copy(update={"hardware": hardware})


@cache
def _packages() -> dict[str, str]:
    """Only names and versions: the address that a package came from may hold a password."""
    # Of two copies, Python imports the first.
    described = reversed([_name_and_version(package) for package in distributions()])
    found = {one["Name"].lower(): one["Version"] for one in described if len(one) == 2}
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


def _name_and_version(package: Distribution) -> dict[str, str]:
    """`package.metadata` would parse each README too, which takes a fifth of a second in all."""
    text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
    return dict(re.findall(r"^(Name|Version): *(\S+)", text.partition("\n\n")[0], re.MULTILINE))
