"""The `sweep` flow: every point of a grid at once on Dask, and one comparison of them."""

from typing import Any

from prefect import flow

from pretextlab import progress
from pretextlab.errors import InputError, PointsFailedError, RunError
from pretextlab.flows.abandoned import claim_current_run, close_abandoned_runs
from pretextlab.flows.calls import InPrefect, OnDask
from pretextlab.flows.chain import chain
from pretextlab.reporting.recorder import Recorder, recording
from pretextlab.runs import new_run
from pretextlab.spec.sweep import Point, load_sweep
from pretextlab.steps.site import Site, open_site
from pretextlab.steps.tracking import finish_record, log_comparison, log_methods
from pretextlab.tasks import steps
from pretextlab.tasks.policy import shown_in_prefect, timeout_seconds
from pretextlab.tasks.results import show_result

Result = dict[str, Any] | str  # a point's summary, or why it failed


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
        data: The data's path, in place of the spec's source.path.
        overrides: Settings of the form KEY=VALUE, for every point.
        cluster: The address of a Dask scheduler, or slurm.
    """
    claim_current_run()
    close_abandoned_runs()
    settings, points = load_sweep(file, data, overrides)
    head: dict[str, Any] = new_run(settings.name) | {
        "repeat": _command(file, data, overrides or [])
    }
    with recording() as recorder, open_site(cluster) as site:
        recorder.tell("start", settings.name, head["id"], settings.model_dump(mode="json"), {})
        results = _run_points(site, recorder, points, head["id"])
        summary = steps.compare(head, settings, list(zip(points, results, strict=True)))
        log_comparison(recorder, summary)
        failures = summary["warnings"]
        summary = finish_record(recorder, summary, "FAILED" if failures else "FINISHED")
    show_result(summary)
    if failures:
        counted = f"{len(failures)} of {len(points)} points failed."
        error = PointsFailedError("\n  ".join([counted, *failures]))
        error.summary = summary
        raise error
    return summary


def _run_points(site: Site, recorder: Recorder, points: list[Point], run_id: str) -> list[Result]:
    from distributed import as_completed

    client = site.client and site.client()
    here, on_dask = InPrefect(site, recorder), OnDask(site, client, run_id)
    results: dict[int, Result] = {}

    def record(index: int, result: Result) -> None:
        point, results[index] = points[index], result
        if isinstance(result, str):
            recorder.tell("log_child", point.name, point.settings, [], {}, result)
        elif not isinstance(point.spec, InputError):
            log_methods(
                recorder, point.spec, result, {"name": point.name, "settings": point.settings}
            )
        progress.advance("Points", len(results), len(points))

    waiting: dict[Any, list[int]] = {}
    for index, point in enumerate(points):
        try:
            if isinstance(point.spec, InputError):
                raise point.spec
            # The files are on this machine, so they are read here.
            dataset = here(steps.ingest, "", point.spec.source, point.spec.seed)
            waiting.setdefault(chain(on_dask, point.spec, dataset)[1], []).append(index)
        except Exception as error:
            record(index, _reason(error))
    with shown_in_prefect():
        for future in as_completed(waiting, loop=on_dask.client.loop):
            try:
                result = future.result()
            except Exception as error:
                result = _reason(error)
            for index in waiting[future]:
                record(index, result)
    return [results[index] for index in range(len(points))]


def _command(file: str, data: str | None, overrides: list[str]) -> list[str]:
    settings = [word for setting in overrides for word in ("--set", setting)]
    return ["sweep", file, *(["--data", data] if data else []), *settings]


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | RunError) else repr(error)
