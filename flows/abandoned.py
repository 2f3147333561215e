"""Closing flow runs whose process died before it could, as after kill -9 or a power cut."""

import logging
import os
from datetime import UTC, datetime, timedelta

import psutil
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.context import FlowRunContext
from prefect.states import Crashed

from pretextlab.endpoints.process_tokens import is_gone, is_local, process_token
from pretextlab.endpoints.started_services import StartedServices

log = logging.getLogger(__name__)

LABEL = "pretextlab.process"
FLOW_NAMES = ["experiment", "sweep", "benchmark", "advise", "fit"]
# A flow claims its run at once. One still unclaimed after this long died on the way there.
TIME_TO_CLAIM = timedelta(minutes=10)
TIME_TO_CLAIM_WITHOUT_PID = timedelta(minutes=1)  # if no process here has the pid it was given
LONGEST_SILENCE = timedelta(minutes=30)  # ten of Prefect's heartbeats

_OPEN = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_MESSAGE = (
    "The process of this run is gone: it was killed, perhaps for want of memory, or its machine "
    "stopped. Start it again: finished steps are kept."
)
_PAGE = 200


def claim_current_run() -> None:
    """Label the current flow run with this process, so that its death can be noticed."""
    context = FlowRunContext.get()
    if context and context.flow_run:
        context.client.update_flow_run_labels(context.flow_run.id, {LABEL: process_token()})


def close_abandoned_runs() -> int:
    """Mark as Crashed our open runs, with their tasks, whose process is gone. Returns how many."""
    with get_client(sync_client=True) as client:
        abandoned = [run for run in _open_runs(client) if _is_abandoned(client, run)]
        for run in abandoned:
            _close(client, run)
    return len(abandoned)


def _open_runs(client: SyncPrefectClient) -> list[FlowRun]:
    ours = filters.FlowFilter(name=filters.FlowFilterName(any_=FLOW_NAMES))
    still_open = filters.FlowRunFilter(
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=_OPEN))
    )
    runs: list[FlowRun] = []
    while True:
        page = client.read_flow_runs(
            flow_filter=ours, flow_run_filter=still_open, limit=_PAGE, offset=len(runs)
        )
        runs += page
        if len(page) < _PAGE:
            return runs


def _is_abandoned(client: SyncPrefectClient, run: FlowRun) -> bool:
    if token := str(run.labels.get(LABEL, "")):
        return is_gone(token) if is_local(token) else _has_gone_silent(client, run)
    waited = datetime.now(UTC) - run.state.timestamp if run.state else timedelta(0)
    pid = run.infrastructure_pid or ""
    has_no_pid = pid.isdecimal() and not psutil.pid_exists(int(pid))
    limit = TIME_TO_CLAIM_WITHOUT_PID if has_no_pid else TIME_TO_CLAIM
    return waited > limit and _server_is_ours()


def _has_gone_silent(client: SyncPrefectClient, run: FlowRun) -> bool:
    """Whether a run on another machine has stopped its heartbeats. False if it never sent one."""
    heartbeats = {
        "event": {"name": ["prefect.flow-run.heartbeat"]},
        "resource": {"id": [f"prefect.flow-run.{run.id}"]},
        "order": "DESC",
    }
    reply = client.request("POST", "/events/filter", json={"filter": heartbeats, "limit": 1})
    return any(
        datetime.now(UTC) - datetime.fromisoformat(event["occurred"]) > LONGEST_SILENCE
        for event in reply.json()["events"]
    )


def _server_is_ours() -> bool:
    """Whether we started the server. On another, a flow with one of our names may not be ours."""
    api_url, record = os.environ.get("PREFECT_API_URL"), StartedServices.live()
    if record and "prefect" in record.processes and api_url == record.prefect_api_url:
        return True
    return api_url is not None and api_url == os.environ.get("PRETEXTLAB_PRIVATE_API_URL")


def _close(client: SyncPrefectClient, run: FlowRun) -> None:
    state = client.read_flow_run(run.id).state
    if state and state.is_final():  # it finished, and then ended, after it was listed
        return
    open_tasks = client.read_task_runs(
        flow_run_filter=filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run.id])),
        task_run_filter=filters.TaskRunFilter(
            state=filters.TaskRunFilterState(type=filters.TaskRunFilterStateType(any_=_OPEN))
        ),
    )
    for task in open_tasks:
        client.set_task_run_state(task.id, Crashed(message=_MESSAGE), force=True)
    client.set_flow_run_state(run.id, Crashed(message=_MESSAGE), force=True)
    log.info("Marked the abandoned run %s as crashed", run.name)
