"""A sweep from start to end: its points on the validation rows, and its choice on the test rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from pretextlab.execution.imports import importing
from pretextlab.pipeline.experiment.tracking import save_curves_view
from pretextlab.pipeline.grid.choice import (
    Tested,
    answer_of,
    choose_and_test,
    compared,
    details_of,
)
from pretextlab.pipeline.grid.comparison import averaged, by_source, rows_of
from pretextlab.pipeline.grid.points import Ended, FinishedPoint, PointRunner, StoppedPoint
from pretextlab.pipeline.grid.runner import GridJob, JobFailure, run_grid
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.summary import DataTitle
from pretextlab.reporting.sweep import PointOutcome, SweepSummary
from pretextlab.reporting.tables import write_csv
from pretextlab.spec.loading import spec_yaml
from pretextlab.spec.sweep import Point, Sweep
from pretextlab.tracking.recorder import Recorder

SWEEP_FILE = "sweep.yaml"
OVER_SEEDS = "Means are over the seeds. Intervals include them, the scored rows and the draws."
ONE_SEED = "Intervals include the scored rows and the draws. Add `seeds` for the encoders' noise."


def run_sweep(
    run: Executor, sweep: Sweep, points: Sequence[Point], recorder: Recorder | None
) -> SweepSummary:
    """Run what `load_sweep` gave, and write the sweep's folder. What fails is in its `failures`."""
    writer = RunWriter(run, sweep.name, recorder, sweep.model_dump(mode="json"))
    runner = PointRunner(run, sweep, points, recorder)
    ended = _run_points(runner)
    done = [one for _, one in ended if isinstance(one, FinishedPoint)]
    # A search's trials compete, even where they read the data in different ways.
    sources = {done[0].data.title: done} if sweep.search and done else by_source(done)
    tables = {data: rows for data, own in sources.items() if (rows := rows_of(own))}
    # Where every point was tested, the choice's trainings are in MLflow already.
    test = partial(choose_and_test, run, recorder=None if runner.tests_all else recorder)
    jobs = [
        GridJob(f"the choice on {data}", {}, partial(test, rows, data))
        for data, rows in tables.items()
    ]
    on_test_rows = run_grid(run, "Testing the choice", jobs, recorder, _log_tested)
    tested = [one for one in on_test_rows if isinstance(one, Tested)]
    curves = [
        point
        for data, rows in tables.items()
        for row in rows
        for point in averaged(row.name, row.points, data)
    ]
    outcomes = [_outcome(point, result) for point, result in ended]
    counted = SweepSummary.counted(outcomes)
    said = [answer_of(tested)] if tested else []
    choices = [one.best.sentence() for one in tested if one.best.candidates > 1]
    results = [*(result for _, result in ended), *on_test_rows]
    listed = [row for data, own in tables.items() for row in compared(own, data)]
    has_settings = len({repr(row.settings) for row in listed}) > 1
    summary = SweepSummary(
        **writer.identity,
        repeat=["sweep", writer.path_of(SWEEP_FILE)],
        answer=(said or [f"{counted}."])[0],
        conclusion=" ".join([*said, f"{counted}.", *details_of(tested), *choices]),
        note=done[0].spec.note if done else None,
        failures=[str(one) for one in results if isinstance(one, JobFailure)],
        figures=["curves.png", "settings.png"][: bool(curves) + has_settings],
        data=DataTitle(title=next(iter(sources)) if len(sources) == 1 else sweep.name),
        notes=[OVER_SEEDS if any(one.seeds > 1 for one in curves) else ONE_SEED] if curves else [],
        warnings=list(dict.fromkeys(text for one in done for text in one.shown.summary.warnings)),
        scored_on="test" if runner.tests_all else "validation",
        curves=curves,
        compared=listed,
        best=tested[0].best if len(tested) == len(sources) == 1 else None,
        best_by_data={one.data: one.best for one in tested},
        test_curves=[point for one in tested for point in one.curves],
        diagnostics=[],
        points=outcomes,
    )
    if recorder:
        _log_comparison(recorder, summary)
    text = spec_yaml(sweep.standalone())
    return writer.finish(summary, SWEEP_FILE, text, partial(_write_files, summary))


def _run_points(runner: PointRunner) -> list[tuple[Point, Ended]]:
    if not runner.sweep.search:
        ended = runner.run_all("Points", runner.known)
        return list(zip(runner.known, ended, strict=True))
    with importing:
        from pretextlab.pipeline.grid.search import run_search

    return run_search(runner, runner.sweep.search)


def _outcome(point: Point, result: Ended) -> PointOutcome:
    outcome: dict[str, object] = {"name": point.name, "settings": point.settings}
    if point.trial:
        outcome["trial"] = point.trial
    if isinstance(result, JobFailure):
        outcome["error"] = result.message
    elif isinstance(result, StoppedPoint):
        outcome["stopped_early"] = result.why
    else:
        outcome["summary"] = result.shown.summary
    return PointOutcome.model_validate(outcome)


def _log_tested(recorder: Recorder, job: GridJob[Tested], tested: Tested) -> None:
    """Log the choice's test curve, and both its scores."""
    best, numbers = tested.best, dict[str, float | None]()
    for rows, score in (("validation", best.validation), ("test", best.test)):
        numbers |= {f"best/{rows}_{key}": it for key, it in vars(score).items()} if score else {}
    settings: dict[str, JsonValue] = {
        **best.settings,
        "method": best.method,
        "validation_labels": best.validation_labels,
    }
    curves = [point for point in tested.curves if point.features == best.features]
    recorder.log_child(job.name, settings, curves=curves, numbers=numbers)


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
    write_csv(folder / "test_curves.csv", list(map(vars, summary.test_curves)))
    rows = [
        point.settings | vars(row)
        for point in summary.points
        if point.summary
        for row in point.summary.curves
    ]
    write_csv(folder / "points.csv", rows)
    if summary.curves:
        with importing:
            from pretextlab.reporting.panels import save
            from pretextlab.reporting.sweep_figures import curves_figure, settings_figure

        for name, draw in zip(summary.figures, (curves_figure, settings_figure), strict=False):
            save(draw(summary), folder / name)
