"""A search: rounds of trials, whose settings Optuna proposes from the scores of earlier rounds.

A round's results are told in the order of its trials, so the seed alone decides them, however
many workers there are. That is also how a search resumes: it proposes the same trials again, and
finds their steps in the store.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import median

import optuna
from optuna.trial import TrialState
from pydantic import JsonValue

from pretextlab.evaluation.choice import Candidate
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.experiment.choosing import choice_among
from pretextlab.pipeline.grid.points import (
    Ended,
    FinishedPoint,
    PointRunner,
    StoppedPoint,
    contenders,
    log_point,
)
from pretextlab.pipeline.grid.runner import JobFailure
from pretextlab.seeds import generator
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.search import Search, Span
from pretextlab.spec.short_training import shortened, trainings_of
from pretextlab.spec.sweep import Point

# After so many proposals in a row that were all tried before, the space counts as used up.
MOST_REPEATS = 200
PATIENCE = 3


@dataclass
class _Trial:
    proposal: optuna.Trial
    points: list[Point]
    """One for each seed."""
    ended: list[Ended] = field(default_factory=list)
    merit: float | None = None
    """Its validation score, signed so that more is better."""


def run_search(runner: PointRunner, search: Search) -> list[tuple[Point, Ended]]:
    """Run the trials, and return each of their points with how it ended."""
    return _Search(runner, search).run()


class _Search:
    def __init__(self, runner: PointRunner, search: Search) -> None:
        self.runner, self.search = runner, search
        self.contenders = contenders(runner.specs)
        self.trials: dict[str, _Trial] = {}  # by their settings
        self.short_merits: list[float] = []
        valid = next(one.settings for one in runner.known if isinstance(one.spec, Experiment))
        spans = {key: it for key, it in search.space.items() if isinstance(it, Span)}
        self.steps = {key: runner.sweep.step_of(key, it, valid) for key, it in spans.items()}
        trainings = {repr(trainings_of(self._contending(spec))) for spec in runner.specs}
        # Trials that share one training would save nothing by a short one.
        self.stops_early = search.stop_early and len(trainings) > 1
        seed = int(generator(runner.specs[0].seed, "search").integers(2**31))
        sampler = optuna.samplers.TPESampler(
            seed=seed,
            # So that the trials of one round keep apart.
            constant_liar=True,
            n_startup_trials=min(10, max(search.trials // 3, search.parallel)),
        )
        self.samplers = sampler, optuna.samplers.RandomSampler(seed + 1)
        # `create_study` would print a line to the caller's terminal.
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.study = optuna.create_study(direction="maximize")
        optuna.logging.set_verbosity(verbosity)

    def run(self) -> list[tuple[Point, Ended]]:
        while trials := list(self._next_round()):
            label = f"Trials {len(self.trials) - len(trials) + 1} to {len(self.trials)}"
            if self.stops_early:
                self._stop_hopeless(trials, f"{label}, briefly")
            going_on = [trial for trial in trials if not trial.ended]
            points = [point for trial in going_on for point in trial.points]
            ended = iter(self.runner.run_all(label, points))
            for trial in going_on:
                trial.ended = [next(ended) for _ in trial.points]
                trial.merit = self._merit(trial.ended)
            for trial in trials:
                self._tell(trial.proposal, trial.merit)
        each = self.trials.values()
        return [pair for one in each for pair in zip(one.points, one.ended, strict=False)]

    def _next_round(self) -> Iterator[_Trial]:
        """Trials with new settings. Where the sampler keeps to old ones, chance proposes."""
        wanted = min(len(self.trials) + self.search.parallel, self.search.trials)
        repeats = 0
        while len(self.trials) < wanted and repeats < MOST_REPEATS:
            self.study.sampler = self.samplers[repeats >= PATIENCE]
            proposal = self.study.ask()
            settings = {key: self._value(proposal, key) for key in self.search.space}
            if repr(settings) in self.trials:
                repeats += 1
                self.study.tell(proposal, state=TrialState.FAIL)
                continue
            repeats, number = 0, len(self.trials) + 1
            trial = _Trial(proposal, self.runner.sweep.points(number, settings))
            self.trials[repr(settings)] = trial
            yield trial

    def _value(self, proposal: optuna.Trial, key: str) -> JsonValue:
        values = self.search.space[key]
        if not isinstance(values, Span):
            # By position, since Optuna takes no list or mapping as a choice.
            return values[proposal.suggest_categorical(key, range(len(values)))]
        (low, high), log = values.ends, values.log is not None
        if step := self.steps[key]:
            return step * proposal.suggest_int(key, ceil(low / step), int(high // step), log=log)
        return values.rounded(proposal.suggest_float(key, low, high, log=log))

    def _stop_hopeless(self, trials: Sequence[_Trial], label: str) -> None:
        """Train briefly with the first seed, and end the trials below the median of all so far."""
        short: dict[int, Point] = {}
        for position, (point, *_) in enumerate(trial.points for trial in trials):
            if isinstance(point.spec, Experiment):
                full = self._contending(point.spec)
                if (spec := shortened(full)) != full:
                    short[position] = replace(point, spec=spec)
        ended = self.runner.run_all(label, list(short.values()), logged=False)
        merits = [self._merit([one]) for one in ended]
        self.short_merits += [merit for merit in merits if merit is not None]
        for (position, point), found, merit in zip(short.items(), ended, merits, strict=True):
            trial, recorder = trials[position], self.runner.recorder
            if merit is None:
                trial.ended = [found]
            elif merit < median(self.short_merits):
                trial.proposal.report(merit, 0)
                trial.ended = [StoppedPoint("Its short training scored below the median.")]
            if recorder and trial.ended and not isinstance(found, JobFailure):
                log_point(recorder, point.name, point.settings | {"stopped_early": True}, found)

    def _contending(self, spec: Experiment) -> Experiment:
        names = [name for name in spec.methods if name in self.contenders] or spec.methods
        return spec.with_only({name: spec.methods[name] for name in names})

    def _merit(self, by_seed: Sequence[Ended]) -> float | None:
        """The score of the best contender, or None unless every seed finished."""
        done = [one for one in by_seed if isinstance(one, FinishedPoint)]
        if len(done) < len(by_seed):
            return None
        scores = [one.scores for one in done if one.scores]
        candidates = [Candidate(name, scores) for name in self._contending(done[0].spec).methods]
        assert done[0].validation
        _, best, _ = choice_among(candidates, done[0].validation)
        return METRICS[best.metric].direction * best.validation.mean

    def _tell(self, proposal: optuna.Trial, merit: float | None) -> None:
        # The sampler would ignore a failed trial, and keeps away from a pruned one.
        self.study.tell(proposal, merit, TrialState.PRUNED if merit is None else None)
