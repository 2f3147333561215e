"""The `experiment` flow: from a spec to curves, a report and a record in MLflow."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger

from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.calls import InPrefect
from pretextlab.flows.chain import chain
from pretextlab.reporting.recorder import recording
from pretextlab.runs import fingerprint, new_run, run_with_fingerprint
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.loading import load_spec
from pretextlab.steps.site import open_site
from pretextlab.steps.study import summarise_study
from pretextlab.steps.tracking import finish_record, log_methods, shared_settings
from pretextlab.tasks import steps
from pretextlab.tasks.policy import timeout_seconds
from pretextlab.tasks.results import show_result


@flow(name="experiment", persist_result=False, timeout_seconds=timeout_seconds())
def experiment(
    spec: str,
    data: str | None = None,
    seed: int | None = None,
    overrides: list[str] | None = None,
    cluster: str | None = None,
    only_if_changed: bool = False,
) -> dict[str, Any]:
    """Learn psi from a pretext, and measure how many labels it saves.

    Args:
        spec: A built-in name (sst, digits, yearbook, simulation, topics) or a YAML file's path.
        data: The data's path, in place of the spec's source.path.
        seed: The seed, in place of the spec's.
        overrides: Settings of the form KEY=VALUE, such as pairing.pairs=100000.
        cluster: The address of a Dask scheduler, or slurm.
        only_if_changed: Do nothing if this spec has already run on this data.
    """
    claim_current_run()
    close_abandoned_runs()
    settings = load_spec(spec, data=data, seed=seed, overrides=overrides or ())
    head = new_run(settings.name)
    with recording() as recorder, open_site(cluster) as site:
        call = InPrefect(site, recorder)
        dataset, about = None, {}
        if isinstance(settings, Experiment):
            dataset = call(steps.ingest, "", settings.source, settings.seed)
            about = {"title": site.dataset(dataset).info.title, "digest": dataset.digest}

        head["fingerprint"] = fingerprint(settings.model_dump(mode="json"), about)
        if only_if_changed and (earlier := run_with_fingerprint(head["fingerprint"])):
            get_run_logger().info("Neither spec nor data has changed since %s.", earlier["id"])
            show_result(earlier)
            return earlier

        recorder.tell("start", settings.name, head["id"], shared_settings(settings), about)
        if isinstance(settings, Experiment):
            outcomes, found = chain(call, settings, dataset)
            figures = call(steps.draw_figures, "", found)
        else:
            figures = call(steps.simulate, "", settings)
            outcomes, found = {}, summarise_study(settings, figures)

        log_methods(recorder, settings, found)
        folder = Path(head["folder"])
        summary = steps.publish(site, settings, folder, head | found, figures, dataset, outcomes)
        summary = finish_record(recorder, summary, "FINISHED")
    show_result(summary)
    return summary
