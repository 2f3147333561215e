"""The schedules that are on, read without Prefect's client, whose import takes seconds."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import httpx

from pretextlab.endpoints.credentials import Login

if TYPE_CHECKING:  # `status` does without the import of pydantic, too.
    from pydantic import JsonValue

WORK_POOL = "pretextlab"
SECRET_PREFIX = "pretextlab-notify-"
MESSAGE_LABEL = "pretextlab.message."
"""Starts the labels of a failed run, one for each message about it."""
SENT = "sent"
"""The value of such a label once the message was taken."""
_SECONDS_TO_ANSWER = 20


@dataclass(frozen=True)
class LastResult:
    """Of the latest run that has ended, or that is late."""

    state: str
    """completed, failed, crashed, cancelled or late."""
    time: str
    """When it ended, or was found late, in ISO 8601."""
    cause: str | None
    """Of a failure or a crash."""
    flow_run_id: str
    undelivered: bool
    """Whether a URL of --notify has been tried, and has not taken its message."""


@dataclass(frozen=True)
class Schedule:
    """A schedule that is on."""

    name: str
    flow: str
    when: str
    """In words, such as "0 2 * * * UTC" or "every 60 s"."""
    parameters: dict[str, "JsonValue"]
    """What the flow is called with."""
    notifies: bool
    last_result: LastResult | None


def active_schedules(api_url: str, signed_in: Login | None = None) -> list[Schedule] | None:
    """The schedules that are on in our work pool, by name. None if the server does not answer.

    They include those made in Prefect's UI. Without `signed_in`, the environment's login is used.
    """
    variables = signed_in or os.environ
    key, login = variables.get("PREFECT_API_KEY"), variables.get("PREFECT_API_AUTH_STRING")
    try:
        with httpx.Client(
            base_url=api_url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            auth=httpx.BasicAuth(*login.partition(":")[::2]) if login else None,
            timeout=_SECONDS_TO_ANSWER,
        ) as server:
            return sorted(_schedules(server), key=lambda schedule: schedule.name)
    except httpx.HTTPError:
        return None


def _schedules(server: httpx.Client) -> list[Schedule]:
    reply = server.post("deployments/filter", json={"work_pools": {"name": {"any_": [WORK_POOL]}}})
    return [
        Schedule(
            name := one["slug"] or one["id"][:8],
            deployment["entrypoint"].rpartition(".")[2],
            _in_words(one["schedule"]),
            deployment["parameters"] | one["parameters"],
            _notifies(server, name),
            _last_result(server, one["id"]),
        )
        for deployment in reply.raise_for_status().json()
        for one in deployment["schedules"]
        if one["active"] and not deployment["paused"]
    ]


def _notifies(server: httpx.Client, name: str) -> bool:
    query = {"block_documents": {"name": {"any_": [secret_name(name)]}}}
    return bool(server.post("block_documents/count", json=query).raise_for_status().json())


def runs_query(
    schedule_ids: list[str], state_types: list[str], limit: int, **filters: object
) -> dict[str, object]:
    """Asks for the newest runs of these schedules that are late, or in a state of these types."""
    state = {"operator": "or_", "type": {"any_": state_types}, "name": {"any_": ["Late"]}}
    runs = {"created_by": {"id_": schedule_ids}, "state": state, **filters}
    # For a run without a start, Prefect takes its due time. It gives such a run no end time.
    return {"flow_runs": runs, "sort": "START_TIME_DESC", "limit": limit}


def _last_result(server: httpx.Client, schedule_id: str) -> LastResult | None:
    ended = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
    past = {"before_": datetime.now(UTC).isoformat()}  # a run may be cancelled ahead of its time
    query = runs_query([schedule_id], ended, 1, start_time=past)
    if not (found := server.post("flow_runs/filter", json=query).raise_for_status().json()):
        return None
    state, labels = found[0]["state"], found[0]["labels"] or {}
    word = "late" if state["type"] == "SCHEDULED" else state["type"].lower()
    return LastResult(
        word,
        datetime.fromisoformat(state["timestamp"]).isoformat(timespec="seconds"),
        cause_in(state["message"]) if word in ("failed", "crashed") else None,
        found[0]["id"],
        word != "completed"
        and any(key.startswith(MESSAGE_LABEL) and labels[key] != SENT for key in labels),
    )


def _in_words(schedule: Mapping[str, str | float | None]) -> str:
    if "interval" in schedule:
        return f"every {schedule['interval']:g} s"
    return f"{schedule.get('cron') or schedule['rrule']} {schedule['timezone'] or 'UTC'}"


def subject_of(parameters: Mapping[str, "JsonValue"]) -> str:
    """The spec, file or data that a flow is given."""
    return str(parameters.get("spec") or parameters.get("file") or parameters.get("data"))


def cause_in(state_message: str | None) -> str:
    """The message of a failed or crashed state, without Prefect's preamble."""
    message = state_message or "Prefect recorded no cause."
    return message.removeprefix("Flow run encountered an exception: ")


def secret_name(schedule: str) -> str:
    """The name of the block with a schedule's URLs. Prefect allows few characters in one."""
    return SECRET_PREFIX + hashlib.sha256(schedule.encode()).hexdigest()[:16]
