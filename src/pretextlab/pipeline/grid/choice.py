"""A sweep's choice: each method's best setting on the validation rows, scored on the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pretextlab.evaluation.answer import NOTHING_LEARNED, answer, answer_over_sets, improvement
from pretextlab.evaluation.choice import Candidate, Choice, MeanScore, shared_budgets
from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.evaluation.conclusion import best_and_baseline
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import Pooled, SetGain, budget_name, gain_over_seeds
from pretextlab.pipeline.experiment.choosing import choice_among, with_test_score
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.summary import comparison_of
from pretextlab.pipeline.experiment.tracking import following_trainings, log_methods
from pretextlab.pipeline.grid.comparison import Row, averaged
from pretextlab.pipeline.grid.points import FinishedPoint, contenders
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.reporting.results import ExperimentResults
from pretextlab.reporting.sweep import AveragedPoint, ComparedCurve
from pretextlab.spec.method import Method
from pretextlab.tracking.recorder import Recorder


@dataclass(frozen=True)
class Tested:
    """What was chosen on one data set, and what the test rows say of it."""

    data: str
    best: Choice
    labelled: int
    curves: list[AveragedPoint]
    """Of each method at its best setting."""
    gains: list[Gain]


def compared(rows: Sequence[Row], data: str) -> list[ComparedCurve]:
    """Each row with its validation score, over the budgets that all rows of its method have."""
    budgets = {
        method: shared_budgets(row.candidate for row in rows if row.method == method)
        for method in {row.method for row in rows}
    }
    found = []
    for row in rows:
        candidate = row.candidate
        metric = candidate.by_seed[0].scorer.main.name
        found.append(
            ComparedCurve(
                features=row.name,
                method=row.method,
                settings=row.settings,
                data=data,
                metric=metric,
                validation=MeanScore.of(candidate.score(metric, budgets[row.method])),
            )
        )
    return found


def choose_and_test(
    run: Executor, rows: Sequence[Row], data: str, recorder: Recorder | None
) -> Tested:
    """Choose among the `rows` of one data set, and score each method's choice on its test rows.

    `recorder` gets a child run for each of those methods and each seed.
    """
    validation = rows[0].seeds[0].validation
    assert validation
    specs = [point.spec for row in rows for point in row.seeds]
    competing = contenders(list({id(spec): spec for spec in specs}.values()))
    rivals = [row for row in rows if row.method in competing]
    # A setting that failed or diverged with one seed has only its luckier ones left.
    most_seeds = max(len(row.seeds) for row in rivals)
    rivals = [row for row in rivals if len(row.seeds) == most_seeds]
    position, best, left_out = choice_among([row.candidate for row in rivals], validation)
    winner = rivals[position]
    methods: dict[str, Method] = {}
    for name in dict.fromkeys(name for spec in specs for name in spec.methods):
        own = [winner] if name == winner.method else [row for row in rows if row.method == name]
        chosen = own[choice_among([row.candidate for row in own], validation)[0]]
        methods[chosen.name] = chosen.seeds[0].spec.methods[name]

    by_seed = run.each(partial(_on_test_rows, run, methods, data, recorder), winner.seeds)
    results = [found for found, _ in by_seed]
    tested = Candidate(winner.name, [comparison for _, comparison in by_seed])
    best = replace(best, features=winner.name, settings=winner.seeds[0].setting)
    best = with_test_score(best, tested, left_out)
    curves = [
        point
        for name in methods
        for point in averaged(
            name, (one for seed in results for one in seed.curves if one.features == name), data
        )
    ]
    # Where the same rows choose and score, the intervals must allow for the choice.
    looks = len(rivals) if validation.data == winner.seeds[0].data else 1
    gains: dict[tuple[str, int], list[Gain]] = {}
    for gain in (gain for seed in results for gain in seed.gains):
        gains.setdefault((gain.features, gain.n_labels), []).append(gain)
    pooled = [gain_over_seeds(seeds, looks) for seeds in gains.values()]
    return Tested(data, best, results[0].data.labelled, curves, pooled)


def _on_test_rows(
    run: Executor,
    methods: dict[str, Method],
    data: str,
    recorder: Recorder | None,
    point: FinishedPoint,
) -> tuple[ExperimentResults, MethodComparison]:
    spec = point.spec.with_only(methods)
    name = f"tested on {data} seed={spec.seed}"
    with following_trainings(recorder, spec, name):
        found = run_methods(run, spec, point.data)
    if recorder:
        log_methods(recorder, spec, found, name)
    return found.summary, comparison_of(run.workspace, spec.with_snapshots(), found.outcomes)


def answer_of(data_sets: Sequence[Tested]) -> str:
    if len(data_sets) == 1:
        (only,) = data_sets
        gains = _of_the_best(only)
        return answer(gains, only.curves, only.labelled) if gains else NOTHING_LEARNED
    set_gains = []
    for one in data_sets:
        per_class = {point.n_labels: point.per_class for point in one.curves}
        for gain in _of_the_best(one):
            budget = budget_name(gain.n_labels, per_class[gain.n_labels], one.labelled)
            verdict = METRICS[gain.metric].direction * Pooled(0, gain.interval).sign()
            set_gains.append(
                SetGain(one.data, budget, gain.uses_labels, gain.metric, improvement(gain), verdict)
            )
    return answer_over_sets(set_gains)


def details_of(data_sets: Sequence[Tested]) -> list[str]:
    """The choice against the strongest baseline, at the most labels and at the fewest."""
    sentences = []
    for one in data_sets:
        start = f"On {one.data}, with" if len(data_sets) > 1 else "With"
        main = [point for point in one.curves if point.metric == one.curves[0].metric]
        own = {point.n_labels: point for point in main if point.features == one.best.features}
        for n_labels in dict.fromkeys([max(own), min(own)]):
            there = [point for point in main if point.n_labels == n_labels]
            sentences.append(
                f"{start} {n_labels} labels, {best_and_baseline(own[n_labels], there)}."
            )
            start = "With"
    return sentences


def _of_the_best(tested: Tested) -> list[Gain]:
    """The gains of the best, or of all learned methods where it is none of them."""
    return [gain for gain in tested.gains if gain.features == tested.best.features] or tested.gains
