"""The `benchmark` flow: methods by data sets by seeds, and one table of them."""

from prefect import flow
from pydantic import JsonValue

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import finish_flow, running
from pretextlab.pipeline.grid.benchmark import run_benchmark
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.tasks.policy import timeout_seconds


@flow(name="benchmark", persist_result=False, timeout_seconds=timeout_seconds())
def benchmark(
    file: str,
    data: str | None = None,
    only: list[str] | None = None,
    overrides: list[str] | None = None,
    cluster: str | None = None,
) -> dict[str, JsonValue]:
    """Run every method on every data set with every seed, and compare the methods.

    Args:
        file: The path of a benchmark's YAML file, or the built-in example, suite or jobs.
        data: The folder that holds the sets.
        only: Patterns for the names or paths of the sets to run. By default all run.
        overrides: Settings of the form KEY=VALUE, for the benchmark's file.
        cluster: The address of a Dask scheduler, or slurm.
    """
    claim_current_run()
    close_abandoned_runs()
    settings = load_benchmark(file, data, only or (), overrides or ())
    with running(settings.name, cluster, many=True) as (run, recorder):
        summary = run_benchmark(run, settings, recorder)
    return finish_flow(summary, f"{len(settings.sets)} sets")
