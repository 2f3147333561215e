"""Which notifier is on duty. A server may have several, and each failure is told by one.

It is kept in a variable of Prefect's, which the one on duty renews.
"""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.exceptions import ObjectAlreadyExists

from pretextlab.endpoints.process_tokens import is_gone, process_token
from pretextlab.formats import require_format

VARIABLE = "pretextlab-notifier"
FORMAT = 1
_RENEWED_AFTER = timedelta(seconds=45)
_LOST_AFTER = timedelta(minutes=2)
_SECONDS_TO_TAKE = 2


def take_duty(client: SyncPrefectClient) -> bool:
    """Take or keep the duty, unless another notifier has it. Returns whether this one has."""
    holder, age = _holder(client)
    if holder not in (None, process_token()):
        return False
    if holder is None or age > _RENEWED_AFTER:
        now = datetime.now(UTC).isoformat()
        value = {"format": FORMAT, "process": process_token(), "time": now}
        if client.read_variable_by_name(VARIABLE):
            client.update_variable(VariableUpdate(name=VARIABLE, value=value))
        else:
            with suppress(ObjectAlreadyExists):
                client.create_variable(VariableCreate(name=VARIABLE, value=value))
        return _holder(client)[0] == process_token()
    return True


def is_watched() -> bool:
    """Whether a notifier is on duty. One that has just started is given a moment."""
    deadline = time.monotonic() + _SECONDS_TO_TAKE
    with get_client(sync_client=True) as client:
        while not (holder := _holder(client)[0]) and time.monotonic() < deadline:
            time.sleep(0.25)
    return holder is not None


def _holder(client: SyncPrefectClient) -> tuple[str | None, timedelta]:
    """The process token of the one on duty, and the time since it last said so."""
    variable = client.read_variable_by_name(VARIABLE)
    if variable is None or not isinstance(value := variable.value, dict):
        return None, timedelta(0)
    require_format(value, FORMAT, f"Prefect's variable {VARIABLE}")
    age = datetime.now(UTC) - datetime.fromisoformat(value["time"])
    return None if age > _LOST_AFTER or is_gone(value["process"]) else value["process"], age
