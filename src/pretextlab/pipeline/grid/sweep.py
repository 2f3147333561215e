"""Every point of a grid at once, and one comparison of them. What points share runs once."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any, TypeAlias

from pretextlab import progress
from pretextlab.errors import InputError, message_of
from pretextlab.execution.stopping import StoppedError
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.tracking import finish_record, log_comparison, log_methods
from pretextlab.pipeline.grid.comparison import compare
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.sweep import Point, Sweep
from pretextlab.store.runs import new_run
from pretextlab.tracking.recorder import Recorder

PointResult: TypeAlias = dict[str, Any] | str  # a point's summary, or why it failed


def run_sweep(
    run: Executor, sweep: Sweep, points: list[Point], recorder: Recorder, repeat: list[str]
) -> dict[str, Any]:
    """The sweep's summary. Its warnings are the points that failed."""
    head = new_run(sweep.name) | {"repeat": repeat}
    recorder.tell("start", sweep.name, head["id"], sweep.model_dump(mode="json"), {})

    def record(position: int, result: PointResult) -> None:
        point = points[position]
        if isinstance(result, str):
            recorder.tell("log_child", point.name, point.settings, [], {}, result)
        elif isinstance(point.spec, Experiment):
            about = {"name": point.name, "settings": point.settings}
            log_methods(recorder, point.spec, result, about)

    results = run_points(run, [point.spec for point in points], record)
    summary = compare(head, sweep, list(zip(points, results, strict=True)))
    log_comparison(recorder, summary)
    return finish_record(recorder, summary, "FAILED" if summary["warnings"] else "FINISHED")


def run_points(
    run: Executor,
    specs: Sequence[Experiment | InputError],
    record: Callable[[int, PointResult], None],
) -> list[PointResult]:
    """One that fails leaves the others running. `record` gets each as it ends, one at a time."""
    finished: list[int] = []
    recording = Lock()

    def one_point(position: int) -> PointResult:
        result = _result_of(run, specs[position])
        with recording:
            record(position, result)
            finished.append(position)
            progress.advance("Points", len(finished), len(specs))
        return result

    return run.each(one_point, range(len(specs)))


def _result_of(run: Executor, spec: Experiment | InputError) -> PointResult:
    if isinstance(spec, InputError):
        return str(spec)
    try:
        return run_methods(run, spec, read_source(run, spec.source, spec.seed)).summary
    except StoppedError:
        raise
    except Exception as error:
        return message_of(error)
