"""The `sweep` flow: the points of a grid or a search side by side on Dask, and one choice."""

from prefect import flow
from pydantic import JsonValue

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import finish_flow, running
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.spec.sweep import load_sweep
from pretextlab.tasks.policy import timeout_seconds


@flow(name="sweep", persist_result=False, timeout_seconds=timeout_seconds())
def sweep(
    file: str,
    data: str | None = None,
    overrides: list[str] | None = None,
    cluster: str | None = None,
) -> dict[str, JsonValue]:
    """Run a spec at every point of a grid or a search, and choose the best.

    Args:
        file: The path of a sweep's YAML file, or the built-in sst-pairs.
        data: The data's path or URL, in place of the spec's source.path.
        overrides: Settings of the form KEY=VALUE, for every point.
        cluster: The address of a Dask scheduler, or slurm.
    """
    claim_current_run()
    close_abandoned_runs()
    settings, points = load_sweep(file, data, overrides)
    with running(settings.name, cluster, many=True) as (run, recorder):
        summary = run_sweep(run, settings, points, recorder)
    return finish_flow(summary, f"{len(summary.points)} points")
