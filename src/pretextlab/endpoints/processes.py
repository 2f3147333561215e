"""Naming a process so that a reused pid, or a pid on another machine, is never mistaken for it."""

import os
import socket
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil


def process_token(pid: int | None = None) -> str:
    """A name for a process (by default this one): ``machine/pid/start time``."""
    process = psutil.Process(pid)
    return f"{_machine()}/{process.pid}/{_started(process)}"


def is_local(token: str) -> bool:
    return token.rsplit("/", 2)[0] == _machine()


def find_process(token: str) -> psutil.Process | None:
    """The living process of that name on this machine."""
    if not is_local(token):
        return None
    _, pid, started = token.rsplit("/", 2)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        if _started(process) == started and _is_alive(process):
            return process
    return None


def is_gone(token: str) -> bool:
    """True only if the process surely ended. Of another machine's we know nothing."""
    try:
        return is_local(token) and find_process(token) is None
    except psutil.AccessDenied:
        return False


def stop_processes(processes: Iterable[psutil.Process], grace_seconds: float) -> None:
    """Ask the processes to end, and kill those that have not after `grace_seconds` seconds."""
    living = list(processes)
    for end, seconds in ((psutil.Process.terminate, grace_seconds), (psutil.Process.kill, 10)):
        for process in living:
            with suppress(psutil.NoSuchProcess):
                end(process)
        # Not psutil.wait_procs: it takes exit codes from their owners and waits for zombies.
        deadline = time.monotonic() + seconds
        while (living := [p for p in living if _is_alive(p)]) and time.monotonic() < deadline:
            time.sleep(0.02)


def descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _is_alive(process: psutil.Process) -> bool:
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
