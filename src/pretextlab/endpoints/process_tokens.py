"""Process tokens: names of processes that can be stored, and looked up by another process later.

Unlike a bare pid, a token is never mistaken for a newer process, or for one on another machine.
"""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def process_token(pid: int | None = None) -> str:
    """The token of a process, by default this one: ``machine/pid/start time``."""
    process = psutil.Process(pid)
    return f"{_machine()}/{process.pid}/{_started(process)}"


def is_local(token: str) -> bool:
    """Whether the token was made on this machine, and in this container."""
    return token.rsplit("/", 2)[0] == _machine()


def find_process(token: str) -> psutil.Process | None:
    """The token's process, if it is on this machine and still alive."""
    if not is_local(token):
        return None
    _, pid, started = token.rsplit("/", 2)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        if _started(process) == started and is_alive(process):
            return process
    return None


def is_gone(token: str) -> bool:
    """Whether the process has surely ended. False for one on another machine."""
    try:
        return is_local(token) and find_process(token) is None
    except psutil.AccessDenied:
        return False


def is_alive(process: psutil.Process) -> bool:
    """False also for a process that has ended and that its parent has not yet waited for."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _machine() -> str:
    # Containers may share a host name without sharing pids.
    with suppress(OSError):
        return f"{socket.gethostname()}:{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _started(process: psutil.Process) -> str:
    if sys.platform == "linux":
        # Ticks since boot. psutil's wall-clock time shifts whenever the clock is set.
        try:
            fields = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            raise psutil.NoSuchProcess(process.pid) from None
        return os.fsdecode(fields[19])
    return f"{process.create_time():.2f}"
