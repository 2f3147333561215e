"""Start one of our modules as a child process, talk to it, and end it.

The services, MLflow's recorder and the ranks of a training are all started here. They are plain
subprocesses: `multiprocessing` would import the user's script again, and may not be used inside a
Dask worker, which is a daemon.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, Thread
from typing import IO, Generic, TypeVar

import cloudpickle
import psutil

from pretextlab.endpoints.process_tokens import is_alive
from pretextlab.errors import InputError, RunError

Sent = TypeVar("Sent")
Received = TypeVar("Received")

_PARENT_VARIABLE = "PRETEXTLAB_PARENT"
_SECONDS_TO_END = 30


class Channel(Generic[Sent, Received]):
    """One end of the pipes between a parent and its child. Messages are pickled objects.

    Classes and functions of a script or notebook travel by value, so the child need not import it.
    """

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer, self._writing = reader, writer, Lock()

    def send(self, message: Sent) -> None:
        """Any thread may call it. If the other process has ended, the message is dropped."""
        content = cloudpickle.dumps(message)
        with self._writing, suppress(BrokenPipeError):
            if not self._writer.closed:
                self._writer.write(content)
                self._writer.flush()

    def __iter__(self) -> Iterator[Received]:
        """Yields each message as it arrives, until the other process stops sending or ends."""
        # The last message of a killed process may be cut short.
        with self._reader, suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._reader)

    def stop_sending(self) -> None:
        with self._writing, suppress(BrokenPipeError):
            self._writer.close()


class ChildProcess(Channel[Sent, Received]):
    """`python -m module`, with a channel to it. The module calls `ParentProcess()` for its end.

    Args:
        module: The full name of the module to run.
        variables: Environment variables, added to those of this process.
    """

    def __init__(self, module: str, variables: Mapping[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            _command(module),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(variables or {}),
        )
        assert self.process.stdin and self.process.stdout
        super().__init__(self.process.stdout, self.process.stdin)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.stop_sending()


class ParentProcess(Channel[Sent, Received]):
    """A `ChildProcess`'s channel to its parent. It takes over standard input and output."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        # Whatever a library prints must not land among the messages.
        os.dup2(2, 1)


def with_remote_traceback(error: Exception) -> Exception:
    """The error as another process can raise it. A note holds the traceback, which stays here."""
    lines = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    if not isinstance(error, InputError | RunError):
        error.__notes__ = [f"In another process:\n{lines}"]
    return error


def start_detached(
    module: str,
    arguments: Sequence[str],
    *,
    variables: Mapping[str, str],
    folder: Path,
    log: IO[bytes],
    inherited_files: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start `python -m module` in `folder`, in a session of its own, which Ctrl-C does not reach.

    Args:
        variables: Environment variables, added to those of this process.
        log: Takes its standard output and standard error.
        inherited_files: File descriptors that stay open in it, such as a listening socket's.
    """
    return subprocess.Popen(
        [*_command(module), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        cwd=folder,
        env=_environment(variables),
        pass_fds=inherited_files,
        start_new_session=True,
    )


def exit_with_parent() -> None:
    """Make this child end when its parent does, even if that is by `kill -9`.

    It gets SIGTERM first, so that a server can write what it still holds.
    """
    parent = int(os.environ.pop(_PARENT_VARIABLE))

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SECONDS_TO_END)
        os._exit(1)

    Thread(target=watch, name="exit-with-parent", daemon=True).start()


def stop_processes(processes: Iterable[psutil.Process], grace_seconds: float) -> None:
    """Ask the processes to end, and kill those that have not after `grace_seconds` seconds."""
    living = list(processes)
    for end, seconds in ((psutil.Process.terminate, grace_seconds), (psutil.Process.kill, 10)):
        for process in living:
            with suppress(psutil.NoSuchProcess):
                end(process)
        # Not psutil.wait_procs: it takes exit codes from their owners and waits for zombies.
        deadline = time.monotonic() + seconds
        while (living := list(filter(is_alive, living))) and time.monotonic() < deadline:
            time.sleep(0.02)


def descendants(process: psutil.Process) -> list[psutil.Process]:
    """Its children, their children and so on. A process that has ended has none."""
    try:
        return process.children(recursive=True)
    except psutil.NoSuchProcess:
        return []


@contextmanager
def gc_paused() -> Iterator[None]:
    """Speed up the big imports at the start of one of our own processes.

    What they make lives until the process ends, so the garbage collector need never look at it.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _command(module: str) -> list[str]:
    # -P keeps the user's own files off the path, and -u keeps a log up to date.
    return [sys.executable, "-P", "-u", "-m", module]


def _environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {**os.environ, **variables, _PARENT_VARIABLE: str(os.getpid())}
