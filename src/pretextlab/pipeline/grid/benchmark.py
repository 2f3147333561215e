"""A benchmark from start to end: every method on every data set with every seed, in one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.evaluation.answer import answer_over_sets
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.set_results import results_of
from pretextlab.evaluation.standings import SetGain, SetScore, standings
from pretextlab.execution.imports import importing
from pretextlab.pipeline.experiment.fits import with_fits
from pretextlab.pipeline.experiment.methods import Findings, run_methods
from pretextlab.pipeline.experiment.summary import comparison_of
from pretextlab.pipeline.experiment.tracking import (
    following_trainings,
    log_methods,
    save_curves_view,
)
from pretextlab.pipeline.grid.runner import GridJob, JobFailure, run_grid
from pretextlab.pipeline.steps.curve_labels import labels_for_curves
from pretextlab.pipeline.steps.data import info_of, read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.first_rows import keep_first_rows
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.benchmark import BenchmarkSummary, SetData, SetPoint, write_tables
from pretextlab.reporting.benchmark_tables import block_sentences
from pretextlab.reporting.summary import DataTitle
from pretextlab.reporting.tables import write_csv
from pretextlab.sources.dataset import LABEL
from pretextlab.spec.benchmark import Benchmark
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.loading import spec_yaml
from pretextlab.tracking.recorder import Recorder

SETTINGS_FILE = "benchmark.yaml"


@dataclass(frozen=True)
class FinishedSet:
    name: str
    kind: str
    runs: list[tuple[Experiment, Findings]]
    """Each seed's spec and results."""
    results: list[SetScore]
    """Over the seeds."""


def run_benchmark(
    run: Executor, benchmark: Benchmark, recorder: Recorder | None
) -> BenchmarkSummary:
    """Run the sets and write the benchmark's folder. Sets that fail are in its `failures`."""
    writer = RunWriter(run, benchmark.name, recorder, benchmark.model_dump(mode="json"))
    jobs = [
        GridJob(name, {"set": name}, partial(run_set, run, benchmark, name, recorder))
        for name in benchmark.sets
    ]
    ended = run_grid(run, "Sets", jobs, recorder, _log_set)
    done = [one for one in ended if isinstance(one, FinishedSet)]
    results = [result for one in done for result in one.results]
    sets, seeds = list(map(_set_data, done)), len(benchmark.seeds)
    counted = f"{len(done)} of {len(ended)} sets finished"
    sentences = [answer_over_sets(_gains(results))] if results else []
    if len(done) < len(ended):
        sentences.append(f"{counted}.")
    summary = BenchmarkSummary(
        **writer.identity,
        repeat=["benchmark", writer.path_of(SETTINGS_FILE)],
        answer=sentences[0],
        conclusion=" ".join(sentences + block_sentences(results)),
        note=None,
        failures=[str(one) for one in ended if isinstance(one, JobFailure)],
        figures=["gains.png"] if results else [],
        data=DataTitle(title=f"{counted}, with {seeds} {'seeds' if seeds > 1 else 'seed'}"),
        notes=[],
        warnings=[f"{one.name}: {text}" for one in sets for text in one.warnings],
        sets=sets,
        results=results,
        standings=standings(results),
        curves=[
            SetPoint(**vars(point), set=one.name, seed=spec.seed)
            for one in done
            for spec, found in one.runs
            for point in found.summary.curves
        ],
    )
    if recorder:
        save_curves_view(recorder, summary.curves, ["set", "kind", "seed"])
    resolved = spec_yaml(benchmark.resolved({one.name: one.runs[0][0] for one in done}))
    return writer.finish(summary, SETTINGS_FILE, resolved, partial(_write_files, summary))


def run_set(
    run: Executor, benchmark: Benchmark, name: str, recorder: Recorder | None = None
) -> FinishedSet:
    """Run one set with every seed. The first seed's data decides the methods and the metric."""
    first = benchmark.seeds[0]
    source, evaluation = benchmark.source(name), benchmark.evaluation_of(name)
    job, most_rows = benchmark.sets[name].job, benchmark.sets[name].first_rows

    def read(seed: int) -> Data:
        data = read_source(run, source, seed)
        if most_rows and most_rows < data.train:
            return run(keep_first_rows, data, most_rows)
        return data

    data = read(first)
    if not data.has_labels:
        raise InputError("It has no labels to score methods on. Name them with source.label.")
    labels = run(labels_for_curves, data, LABEL, evaluation, first)
    info, task = info_of(run.workspace, data), run.workspace.labels(labels).task
    kind, kinds = info.modality, list(info.inputs.values())

    def one_seed(seed: int) -> tuple[Experiment, Findings]:
        spec = benchmark.experiment(
            name, kind, seed, task=task, rows=data.train, metric=labels.metric, kinds=kinds
        )
        spec = with_fits(run, spec, data)
        with following_trainings(recorder, spec, _point(name, spec, len(benchmark.seeds))):
            return spec, run_methods(run, spec, read(seed))

    runs = run.each(one_seed, benchmark.seeds)
    by_seed = [
        comparison_of(run.workspace, spec.with_snapshots(), found.outcomes) for spec, found in runs
    ]
    return FinishedSet(name, kind, runs, results_of(name, job or kind, by_seed))


def _log_set(recorder: Recorder, job: GridJob[FinishedSet], found: FinishedSet) -> None:
    for spec, findings in found.runs:
        name = _point(job.name, spec, len(found.runs))
        log_methods(recorder, spec, findings, name, job.settings | {"kind": found.kind})


def _point(name: str, spec: Experiment, seeds: int) -> str:
    return f"{name} seed={spec.seed}" if seeds > 1 else name


def _set_data(finished: FinishedSet) -> SetData:
    by_seed = [found.summary for _, found in finished.runs]
    return SetData(
        **dict(by_seed[0].data),
        name=finished.name,
        kind=finished.kind,
        notes=by_seed[0].notes,
        warnings=list(dict.fromkeys(text for results in by_seed for text in results.warnings)),
    )


def _gains(results: Sequence[SetScore]) -> list[SetGain]:
    return [
        SetGain(
            one.set,
            one.budget,
            one.uses_labels,
            one.metric,
            METRICS[one.metric].direction * one.difference.value,
            one.verdict,
        )
        for one in results
        if one.role == "learned" and one.difference
    ]


def _write_files(summary: BenchmarkSummary, folder: Path) -> None:
    if not summary.results:
        return
    with importing:
        from pretextlab.reporting.benchmark_figure import gains_figure
        from pretextlab.reporting.panels import save

    rows = [{"set": point.set, "seed": point.seed} | vars(point) for point in summary.curves]
    write_csv(folder / "curves.csv", rows)
    write_tables(folder, summary.results)
    save(gains_figure(summary.results), folder / "gains.png")
