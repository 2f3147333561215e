"""The runs of a schedule that failed, crashed or never started, each as a message."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType, WorkerStatus
from prefect.utilities.urls import url_for

from pretextlab.flows.abandoned import TIME_TO_CLAIM
from pretextlab.services.schedules import WORK_POOL, cause_in, runs_query, subject_of
from pretextlab.urls import without_password

# After Prefect has marked a run Late. Enough for a worker to restart, or to start with `up`.
SECONDS_FOR_A_WORKER = 45.0
# On our own server, a run that is stuck on its way has been closed as crashed by then.
TIME_TO_START = TIME_TO_CLAIM + timedelta(minutes=2)

_ENDED_BADLY = {StateType.FAILED: "failed", StateType.CRASHED: "crashed"}
_NEWEST_RUNS = 20
_LONGEST_CAUSE = 1000
_NO_WORKER = (
    f"No worker of the pool {WORK_POOL} came for it. It stays queued, and starts when one does. "
    "Check that a worker is running, and that the pool is not paused."
)
_NOT_STARTED = "A worker took it, but its process never began. See that worker's log."


@dataclass(frozen=True)
class Failure:
    run: FlowRun
    time: datetime
    outcome: str
    """failed, crashed or did not start."""
    cause: str

    @property
    def key(self) -> str:
        """Differs between the failures of one run: it may start late and fail, or be retried."""
        return f"try-{self.run.run_count}" if self.run.state_type in _ENDED_BADLY else "start"

    def message(self, schedule: str) -> tuple[str, str]:
        """The title and the text."""
        cause = self.cause[:_LONGEST_CAUSE] + (" ..." if self.cause[_LONGEST_CAUSE:] else "")
        due = (self.run.expected_start_time or self.time).astimezone(UTC)
        page = without_password(url_for("flow-run", obj_id=self.run.id) or str(self.run.id))
        text = (
            f"The run of the schedule {schedule} that was due at {due:%Y-%m-%d %H:%M} UTC "
            f"{self.outcome}.\nOf: {subject_of(self.run.parameters)}\nCause: {cause}\n"
            f"The run in Prefect, with its log: {page}"
        )
        return f"pretextlab: schedule {schedule} {self.outcome}", text


class FailureFinder:
    """It remembers since when each late run has had no worker."""

    def __init__(self, client: SyncPrefectClient) -> None:
        self._client = client
        self._unattended: dict[str, dict[UUID, float]] = {}

    def failures(self, name: str, schedule_ids: Sequence[UUID]) -> list[Failure]:
        """The latest failures of the schedule `name`, oldest first."""
        runs = self._runs_in_doubt(schedule_ids)
        late = [run.id for run in runs if run.state_type is StateType.SCHEDULED]
        if late and self._a_worker_is_busy():
            late = []  # they wait for their turn
        now, before = time.monotonic(), self._unattended.get(name, {})
        since = self._unattended[name] = {run: before.get(run, now) for run in late}
        found = []
        for run in reversed(runs):
            assert run.state
            state = run.state
            if outcome := _ENDED_BADLY.get(state.type):
                found.append(Failure(run, state.timestamp, outcome, cause_in(state.message)))
            elif run.id in since and now - since[run.id] >= SECONDS_FOR_A_WORKER:
                found.append(Failure(run, state.timestamp, "did not start", _NO_WORKER))
            elif _is_stuck(run):
                found.append(Failure(run, state.timestamp, "did not start", _NOT_STARTED))
        return found

    def _runs_in_doubt(self, schedule_ids: Sequence[UUID]) -> list[FlowRun]:
        types = ["FAILED", "CRASHED", "PENDING"]
        query = runs_query([str(one) for one in schedule_ids], types, _NEWEST_RUNS)
        reply = self._client.request("POST", "/flow_runs/filter", json=query)
        return [FlowRun(**run) for run in reply.json()]

    def _a_worker_is_busy(self) -> bool:
        workers = self._client.read_workers_for_work_pool(WORK_POOL)
        if not any(worker.status is WorkerStatus.ONLINE for worker in workers):
            return False
        at_work = filters.FlowRunFilterStateType(any_=[StateType.PENDING, StateType.RUNNING])
        runs = self._client.read_flow_runs(
            work_pool_filter=filters.WorkPoolFilter(
                name=filters.WorkPoolFilterName(any_=[WORK_POOL])
            ),
            flow_run_filter=filters.FlowRunFilter(state=filters.FlowRunFilterState(type=at_work)),
        )
        return not all(map(_is_stuck, runs))


def _is_stuck(run: FlowRun) -> bool:
    state = run.state
    return bool(
        state and state.is_pending() and datetime.now(UTC) - state.timestamp > TIME_TO_START
    )
