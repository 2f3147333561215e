"""The `experiment` flow: from a spec to curves, a report and a record in MLflow."""

from prefect import flow
from pydantic import JsonValue

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.running import finish_flow, running
from pretextlab.pipeline.experiment.run import run_spec
from pretextlab.spec.loading import load_spec
from pretextlab.tasks.policy import timeout_seconds


@flow(name="experiment", persist_result=False, timeout_seconds=timeout_seconds())
def experiment(
    spec: str,
    data: str | None = None,
    seed: int | None = None,
    overrides: list[str] | None = None,
    cluster: str | None = None,
    only_if_changed: bool = False,
) -> dict[str, JsonValue]:
    """Learn psi from a pretext, and measure how many labels it saves.

    Args:
        spec: A built-in name (sst, digits, yearbook, simulation, topics) or a YAML file's path.
        data: The data's path or URL, in place of the spec's source.path.
        seed: The seed, in place of the spec's.
        overrides: Settings of the form KEY=VALUE, such as pairing.pairs=100000.
        cluster: The address of a Dask scheduler, or slurm.
        only_if_changed: Do nothing if this spec has already run on this data.
    """
    claim_current_run()
    close_abandoned_runs()
    settings = load_spec(spec, data=data, seed=seed, overrides=overrides or ())
    with running(settings.name, cluster) as (run, recorder):
        summary = run_spec(run, settings, recorder, only_if_changed=only_if_changed)
    return finish_flow(summary)
