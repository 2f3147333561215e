"""What every flow does around its pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from pydantic import JsonValue

from pretextlab.endpoints.addresses import dask_address
from pretextlab.errors import GridFailedError
from pretextlab.pipeline.provenance import as_deployment
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.reporting.summary import Summary
from pretextlab.reporting.tables import markdown_text
from pretextlab.tasks.policy import as_task, shown_in_prefect
from pretextlab.tracking.links import mlflow_link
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
    """Yield the executor whose steps are Prefect tasks, and the recorder for MLflow.

    Steps run on the workers of a cluster that the user named, and otherwise in this process.
    A flow of `many` experiments also sends its steps to the cluster of `pretextlab up`.
    """
    name_current_run(name)
    cluster = cluster or (dask_address() if many else os.environ.get("DASK_SCHEDULER_ADDRESS"))
    context = FlowRunContext.get()
    is_deployed = context and context.flow_run and context.flow_run.deployment_id
    with (
        as_deployment() if is_deployed else nullcontext(),
        recording() as recorder,
        shown_in_prefect(),
        open_workspace(cluster, dask=not many) as workspace,
    ):
        yield Executor(workspace, as_task), recorder


def finish_flow(summary: Summary, grid: str = "") -> dict[str, JsonValue]:
    """Put the result on the flow run's page, and return the content of its summary.json.

    Args:
        grid: What the summary's `failures` are counted among, such as "8 points".

    Raises:
        GridFailedError: It has failures.
    """
    files = f"Files: {markdown_text(summary.folder)}"
    parts = [summary.overview().markdown(), _place_in_mlflow(summary), files]
    create_markdown_artifact("\n\n".join(parts), key="result")
    if failures := summary.failures:
        error = GridFailedError("\n  ".join([f"{len(failures)} of {grid} failed.", *failures]))
        error.folder = Path(summary.folder)
        raise error
    return summary.as_json()


def _place_in_mlflow(summary: Summary) -> str:
    if not (summary.mlflow_run_id and summary.mlflow_view):
        return "MLflow did not answer. It gets the record of this run when it is back."
    if link := mlflow_link(summary.mlflow_view):
        return f"[Open the run in MLflow]({link})"
    return f"MLflow run `{summary.mlflow_run_id}`: `pretextlab runs` prints its link."
