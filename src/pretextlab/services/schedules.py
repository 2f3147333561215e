"""The schedules that are on, read without Prefect's client, whose import takes seconds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import httpx

from pretextlab.endpoints.credentials import Login

if TYPE_CHECKING:  # `status` does without the import of pydantic, too.
    from pydantic import JsonValue

WORK_POOL = "pretextlab"
_SECONDS_TO_ANSWER = 20


@dataclass(frozen=True)
class Schedule:
    """A schedule that is on."""

    name: str
    flow: str
    when: str
    """In words, such as "0 2 * * * UTC" or "every 60 s"."""
    parameters: dict[str, "JsonValue"]
    """What the flow is called with."""


def active_schedules(api_url: str, signed_in: Login | None = None) -> list[Schedule] | None:
    """The schedules that are on in our work pool, by name. None if the server does not answer.

    They include those made in Prefect's UI. Without `signed_in`, the environment's login is used.
    """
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


def _in_words(schedule: Mapping[str, str | float | None]) -> str:
    if "interval" in schedule:
        return f"every {schedule['interval']:g} s"
    return f"{schedule.get('cron') or schedule['rrule']} {schedule['timezone'] or 'UTC'}"


def subject_of(parameters: Mapping[str, "JsonValue"]) -> str:
    """The spec, file or data that a flow is given."""
    return str(parameters.get("spec") or parameters.get("file") or parameters.get("data"))
