"""One point of a sweep, scored on the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from pretextlab.errors import DivergedError, InputError
from pretextlab.evaluation.choice import precedence
from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.parts.overlay import Document
from pretextlab.pipeline.experiment.choosing import prepare_trying, try_methods
from pretextlab.pipeline.experiment.fits import with_fits
from pretextlab.pipeline.experiment.methods import Findings, run_methods
from pretextlab.pipeline.experiment.tracking import following_trainings, log_methods
from pretextlab.pipeline.grid.runner import GridJob, JobFailure, run_grid
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.validation import Validation
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.sweep import Point, Sweep
from pretextlab.tracking.recorder import Recorder


@dataclass(frozen=True)
class FinishedPoint:
    point: Point
    spec: Experiment
    data: Data
    """With the real test rows."""
    shown: Findings
    """On the validation rows, unless the sweep scores every point on the test rows."""
    validation: Validation | None = None
    scores: MethodComparison | None = None
    """On the validation rows. Like those, None for data without labels."""

    @property
    def setting(self) -> Document:
        """The point's settings, without the seed."""
        return {key: value for key, value in self.point.settings.items() if key != "seed"}


@dataclass(frozen=True)
class StoppedPoint:
    """A trial that diverged, or went no further than its short training."""

    why: str


Ran = FinishedPoint | StoppedPoint
Ended = Ran | JobFailure


@dataclass(frozen=True)
class PointRunner:
    """Runs the points of one sweep."""

    run: Executor
    sweep: Sweep
    known: Sequence[Point]
    """All points of a grid, or the examples of a search."""
    recorder: Recorder | None

    @cached_property
    def specs(self) -> list[Experiment]:
        return [point.spec for point in self.known if isinstance(point.spec, Experiment)]

    @property
    def tests_all(self) -> bool:
        return self.sweep.score_on_test == "all" or not self.sweep.varies_methods

    def run_all(self, label: str, points: Sequence[Point], *, logged: bool = True) -> list[Ended]:
        """Run the points side by side. Unless they are `logged`, only failures reach MLflow."""
        recorder = self.recorder if logged else None
        jobs = [
            GridJob(one.name, one.settings, partial(self._run, one, recorder)) for one in points
        ]

        def log(recorder: Recorder, job: GridJob[Ran], found: Ran) -> None:
            if logged:
                log_point(recorder, job.name, job.settings, found)

        return run_grid(self.run, label, jobs, self.recorder, log)

    def _run(self, point: Point, live: Recorder | None) -> Ran:
        try:
            return self._finish(point, live)
        except DivergedError as error:
            # To find the rates that are too high is what a search is for.
            if self.sweep.search:
                return StoppedPoint(str(error))
            raise

    def _finish(self, point: Point, live: Recorder | None) -> FinishedPoint:
        run, spec = self.run, point.spec
        if isinstance(spec, InputError):
            raise spec
        # With a split of its own, one seed would choose on the test rows of another.
        seed = self.specs[0].seed
        data = read_source(run, spec.source, seed)
        spec = with_fits(run, spec, data)
        following = following_trainings(live, spec, point.name)

        def on_test_rows() -> Findings:
            with following:
                return run_methods(run, spec, data)

        if not data.has_labels:
            if self.sweep.search:
                raise InputError(
                    f"{data.title} has no labels to score trials on. Name them with source.label."
                )
            return FinishedPoint(point, spec, data, on_test_rows())
        rivals = [method for one in self.specs for method in one.methods.values()]
        trying = prepare_trying(
            run, spec, data, rivals, seed, keep_inputs=not self.sweep.varies_methods
        )
        if self.tests_all:
            shown = on_test_rows()
            _, scores = try_methods(run, spec.with_only(spec.methods), trying)
        else:
            with following:
                shown, scores = try_methods(run, spec, trying)
        return FinishedPoint(point, spec, data, shown, trying.validation, scores)


def contenders(specs: Sequence[Experiment]) -> set[str]:
    """The methods that compete: those that the settings change, and learned ones first."""
    forms: dict[str, list[str]] = {}
    ranks: dict[str, tuple[int, bool]] = {}
    for spec in specs:
        for name, method in spec.methods.items():
            forms.setdefault(name, []).append(repr((method.features, method.head, method.model)))
            # A method that uses labels at one of its settings competes with all of them.
            rank = precedence(method.effective_role, method.uses_labels)
            ranks[name] = min(ranks.get(name, rank), rank)
    varied = [name for name, own in forms.items() if len(set(own)) > 1 or len(own) < len(specs)]
    first = min(ranks[name] for name in varied or forms)
    return {name for name in varied or forms if ranks[name] == first}


def log_point(recorder: Recorder, name: str, settings: Document, found: Ran) -> None:
    if isinstance(found, StoppedPoint):
        recorder.log_child(name, settings | {"stopped_early": True})
    else:
        log_methods(recorder, found.spec, found.shown, name, settings)
