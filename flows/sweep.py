"""The `sweep` flow: every point of a grid at once on Dask, and one comparison of them."""

from typing import Any

from prefect import flow

from pretextlab.errors import PointsFailedError
from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import running
from pretextlab.pipeline.grid.sweep import run_sweep
from pretextlab.spec.sweep import load_sweep
from pretextlab.tasks.policy import timeout_seconds
from pretextlab.tasks.results import show_result


@flow(name="sweep", persist_result=False, timeout_seconds=timeout_seconds())
def sweep(
    file: str,
    data: str | None = None,
    overrides: list[str] | None = None,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Run a spec at every point of a grid, and compare the points.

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
        summary = run_sweep(run, settings, points, recorder, _command(file, data, overrides or []))
    show_result(summary)
    if failures := summary["warnings"]:
        counted = f"{len(failures)} of {len(points)} points failed."
        error = PointsFailedError("\n  ".join([counted, *failures]))
        error.summary = summary
        raise error
    return summary


def _command(file: str, data: str | None, overrides: list[str]) -> list[str]:
    settings = [word for setting in overrides for word in ("--set", setting)]
    return ["sweep", file, *(["--data", data] if data else []), *settings]
