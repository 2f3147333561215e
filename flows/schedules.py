"""Named schedules. Each is one of Prefect's, with parameters of its own, on a deployment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.filters import WorkPoolFilter, WorkPoolFilterName
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from pydantic import JsonValue

from pretextlab.errors import InputError
from pretextlab.flows.subscriptions import subscribe, unsubscribe
from pretextlab.services.schedules import WORK_POOL, subject_of

NIGHTLY = "nightly"


@dataclass(frozen=True)
class Replaced:
    """What a new schedule took the place of."""

    subject: str | None
    """The spec, file or data that it ran. None if there was no such schedule, or it was off."""
    lost_urls: bool
    """Whether it told of its failures, and the new one does not."""


def put(
    name: str,
    flow: str,
    parameters: dict[str, JsonValue],
    cron: str,
    timezone: str,
    notify: Sequence[str] = (),
) -> Replaced:
    """Run `flow` with `parameters` at the times of `cron`, in place of any schedule `name`.

    Its failures are told to the Apprise URLs in `notify`.
    """
    _check_name(name)
    try:
        times = CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise InputError(
            f"{cron!r} in {timezone!r} is not a schedule. Give --cron five fields, such as "
            '"30 4 * * 1" for Mondays at 04:30, and --timezone a name such as Europe/Paris.'
        ) from None
    with get_client(sync_client=True) as client:
        deployment = _deployment_of(flow, _deployments(client))
        known = (deployment.parameter_openapi_schema or {}).get("properties", {})
        if unknown := [f"--{key}" for key in parameters if key not in known]:
            raise InputError(f"The flow {flow} does not take {', '.join(unknown)}. Leave it out.")
        earlier = _named(client, name)
        lost_urls = _set_urls(client, name, notify, [old.id for _, old in earlier])
        subject = None
        for owner, old in earlier:
            client.delete_deployment_schedule(owner.id, old.id)
            subject = subject_of(owner.parameters | old.parameters)
        new = DeploymentScheduleCreate(schedule=times, slug=name, parameters=parameters)
        client.create_deployment_schedules(deployment.id, [new])
    return Replaced(subject, lost_urls)


def remove(name: str) -> None:
    _check_name(name)
    with get_client(sync_client=True) as client:
        found = _named(client, name)
        for owner, schedule in found:
            client.delete_deployment_schedule(owner.id, schedule.id)
        if not (unsubscribe(client, name) or found):
            raise InputError(f"No schedule is called {name!r}. `pretextlab status` lists them.")


def set_nightly(spec: str | None, notify: Sequence[str] = ()) -> Replaced:
    """Turn the nightly schedule on for `spec`, or off for None."""
    with get_client(sync_client=True) as client:
        nightly = client.read_deployment_by_name(f"experiment/{NIGHTLY}")
        was_on = any(schedule.active for schedule in nightly.schedules)
        before = subject_of(nightly.parameters) if was_on else None
        lost_urls = _set_urls(client, NIGHTLY, notify)
        if spec:
            parameters = nightly.parameters | {"spec": spec}
            client.update_deployment(nightly.id, DeploymentUpdate(parameters=parameters))
            nightly = client.read_deployment(nightly.id)
        for schedule in nightly.schedules:
            client.update_deployment_schedule(nightly.id, schedule.id, active=spec is not None)
    return Replaced(before, lost_urls)


def all_schedules(
    client: SyncPrefectClient,
) -> Iterator[tuple[str, DeploymentResponse, DeploymentSchedule]]:
    """Those of our work pool, on or off, each with its name and its deployment."""
    for deployment in _deployments(client):
        for schedule in deployment.schedules:
            yield schedule.slug or str(schedule.id)[:8], deployment, schedule


def _set_urls(
    client: SyncPrefectClient, name: str, urls: Sequence[str], replaced: Sequence[UUID] = ()
) -> bool:
    """Returns whether it had some, and now has none."""
    if not urls:
        return unsubscribe(client, name)
    subscribe(client, name, urls, replaced)
    return False


def _check_name(name: str) -> None:
    if name == NIGHTLY:
        raise InputError(
            f"`pretextlab up --nightly` sets the schedule {name}. Choose another name."
        )
    if not re.fullmatch(r"[\w.-]{1,100}", name):
        raise InputError(f"{name!r} cannot name a schedule. Use letters, digits, _, . and -.")


def _deployments(client: SyncPrefectClient) -> list[DeploymentResponse]:
    pool = WorkPoolFilter(name=WorkPoolFilterName(any_=[WORK_POOL]))
    return client.read_deployments(work_pool_filter=pool)


def _deployment_of(flow: str, deployments: list[DeploymentResponse]) -> DeploymentResponse:
    """The deployment that takes new schedules of this flow: `custom`, if there is one."""
    entrypoint = f"pretextlab.flows.{flow}.{flow}"
    found = [one for one in deployments if one.entrypoint == entrypoint]
    if not found:
        raise InputError(
            f"The Prefect server has no deployment of the flow {flow}. "
            "Run `pretextlab down` and `pretextlab up` to register it."
        )
    return min(found, key=lambda one: (one.name != "custom", one.name))


def _named(
    client: SyncPrefectClient, name: str
) -> list[tuple[DeploymentResponse, DeploymentSchedule]]:
    return [(owner, one) for its_name, owner, one in all_schedules(client) if its_name == name]
