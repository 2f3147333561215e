"""The backend of a Dask cluster: steps and their pieces are tasks on its workers."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial

from distributed import Client

from pretextlab.errors import InputError, TransientError
from pretextlab.execution.backend import POLL_SECONDS, Backend, Piece, Pool, Result
from pretextlab.execution.local import LOCAL, LocalBackend
from pretextlab.execution.memory import machine_memory
from pretextlab.execution.node import Node
from pretextlab.execution.remote_nodes import RemoteNodes
from pretextlab.execution.remote_pieces import DaskPool
from pretextlab.execution.remote_steps import RemoteStep
from pretextlab.execution.threads import this_thread
from pretextlab.execution.workers import SCHEDULER_LOST, Workers, node_seconds, noticing_loss


class DaskBackend(Backend):
    """As the driver sees a cluster.

    `client` gives a client that has a worker, and a new one once a lost scheduler is back.
    """

    is_cluster = True

    def __init__(self, client: Callable[[], Client], workers: Workers | None = None) -> None:
        self._client, self._workers = client, workers or Workers()

    def __reduce__(self) -> tuple[type[Backend], tuple[()]]:
        return LocalBackend, ()

    def run(
        self, step: Callable[[Backend], Result], *, name: str = "work", gpu: bool = False
    ) -> Result:
        gpu = gpu and self.has_gpu_worker()
        self._with_all_workers(self._workers.prepare)
        remote = RemoteStep(partial(_with_backend, step), name, self._workers)
        return remote.result(self._client(), gpu=gpu)

    def require_nodes(self, count: int) -> None:
        if (requested := self._workers.requested) is None:
            self._require_workers(count, 0)
        elif count > requested:
            raise InputError(
                f"`nodes: {count}` needs {count} workers, and the SLURM request has {requested}. "
                "Raise pretextlab.slurm-jobs in ~/.config/dask/jobqueue.yaml, or lower `nodes`."
            )

    def gpus_of_a_node(self) -> int:
        self._ask(self._workers.threads)
        return self._workers.fewest_gpus()

    def run_on_nodes(
        self, work: Callable[[Node], Result], counts: Sequence[int], gpus: int = 0
    ) -> Result:
        # SLURM's jobs are all alike, so one of them tells what the others will have.
        self._require_workers(1 if self._workers.requested else max(counts), gpus)
        return RemoteNodes(work, counts, gpus, self._client, self._workers).result()

    def _require_workers(self, count: int, gpus: int) -> None:
        """Some may still be joining, so this waits a while."""
        deadline = time.monotonic() + node_seconds()
        while True:
            self._ask(self._workers.threads)
            if (seen := self._workers.most_seen(gpus)) >= count:
                return
            if time.monotonic() > deadline:
                with_gpus = f" that declare {gpus} GPU(s) each" if gpus else ""
                raise InputError(
                    f"`nodes` needs {count} worker(s){with_gpus}, and the cluster has {seen}. "
                    f"Start more, or lower `nodes`{' or `processes`' if gpus else ''}."
                )
            time.sleep(POLL_SECONDS)

    def has_gpu_worker(self) -> bool:
        """Whether it has one, or had one that may be replaced."""
        self._ask(self._workers.threads)
        return self._workers.had_gpu

    def local(self) -> Backend:
        return LocalBackend(self._client)

    def threads(self) -> int:
        return sum(self._ask(self._workers.threads).values())

    def memory(self) -> list[float]:
        return [limit or machine_memory() for limit in self._ask(self._workers.memory)]

    def dask_client(self) -> AbstractContextManager[Client]:
        return nullcontext(self._client())

    def driver_client(self) -> Client:
        return self._client()

    def on_every_worker(self, question: Callable[[], Result]) -> list[Result]:
        answers = self._with_all_workers(lambda client: client.run(_in_a_thread, question))
        return list(answers.values())

    @contextmanager
    def _pool(
        self, function: Callable[[Piece], Result], gpu: bool, priority: int
    ) -> Iterator[Pool[Piece, Result]]:
        pool = DaskPool(function, self._client, self._workers, gpu=gpu, priority=priority)
        try:
            yield pool
        finally:
            pool.cancel()

    def _with_all_workers(self, call: Callable[[Client], Result]) -> Result:
        """A worker that is cut off fails the first try, and is then no longer among them."""
        with suppress(TransientError), noticing_loss(client := self._client()):
            return call(client)
        with noticing_loss(client := self._client()):
            return call(client)

    def _ask(self, question: Callable[[Client], Result]) -> Result:
        """Until a scheduler answers. `client` sets the limit of that wait."""
        while True:
            client = self._client()
            with suppress(TransientError), noticing_loss(client):
                return question(client)


class WorkerBackend(LocalBackend):
    """As a step on a worker sees its cluster: further steps stay here, and pieces go to all."""

    is_cluster = True

    def local(self) -> Backend:
        return LOCAL

    def dask_client(self) -> AbstractContextManager[Client]:  # type: ignore[override]
        return this_thread.waiting()

    @contextmanager
    def _pool(
        self, function: Callable[[Piece], Result], gpu: bool, priority: int
    ) -> Iterator[Pool[Piece, Result]]:
        with this_thread.waiting() as client:
            cluster = DaskBackend(partial(_if_running, client))
            with cluster._pool(function, gpu, priority) as pool:
                yield pool


def _with_backend(step: Callable[[Backend], Result]) -> Result:
    return WorkerBackend().run(step)


def _if_running(client: Client) -> Client:
    if client.status != "running":
        raise TransientError(SCHEDULER_LOST)
    return client


async def _in_a_thread(question: Callable[[], Result]) -> Result:
    return await asyncio.to_thread(question)
