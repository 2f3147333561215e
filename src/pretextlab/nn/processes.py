"""Run a function in a torch.distributed group of processes, on this machine or on several."""

import os
import pickle
import re
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Generic, TypeAlias, TypeVar

import cloudpickle
import torch
from torch import distributed
from torch.distributed import FileStore, TCPStore  # type: ignore[attr-defined]

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.execution.gpu import own_cards
from pretextlab.execution.node import Node, PeerLostError, interface_of
from pretextlab.execution.processes import (
    ChildProcess,
    ParentProcess,
    exit_with_parent,
    with_remote_traceback,
)
from pretextlab.execution.stopping import check_stops
from pretextlab.nn.batches import Rank

Work = TypeVar("Work")
Result = TypeVar("Result")
# How long a process waits for the others, as while the first one saves a checkpoint.
TIMEOUT = timedelta(minutes=10)


@dataclass(frozen=True)
class Rendezvous:
    """How this machine's processes find the others. By default there are none elsewhere."""

    node: Rank = Rank()  # noqa: RUF009 (it is immutable)
    """Which of the machines this is."""
    host: str = "127.0.0.1"
    """This machine's address, to whose interface the processes keep."""
    server: tuple[str, int] | None = None
    """The address of the first machine's TCPStore."""


@contextmanager
def rendezvous_of(node: Node) -> Iterator[Rendezvous]:
    """Every node enters this. The first one serves the rendezvous until it leaves."""
    store = None
    if node.index == 0 and node.count > 1:
        # Without a socket of ours, the store would listen on every interface.
        family = socket.AF_INET6 if ":" in node.host else socket.AF_INET
        listener = socket.create_server((node.host, 0), family=family, backlog=1024)
        store = TCPStore(
            node.host,
            listener.getsockname()[1],
            is_master=True,
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )
    try:
        server = node.gather((node.host, store.port) if store else None)[0]
        yield Rendezvous(Rank(node.index, node.count), node.host, server)
    finally:
        del store  # Which stops it, although a traceback may keep this frame.


@dataclass(frozen=True)
class _Returned(Generic[Result]):
    value: Result


_Reply: TypeAlias = progress.Event | Exception | _Returned[Result]


def run_in_processes(
    function: Callable[[Work, torch.device, Rank], Result],
    work: Work,
    device: torch.device,
    count: int,
    rendezvous: Rendezvous | None = None,
) -> Result:
    """Call `function(work, device, rank)` in each of `count` new processes, and wait for all.

    Returns the result of the first of them, and emits the first rank's progress here. The first
    error of any of them is raised. No process outlives the call, or the calling process.
    """
    rendezvous = rendezvous or Rendezvous()
    node, interface = rendezvous.node, interface_of(rendezvous.host)
    # To NCCL a bare name is a prefix.
    variables = {"GLOO_SOCKET_IFNAME": interface, "NCCL_SOCKET_IFNAME": f"={interface}"}
    # Its warnings are of unused parameters that were not found, and of hosts without a name.
    variables["TORCH_CPP_LOG_LEVEL"] = "ERROR"
    variables = {name: os.environ.get(name, value) for name, value in variables.items()}
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    devices = [device] * count
    if device.type == "cuda" and count > 1:
        devices = [torch.device("cuda", card) for card in own_cards()[:count]]
    replies: Queue[tuple[int, _Reply[Result]]] = Queue()
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rendezvous")
        threads = max(torch.get_num_threads() // count, 1)
        job = _RankJob(_packed((function, work)), device, node, rendezvous.server or file, threads)
        children: list[ChildProcess[_RankJob, _Reply[Result]]] = []
        # All start before any is sent its job, so that they import torch at the same time.
        for _ in range(count):
            children.append(ChildProcess(__name__, variables))
            stack.callback(children[-1].kill)
        for index, child in enumerate(children):
            Thread(target=_listen, args=(index, child, replies), daemon=True).start()
            rank = Rank(node.index * count + index, node.count * count)
            child.send(replace(job, device=devices[index], rank=rank))
        return _collect(replies, count)


def _packed(work: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(work))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The training cannot be sent to its processes ({error}). A part from a script or "
            "notebook takes along the variables that it uses. Move it into a module of its own."
        ) from error


@dataclass(frozen=True)
class _RankJob:
    """All that one process needs to join the group and do its share."""

    packed: bytes
    """The function and its work."""
    device: torch.device
    rank: Rank
    rendezvous: Path | tuple[str, int]
    threads: int

    def run(self, reply: Callable[[_Reply[object]], None]) -> None:
        torch.set_num_threads(self.threads)
        progress.emit_the_log()
        try:
            function, work = pickle.loads(self.packed)
            if self.device.type == "cuda":
                torch.cuda.set_device(self.device)
            if self.rank.count > 1:
                self._join()
            with progress.listening(reply if self.rank.index == 0 else lambda event: None):
                reply(_Returned(function(work, self.device, self.rank)))
        except Exception as error:
            # Most of gloo's errors have no class of their own, but name its source file.
            if isinstance(error, distributed.DistError) or re.search(r"/gloo/|^Gloo", str(error)):
                error = PeerLostError(f"Training process {self.rank.index} lost a peer ({error}).")
            reply(with_remote_traceback(error))

    def _join(self) -> None:
        store = (
            FileStore(str(self.rendezvous), self.rank.count)
            if isinstance(self.rendezvous, Path)
            else TCPStore(*self.rendezvous, timeout=TIMEOUT)
        )
        distributed.init_process_group(
            "nccl" if self.device.type == "cuda" else "gloo",
            store=store,
            rank=self.rank.index,
            world_size=self.rank.count,
            timeout=TIMEOUT,
        )


def _listen(
    index: int,
    child: ChildProcess[_RankJob, _Reply[Result]],
    replies: Queue[tuple[int, _Reply[Result]]],
) -> None:
    """Pass on a child's replies until its last one. If it ends before that, pass on an error."""
    try:
        for reply in child:
            replies.put((index, reply))
            if not isinstance(reply, progress.Event):
                return
        raise PeerLostError(
            f"Training process {index} ended with status {child.process.wait()}, perhaps for lack "
            "of memory. Its last checkpoint is kept for the next try."
        )
    except Exception as error:
        replies.put((index, error))


def _collect(replies: Queue[tuple[int, _Reply[Result]]], count: int) -> Result:
    results: dict[int, Result] = {}
    while len(results) < count:
        check_stops()
        try:
            index, reply = replies.get(timeout=0.5)
        except Empty:
            continue
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, _Returned):
            results[index] = reply.value
        else:
            progress.relay(reply)
    return results[0]


def _main() -> None:
    exit_with_parent()
    parent: ParentProcess[_Reply[object], _RankJob] = ParentProcess()
    # The loop ends with the parent. A rank that left as soon as it had failed would make the
    # others report a lost peer in place of the cause.
    for job in parent:
        job.run(parent.send)
    os._exit(1)


if __name__ == "__main__":
    _main()
