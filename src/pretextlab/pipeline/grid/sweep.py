"""A sweep from start to end: every point of its grid at once, and one comparison of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.tracking import log_methods, save_curves_view
from pretextlab.pipeline.grid.comparison import FinishedPoint, compare_points
from pretextlab.pipeline.grid.runner import GridJob, JobFailure, run_grid
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.summary import DataTitle
from pretextlab.reporting.sweep import PointOutcome, SweepSummary
from pretextlab.reporting.tables import write_csv
from pretextlab.spec.loading import spec_yaml
from pretextlab.spec.sweep import Point, Sweep
from pretextlab.tracking.recorder import Recorder

OVER_SEEDS = "Means and standard errors are over the seeds."


def run_sweep(
    run: Executor,
    sweep: Sweep,
    points: Sequence[Point],
    recorder: Recorder | None,
    repeat: list[str],
) -> SweepSummary:
    """Run the points and write the sweep's folder. Points that fail are in its `failures`."""
    writer = RunWriter(run, sweep.name, recorder, sweep.model_dump(mode="json"))
    # YAML allows more than JSON does, such as dates.
    points = [replace(point, settings=to_jsonable_python(point.settings)) for point in points]
    jobs = [GridJob(one.name, one.settings, partial(_run_point, run, one)) for one in points]
    ended = run_grid(run, "Points", jobs, recorder, _log_point)
    done = [one for one in ended if isinstance(one, FinishedPoint)]
    comparison, counted = compare_points(done), f"{len(done)} of {len(points)} points finished."
    warnings = dict.fromkeys(text for one in done for text in one.results.warnings)
    summary = SweepSummary(
        **writer.identity,
        repeat=repeat,
        answer=comparison.answer or counted,
        conclusion=" ".join(filter(None, [comparison.answer, counted, *comparison.details])),
        note=done[0].results.note if done else None,
        failures=[str(one) for one in ended if isinstance(one, JobFailure)],
        figures=["curves.png"] if comparison.curves else [],
        data=DataTitle(title=comparison.title or sweep.name),
        notes=[OVER_SEEDS] if any(point.seeds > 1 for point in comparison.curves) else [],
        warnings=list(warnings),
        curves=comparison.curves,
        compared=comparison.compared,
        diagnostics=[],
        points=[_outcome(point, result) for point, result in zip(points, ended, strict=True)],
    )
    if recorder:
        _log_comparison(recorder, summary)
    return writer.finish(summary, "sweep.yaml", spec_yaml(sweep), partial(_write_files, summary))


def _run_point(run: Executor, point: Point) -> FinishedPoint:
    if isinstance(point.spec, InputError):
        raise point.spec
    data = read_source(run, point.spec.source, point.spec.seed)
    return FinishedPoint(point.settings, point.spec, run_methods(run, point.spec, data))


def _outcome(point: Point, result: FinishedPoint | JobFailure) -> PointOutcome:
    if isinstance(result, JobFailure):
        return PointOutcome(name=point.name, settings=point.settings, error=result.message)
    return PointOutcome(name=point.name, settings=point.settings, summary=result.results)


def _log_point(recorder: Recorder, job: GridJob[FinishedPoint], point: FinishedPoint) -> None:
    log_methods(recorder, point.spec, point.found, job.name, job.settings)


def _log_comparison(recorder: Recorder, summary: SweepSummary) -> None:
    """Log a child run for each row of the sweep's table. The sweep's link shows these."""
    for one in summary.compared:
        curves = [point for point in summary.curves if point.features == one.features]
        settings: dict[str, JsonValue] = {
            **one.settings,
            "role": curves[0].role,
            "uses_labels": curves[0].uses_labels,
            "seeds": curves[0].seeds,
            "method": one.method,
        }
        recorder.log_compared(one.features, settings, curves)
    varied = ["seeds" if key == "seed" else key for key in summary.points[0].settings]
    save_curves_view(recorder, summary.curves, varied, is_sweep=True)


def _write_files(summary: SweepSummary, folder: Path) -> None:
    write_csv(folder / "curves.csv", list(map(vars, summary.curves)))
    rows = [
        point.settings | vars(row)
        for point in summary.points
        if point.summary
        for row in point.summary.curves
    ]
    write_csv(folder / "points.csv", rows)
    if summary.curves:
        with importing:
            from pretextlab.reporting.figures import sweep_figure
            from pretextlab.reporting.panels import save

        save(sweep_figure(summary), folder / "curves.png")
