"""The schedules that are on, read without Prefect's client, whose import takes seconds."""

import os
from dataclasses import dataclass
from typing import Any

import httpx

from pretextlab.endpoints.credentials import Login

WORK_POOL = "pretextlab"
_SECONDS_TO_ANSWER = 20


@dataclass(frozen=True)
class Schedule:
    name: str
    flow: str
    when: str
    parameters: dict[str, Any]


def active_schedules(api_url: str, signed_in: Login | None = None) -> list[Schedule] | None:
    """Those of the work pool's deployments, wherever they were made. None if there is no answer."""
    variables = signed_in or os.environ
    key, login = variables.get("PREFECT_API_KEY"), variables.get("PREFECT_API_AUTH_STRING")
    try:
        reply = httpx.post(
            f"{api_url.rstrip('/')}/deployments/filter",
            json={"work_pools": {"name": {"any_": [WORK_POOL]}}},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            auth=httpx.BasicAuth(*login.partition(":")[::2]) if login else None,
            timeout=_SECONDS_TO_ANSWER,
        ).raise_for_status()
    except httpx.HTTPError:
        return None
    found = [
        Schedule(
            one["slug"] or one["id"][:8],
            deployment["entrypoint"].rpartition(".")[2],
            _in_words(one["schedule"]),
            deployment["parameters"] | one["parameters"],
        )
        for deployment in reply.json()
        for one in deployment["schedules"]
        if one["active"] and not deployment["paused"]
    ]
    return sorted(found, key=lambda schedule: schedule.name)


def _in_words(schedule: dict[str, Any]) -> str:
    if "interval" in schedule:
        return f"every {schedule['interval']:g} s"
    return f"{schedule.get('cron') or schedule['rrule']} {schedule['timezone'] or 'UTC'}"


def subject_of(parameters: dict[str, Any]) -> str:
    """The spec, file or data that a flow is given."""
    return str(parameters.get("spec") or parameters.get("file") or parameters.get("data"))
