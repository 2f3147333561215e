"""Registering the deployments of prefect.yaml, from a checkout or from an installed wheel.

`python -m pretextlab.flows.deployments` does so on the server in PREFECT_API_URL.
"""

import hashlib
import sys
from contextlib import suppress
from importlib import import_module, resources
from typing import Any

import yaml
from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import (
    DeploymentScheduleCreate,
    DeploymentUpdate,
    WorkPoolCreate,
    WorkPoolUpdate,
)
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound, ObjectUnsupported
from prefect.settings import get_current_settings
from prefect.utilities.callables import parameter_schema
from prefect.workers.process import ProcessWorker
from pydantic import BaseModel, ConfigDict, JsonValue

from pretextlab.errors import RunError
from pretextlab.services.schedules import WORK_POOL


class _Entry(BaseModel):
    """A key of prefect.yaml that is not listed here is an error, so none is silently lost."""

    model_config = ConfigDict(extra="forbid")


class CronEntry(_Entry):
    """One of a deployment's `schedules`."""

    slug: str
    cron: str
    timezone: str
    active: bool


class Deployment(_Entry):
    """One of the `deployments` in prefect.yaml."""

    name: str
    description: str
    entrypoint: str
    work_pool: dict[str, str]
    parameters: dict[str, JsonValue] = {}
    schedules: list[CronEntry] = []

    @property
    def flow(self) -> Flow[..., object]:
        module, _, name = self.entrypoint.rpartition(".")
        found: Flow[..., object] = getattr(import_module(module), name)
        return found

    @property
    def full_name(self) -> str:
        return f"{self.flow.name}/{self.name}"


def load_deployments() -> list[Deployment]:
    # In the repository this file is a link to deployments/prefect.yaml.
    text = resources.files("pretextlab.flows").joinpath("prefect.yaml").read_text()
    return [Deployment(**entry) for entry in yaml.safe_load(text)["deployments"]]


def register(deployments: list[Deployment], command: str | None = None) -> None:
    """Create or update the deployments. Schedules and parameters that the user set are kept.

    `command` is what the work pool's workers start for a run, if not Prefect's default.
    """
    with get_client(sync_client=True) as client:
        _create_work_pool(client, command)
        for deployment in deployments:
            _register(client, deployment)


def _create_work_pool(client: SyncPrefectClient, command: str | None) -> None:
    # Not `prefect work-pool create`, which makes the server call GitHub.
    template = ProcessWorker.get_default_base_job_template()
    try:
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(
                WorkPoolCreate(name=WORK_POOL, type="process", base_job_template=template)
            )
    except ObjectUnsupported:
        raise RunError(
            "This plan of Prefect Cloud allows no work pool with workers of your own, which the "
            "deployments need. Change the plan, or unset PREFECT_API_URL to use pretextlab's "
            "server. `pretextlab run` needs no pool"
        ) from None
    if command:
        template = client.read_work_pool(WORK_POOL).base_job_template
        template["variables"]["properties"]["command"]["default"] = command
        client.update_work_pool(WORK_POOL, WorkPoolUpdate(base_job_template=template))


def _register(client: SyncPrefectClient, deployment: Deployment) -> None:
    schema = parameter_schema(deployment.flow).model_dump_for_openapi()
    version = hashlib.sha256(repr((deployment, schema)).encode()).hexdigest()[:12]
    settings: dict[str, Any] = {
        "version": version,
        "description": deployment.description,
        "entrypoint": deployment.entrypoint,
        "work_pool_name": deployment.work_pool["name"],
        "parameter_openapi_schema": schema,
        "enforce_parameter_schema": True,
        "pull_steps": [],
    }
    try:
        existing = client.read_deployment_by_name(deployment.full_name)
    except ObjectNotFound:
        pass
    else:
        if existing.version != version:
            # In place: made anew, its schedules would get new ids, and lose their earlier runs.
            kept = {k: v for k, v in existing.parameters.items() if k in schema["properties"]}
            client.update_deployment(
                existing.id, DeploymentUpdate(**settings, parameters=deployment.parameters | kept)
            )
        return
    schedules = [
        DeploymentScheduleCreate(
            schedule=CronSchedule(cron=entry.cron, timezone=entry.timezone),
            active=entry.active,
            slug=entry.slug,
        )
        for entry in deployment.schedules
    ]
    client.create_deployment(
        client.create_flow_from_name(deployment.flow.name),
        deployment.name,
        parameters=deployment.parameters,
        schedules=schedules,
        **settings,
    )


if __name__ == "__main__":
    if not get_current_settings().api.url:  # Prefect would start a server without a password
        sys.exit("Error: set PREFECT_API_URL to your server. `pretextlab up` needs no such step.")
    try:
        register(load_deployments())
    except RunError as error:
        sys.exit(f"Error: {error}.")
