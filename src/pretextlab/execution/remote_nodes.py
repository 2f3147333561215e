"""Work that runs on several Dask workers at once, and starts again when one of them is lost.

The driver directs it, so it outlives any worker. All messages pass through the scheduler.
"""

import logging
import math
import pickle
import socket
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from threading import Event, Thread
from typing import Any, Generic, Literal
from urllib.parse import urlsplit
from uuid import uuid4

import cloudpickle
from distributed import Client, Future, Queue, Semaphore, get_client

from pretextlab import progress
from pretextlab.endpoints.network import LOOPBACK
from pretextlab.execution.backend import POLL_SECONDS, Result
from pretextlab.execution.lazy import PerProcess, pickled
from pretextlab.execution.node import Node, PeerLostError, Value
from pretextlab.execution.on_worker import as_dask_task
from pretextlab.execution.processes import with_remote_traceback
from pretextlab.execution.remote_steps import EVENT_SECONDS, RemoteEvents, forwarding
from pretextlab.execution.stopping import check_stops
from pretextlab.execution.workers import RESOURCE, Workers, node_seconds, noticing_loss

# When one node fails, the others lose a peer. The cause may be heard so much later than they.
SECONDS_FOR_THE_CAUSE = 5.0
Topic = Literal["started", "alive", "event", "ready", "gather", "returned", "failed"]
logger = logging.getLogger(__name__)


class RemoteNodes(Generic[Result]):
    """See `Backend.run_on_nodes`."""

    def __init__(
        self,
        work: Callable[[Node], Result],
        counts: Sequence[int],
        gpus: int,
        client: Callable[[], Client],
        workers: Workers,
    ) -> None:
        self._work, self._counts, self._gpus = pickled(work), counts, gpus
        self._client, self._workers, self._wanted = client, workers, max(counts)
        self._events = RemoteEvents("training")
        self._events.count_start()
        self._silent: set[str] = set()  # Dask keeps such a worker for minutes.
        self._short_since: float | None = None

    def result(self) -> Result:
        while True:
            client = self._client()
            with noticing_loss(client), ExitStack() as stack:
                if not (addresses := self._take_workers(client, stack)):
                    time.sleep(POLL_SECONDS)
                    continue
                if len(addresses) < self._wanted:
                    logger.warning(
                        "The training goes on with %d of %d nodes.", len(addresses), self._wanted
                    )
                group = self._attempt(client, addresses, stack)
            if isinstance(group.failure, PeerLostError):
                self._short_since = None
                self._events.count_start(cause=f" {group.failure}")
                logger.warning("%s The training resumes from its checkpoint.", group.failure)
            elif group.failure:
                raise group.failure
            elif 0 in group.results:
                result: Result = group.results[0]
                return result

    def _take_workers(self, client: Client, stack: ExitStack) -> list[str]:
        """Reserve the workers until `stack` ends, or none if it is better to wait."""
        present, count = self._present(self._workers.places(client, self._gpus)), self._wanted
        # Until the cluster has once had enough workers, the others are still to come.
        could_start = bool(present) and self._workers.most_seen(self._gpus) >= count
        self._workers.note_wait(f"further {'GPU ' if self._gpus else ''}worker", could_start)
        if not could_start or len(present) >= count:
            self._short_since = None
        elif self._short_since is None:
            self._short_since = time.monotonic()
        elif time.monotonic() > self._short_since + node_seconds():
            count = self._largest_count(len(present))
        choose = partial(self._choose, count)
        return stack.enter_context(self._workers.reserving(client, self._gpus, choose))

    def _present(self, places: dict[str, bool]) -> dict[str, bool]:
        return {at: is_free for at, is_free in places.items() if at not in self._silent} or places

    def _largest_count(self, workers: int) -> int:
        return max(count for count in self._counts if count <= workers)

    def _choose(self, count: int, places: dict[str, bool]) -> list[str]:
        return on_different_machines(self._present(places), count)

    def _attempt(self, client: Client, addresses: list[str], stack: ExitStack) -> "_Group":
        """Run the work until it ends or fails, or until more workers have come to share it."""
        self._workers.prepare(client)
        # Two runs that each held some of the workers would wait for each other's for ever.
        turn = Semaphore(1, "pretextlab-nodes", client.scheduler, client.loop)
        while not turn.acquire(timeout=POLL_SECONDS):
            check_stops()
        starting = stack.enter_context(ExitStack())
        starting.callback(lambda: client.status != "running" or turn.release())
        group, began = _Group(client, addresses, self._events, stack), time.monotonic()
        group.submit(self._work, self._gpus)
        while not group.has_ended():
            check_stops()
            time.sleep(POLL_SECONDS)
            places = self._workers.places(client, self._gpus)
            group.listen()
            if group.ready == len(addresses):
                starting.close()
            for index, at in enumerate(addresses):
                if index not in group.results and (at not in places or group.is_silent(at)):
                    self._silent |= {at} & places.keys()
                    group.fail(PeerLostError(f"The worker {at} was lost."), is_cause=True)
            free = sum(is_free for at, is_free in places.items() if at not in self._silent)
            can_grow = self._largest_count(len(addresses) + free) > len(addresses)
            if can_grow and not group.results and time.monotonic() > began + node_seconds():
                logger.info("More workers have come, so the training resumes with them.")
                break
        return group


