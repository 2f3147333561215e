"""What every flow does around its pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.context import FlowRunContext

from pretextlab.endpoints.addresses import dask_address
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.tasks.policy import as_task, shown_in_prefect
from pretextlab.tracking.recorder import Recorder, recording


def name_current_run(name: str) -> None:
    """Name and tag the current flow run after its spec, so that Prefect's pages can find it."""
    context = FlowRunContext.get()
    if context and (run := context.flow_run):
        context.client.update_flow_run(
            run.id, name=f"{name}-{run.id.hex[-6:]}", tags=sorted({*run.tags, name})
        )


@contextmanager
def running(
    name: str, cluster: str | None, *, many: bool = False
) -> Iterator[tuple[Executor, Recorder]]:
    """Steps run on the workers of a cluster that the user named, and otherwise in this process.

    A flow of `many` experiments also sends its steps to the cluster of `pretextlab up`.
    """
    name_current_run(name)
    cluster = cluster or (dask_address() if many else os.environ.get("DASK_SCHEDULER_ADDRESS"))
    with (
        recording() as recorder,
        shown_in_prefect(),
        open_workspace(cluster, dask=not many) as workspace,
    ):
        yield Executor(workspace, as_task), recorder
