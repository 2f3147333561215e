"""Run a function in a torch.distributed group of processes on this machine."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Generic, TypeAlias, TypeVar

import torch
from torch import distributed

from pretextlab import progress
from pretextlab.errors import RunError
from pretextlab.execution.processes import ChildProcess, ParentProcess, exit_with_parent
from pretextlab.nn.batches import Rank

Work = TypeVar("Work")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Returned(Generic[Result]):
    """The first rank's result."""

    value: Result


# What a rank sends to the parent. The other ranks send None when they are done.
_Reply: TypeAlias = progress.Event | Exception | _Returned[Result] | None


def run_in_processes(
    function: Callable[[Work, torch.device, Rank], Result],
    work: Work,
    device: torch.device,
    count: int,
) -> Result:
    """Call `function(work, device, rank)` in each of `count` new processes, and wait for all.

    Returns the first rank's result, and emits its progress here. The first error of any rank is
    raised. No process outlives the call, or the calling process.
    """
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    variables = {
        name: os.environ.get(name, loopback)
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")
    }
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    threads = max(torch.get_num_threads() // count, 1)
    replies: Queue[_Reply[Result]] = Queue()
    with ExitStack() as stack:
        rendezvous = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rendezvous").as_uri()
        children: list[ChildProcess[_RankJob[Work, Result], _Reply[Result]]] = []
        # All start before any is sent its job, so that they import torch at the same time.
        for _ in range(count):
            children.append(ChildProcess(__name__, variables))
            stack.callback(children[-1].kill)
        for index, child in enumerate(children):
            Thread(target=_listen, args=(index, child, replies), daemon=True).start()
            child.send(
                _RankJob(function, work, device.type, Rank(index, count), rendezvous, threads)
            )
        return _collect(replies, count)


@dataclass(frozen=True)
class _RankJob(Generic[Work, Result]):
    """All that one process needs to join the group and do its share."""

    function: Callable[[Work, torch.device, Rank], Result]
    work: Work
    device_type: str
    rank: Rank
    rendezvous: str
    """The URL of the file through which the processes find each other."""
    threads: int

    def run(self, reply: Callable[[_Reply[Result]], None]) -> None:
        rank, is_first = self.rank, self.rank.index == 0
        torch.set_num_threads(self.threads)
        device, backend = torch.device(self.device_type), "gloo"
        if self.device_type == "cuda":
            device, backend = torch.device("cuda", rank.index), "nccl"
            torch.cuda.set_device(device)
        try:
            distributed.init_process_group(
                backend, self.rendezvous, rank=rank.index, world_size=rank.count
            )
            with progress.listening(reply if is_first else lambda event: None):
                result = self.function(self.work, device, rank)
            reply(_Returned(result) if is_first else None)
        except Exception as error:
            reply(error)


def _listen(
    index: int,
    child: ChildProcess[_RankJob[Work, Result], _Reply[Result]],
    replies: Queue[_Reply[Result]],
) -> None:
    """Pass on a child's replies until its last one. If it ends before that, pass on an error."""
    try:
        for reply in child:
            replies.put(reply)
            if not isinstance(reply, progress.Event):
                return
        raise RunError(
            f"Training process {index} ended with status {child.process.wait()}, perhaps for lack "
            "of memory. Run again to resume from the last checkpoint."
        )
    except Exception as error:
        replies.put(error)


def _collect(replies: Queue[_Reply[Result]], count: int) -> Result:
    results: list[Result] = []
    while count:
        reply = replies.get()
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, _Returned):
            results.append(reply.value)
        if reply is None or isinstance(reply, _Returned):
            count -= 1
        else:
            progress.emit(reply)
    return results[0]


def _main() -> None:
    exit_with_parent()
    parent: ParentProcess[_Reply[object], _RankJob[object, object]] = ParentProcess()
    # The loop ends with the parent. A rank that left as soon as it had failed would make the
    # others report a lost peer in place of the cause.
    for job in parent:
        job.run(parent.send)
    os._exit(1)


if __name__ == "__main__":
    _main()
