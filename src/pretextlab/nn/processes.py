"""Run a function in a torch.distributed group of processes on this machine.

They are plain subprocesses. `multiprocessing` would import the user's script again, and may not
be used inside a Dask worker, which is a daemon.
"""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import torch
from torch import distributed

from pretextlab import progress
from pretextlab.errors import RunError
from pretextlab.nn.batches import Rank

Work = TypeVar("Work")
Result = TypeVar("Result")


def run_in_processes(
    function: Callable[[Work, torch.device, Rank], Result],
    work: Work,
    device: torch.device,
    count: int,
) -> Result:
    """Call `function` once for each rank. The first rank's events and result come back."""
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback, **os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    threads = max(torch.get_num_threads() // count, 1)
    messages: queue.Queue[tuple[int, str, Any]] = queue.Queue()
    children: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory() as folder:
        meeting = Path(folder, "meeting").as_uri()
        try:
            for _ in range(count):
                command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
                children.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment))
            for index, child in enumerate(children):
                threading.Thread(target=_listen, args=(index, child, messages), daemon=True).start()
                order = function, work, device.type, Rank(index, count), meeting, threads
                with suppress(BrokenPipeError):  # Its listener reports the early end.
                    _send(child.stdin, order)
            result: Result = _collect(messages, count)
            return result
        finally:
            for child in children:
                child.kill()
                child.wait()
                with suppress(BrokenPipeError):
                    assert child.stdin is not None
                    child.stdin.close()


def _collect(messages: queue.Queue[tuple[int, str, Any]], count: int) -> Any:
    results: dict[int, Any] = {}
    while len(results) < count:
        index, kind, content = messages.get()
        if kind == "event":
            progress.emit(content)
        elif kind == "result":
            results[index] = content
        elif kind == "error":
            raise content
        elif index not in results:
            raise RunError(
                f"Training process {index} ended with status {content}, perhaps for lack of "
                "memory. Run again to resume from the last checkpoint."
            )
    return results[0]


def _listen(
    index: int, child: subprocess.Popen[bytes], messages: queue.Queue[tuple[int, str, Any]]
) -> None:
    assert child.stdout is not None
    try:
        with child.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(child.stdout)
                messages.put((index, kind, content))
    finally:
        messages.put((index, "ended", child.wait()))


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe is not None
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _serve() -> None:
    # Whatever a library prints must not land among the messages.
    parent = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    function, work, kind, rank, meeting, threads = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    device, backend = torch.device(kind), "gloo"
    if kind == "cuda":
        device, backend = torch.device(kind, rank.index), "nccl"
        torch.cuda.set_device(device)

    def relay(event: progress.Event) -> None:
        if rank.index == 0:
            _send(parent, ("event", event))

    try:
        distributed.init_process_group(backend, meeting, rank=rank.index, world_size=rank.count)
        with progress.listening(relay):
            result = function(work, device, rank)
        _send(parent, ("result", result if rank.index == 0 else None))
    except Exception as error:
        _send(parent, ("error", error))
    # Staying keeps the other ranks from reporting a lost peer in place of the cause.
    _end_with_parent()


if __name__ == "__main__":
    _serve()