def on_different_machines(places: dict[str, bool], count: int) -> list[str]:
    """`count` free workers, on as many machines as `places` has, or none if they are not free."""
    earlier, turns = Counter[str](), {}
    for at in filter(places.__getitem__, places):
        turns[at] = earlier[_host_of(at)]
        earlier[_host_of(at)] += 1
    machines = min(len(set(map(_host_of, places))), count)
    if len(turns) < count or len(earlier) < machines:
        return []
    return sorted(turns, key=turns.__getitem__)[:count]


def _host_of(address: str) -> str:
    # A worker within the driver's process is named after the machine, but listens nowhere.
    return LOOPBACK if address.startswith("inproc:") else urlsplit(address).hostname or ""


class _Group:
    """One task on each of the workers, and what they have said. They end with `stack`."""

    def __init__(
        self, client: Client, addresses: list[str], events: RemoteEvents, stack: ExitStack
    ) -> None:
        self._client, self._addresses, self._events, self._stack = client, addresses, events, stack
        self._key = f"training-{uuid4().hex}"
        self._inbox, *self._answers = (
            stack.enter_context(closing(Queue(f"{self._key}-{name}", client=client)))
            for name in ("driver", *range(len(addresses)))
        )
        self._futures: list[Future[None]] = []
        self._heard: dict[str, float] = {}
        self._gathered: dict[int, object] = {}
        self._ends_at = math.inf
        self.failure: Exception | None = None
        self.ready = 0
        self.results: dict[int, Any] = {}

    def submit(self, work: PerProcess[Callable[[Node], Result]], gpus: int) -> None:
        warnings.filterwarnings("ignore", "Sending large graph")
        for index, at in enumerate(self._addresses):
            task = partial(_run_node, work, self._key, index, len(self._addresses), _host_of(at))
            where = {"workers": [at], "resources": {RESOURCE: gpus} if gpus else None}
            key = f"{self._key}-{index}"
            self._futures.append(self._client.submit(task, key=key, priority=1, **where))
            self._stack.callback(self._futures[-1].release)

    def listen(self) -> None:
        """Act on the new messages."""
        for index, topic, value in map(pickle.loads, self._inbox.get(batch=True)):
            at = self._addresses[index]
            if topic == "started" and at in self._heard:
                self.fail(PeerLostError(f"The worker {at} was restarted."), is_cause=True)
            self._heard[at] = time.monotonic()
            if topic == "event":
                self._events.hear(value)
            elif topic == "ready":
                self.ready += 1
            elif topic == "gather":
                self._gather(index, value)
            elif topic == "returned":
                self.results[index] = value
                self.failure = self.failure if index else None
            elif topic == "failed":
                self.fail(value, is_cause=not isinstance(value, PeerLostError))
        for future in self._futures:
            if future.cancelled():
                raise ConnectionError("The scheduler dropped the task.")
            if future.status == "error":  # As on a worker that lacks pretextlab.
                self.fail(future.exception(), is_cause=True)

    def is_silent(self, address: str) -> bool:
        return time.monotonic() - self._heard.get(address, math.inf) > node_seconds()

    def fail(self, error: Exception, *, is_cause: bool) -> None:
        """Keep the first cause, or else the first error."""
        ends_at = time.monotonic() + SECONDS_FOR_THE_CAUSE if not is_cause else -math.inf
        if ends_at < self._ends_at and 0 not in self.results:
            self.failure, self._ends_at = error, ends_at

    def has_ended(self) -> bool:
        return 0 in self.results or time.monotonic() > self._ends_at

    def _gather(self, index: int, value: object) -> None:
        self._gathered[index] = value
        if len(self._gathered) == len(self._addresses):
            answer = pickle.dumps([self._gathered.pop(one) for one in range(len(self._addresses))])
            for queue in self._answers:
                queue.put(answer)


@dataclass
class _DaskNode:
    index: int
    count: int
    host: str
    driver: Queue
    answers: Queue

    def send(self, topic: Topic, value: object = None) -> None:
        self.driver.put(cloudpickle.dumps((self.index, topic, value)))

    def gather(self, value: Value) -> list[Value]:
        self.send("gather", value)
        while not (answers := self.answers.get(batch=True)):
            check_stops()
            time.sleep(POLL_SECONDS)
        values: list[Value] = pickle.loads(answers[0])
        return values

    def ready(self) -> None:
        self.send("ready")

    def show_life(self, until: Event) -> None:
        with suppress(Exception):  # The scheduler is gone, which the task itself finds out.
            while not until.wait(EVENT_SECONDS):
                self.send("alive")


def _run_node(
    work: PerProcess[Callable[[Node], Result]], key: str, index: int, count: int, host: str
) -> None:
    """Its outcome goes as a message too, since a task's result is lost with its worker."""
    with (
        as_dask_task(f"{key}-{index}"),
        closing(Queue(f"{key}-driver", client=get_client())) as driver,
        closing(Queue(f"{key}-{index}", client=get_client())) as answers,
    ):
        address = str(socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0][4][0])
        node, ended = _DaskNode(index, count, address, driver, answers), Event()
        node.send("started")
        Thread(target=node.show_life, args=[ended], daemon=True).start()
        try:
            with progress.listening(forwarding(partial(node.send, "event"))):
                node.send("returned", work()(node))
        except Exception as error:
            node.send("failed", with_remote_traceback(error))
        finally:
            ended.set()
