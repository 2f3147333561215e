"""Methods by data sets by seeds. A set that fails leaves the others running."""

from threading import Lock
from typing import Any

from pretextlab import progress
from pretextlab.errors import InputError, message_of
from pretextlab.evaluation.set_results import results_of
from pretextlab.execution.stopping import StoppedError
from pretextlab.pipeline.experiment.methods import Findings, run_methods
from pretextlab.pipeline.experiment.summary import contest_of
from pretextlab.pipeline.experiment.tracking import finish_record, log_methods
from pretextlab.pipeline.grid.benchmark_summary import FinishedSet, write_benchmark
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.labels import select_labels
from pretextlab.sources.dataset import LABEL
from pretextlab.spec.benchmark import Benchmark
from pretextlab.spec.experiment import Experiment
from pretextlab.store.runs import new_run
from pretextlab.tracking.recorder import Recorder


def run_benchmark(
    run: Executor, benchmark: Benchmark, recorder: Recorder, repeat: list[str]
) -> dict[str, Any]:
    """The benchmark's summary."""
    head = new_run(benchmark.name) | {"repeat": repeat}
    recorder.tell("start", benchmark.name, head["id"], benchmark.model_dump(mode="json"), {})
    ended: dict[str, FinishedSet | str] = {}
    recording = Lock()

    def one_set(name: str) -> None:
        result: FinishedSet | str
        try:
            result = run_set(run, benchmark, name)
        except StoppedError:
            raise
        except Exception as error:
            result = message_of(error)
        with recording:
            ended[name] = result
            _log_set(recorder, name, result)
            progress.advance("Sets", len(ended), len(benchmark.sets))

    run.each(one_set, benchmark.sets)
    summary = run.here(write_benchmark, head, benchmark, {n: ended[n] for n in benchmark.sets})
    return finish_record(recorder, summary, "FAILED" if summary["failures"] else "FINISHED")


def run_set(run: Executor, benchmark: Benchmark, name: str) -> FinishedSet:
    """The first seed's data decides the methods and the metric of all seeds."""
    first = benchmark.seeds[0]
    source, evaluation = benchmark.source(name), benchmark.evaluation_of(name)
    data = read_source(run, source, first)
    if not data.has_labels:
        raise InputError("It has no labels to score methods on. Name them with source.label.")
    labels = run(select_labels, data, LABEL, evaluation, first)
    kind, classes = run.workspace.dataset(data).info.modality, labels.classes is not None

    def one_seed(seed: int) -> tuple[Experiment, Findings]:
        spec = benchmark.experiment(
            name, kind, seed, classes=classes, rows=data.train, metric=labels.metric
        )
        return spec, run_methods(run, spec, read_source(run, source, seed))

    runs = run.each(one_seed, benchmark.seeds)
    contests = [contest_of(run.workspace, spec, found.outcomes) for spec, found in runs]
    results = results_of(name, kind, contests)
    return FinishedSet(kind, [(spec, found.summary) for spec, found in runs], results)


def _log_set(recorder: Recorder, name: str, result: FinishedSet | str) -> None:
    if isinstance(result, str):
        recorder.tell("log_child", name, {"set": name}, [], {}, result)
        return
    for spec, summary in result.runs:
        title = name + f" seed={spec.seed}" * (len(result.runs) > 1)
        about = {"name": title, "settings": {"set": name, "kind": result.kind}}
        log_methods(recorder, spec, summary, about)
