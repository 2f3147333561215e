"""The finished points of a sweep, compared: their curves over the seeds, and the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from pretextlab.evaluation.answer import NOTHING_LEARNED, answer, answer_over_sets, improvement
from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.evaluation.curves import standard_error
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import Pooled, SetGain, budget_name, gain_in_sweep
from pretextlab.pipeline.experiment.methods import Findings
from pretextlab.reporting.results import ExperimentResults
from pretextlab.reporting.sweep import AveragedPoint, ComparedCurve
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.sweep import point_name


@dataclass(frozen=True)
class FinishedPoint:
    settings: dict[str, JsonValue]
    """The values of the grid's keys, with the seed."""
    spec: Experiment
    found: Findings

    @property
    def results(self) -> ExperimentResults:
        return self.found.summary


@dataclass(frozen=True)
class SweepComparison:
    title: str | None
    """Of the data, if the points share it."""
    curves: list[AveragedPoint]
    compared: list[ComparedCurve]
    answer: str | None
    """None if no point was scored."""
    details: list[str]


@dataclass(frozen=True)
class _DataSet:
    """The comparison of the points that share a source."""

    name: str
    labelled: int
    curves: list[AveragedPoint]
    compared: list[ComparedCurve]
    gains: list[Gain]
    """In the main metric, which is that of the first curve."""


def compare_points(done: Sequence[FinishedPoint]) -> SweepComparison:
    data_sets = [_compare(name, points) for name, points in _by_source(done).items()]
    scored = [one for one in data_sets if one.curves]
    details = [text for one in scored for text in _best_scores(one, name_data=len(scored) > 1)]
    if scored:
        details.append("The best of many test scores is an optimistic one.")
    return SweepComparison(
        title=data_sets[0].name if len(data_sets) == 1 else None,
        curves=[point for one in scored for point in one.curves],
        compared=[curve for one in scored for curve in one.compared],
        answer=_answer(scored) if scored else None,
        details=details,
    )


def _by_source(done: Sequence[FinishedPoint]) -> dict[str, list[FinishedPoint]]:
    """The points of each source, by its name. Scores on different sources do not compare."""
    by_source: dict[str, list[FinishedPoint]] = {}
    for point in done:
        by_source.setdefault(point.spec.source.model_dump_json(), []).append(point)
    titles = [points[0].results.data.title for points in by_source.values()]
    named = {}
    for title, points in zip(titles, by_source.values(), strict=True):
        varied = point_name(_source_settings(points[0]))
        named[f"{title} ({varied})" if titles.count(title) > 1 else title] = points
    return named


def _source_settings(point: FinishedPoint) -> dict[str, JsonValue]:
    return {key: it for key, it in point.settings.items() if key.partition(".")[0] == "source"}


def _compare(data: str, points: Sequence[FinishedPoint]) -> _DataSet:
    """Make a curve for each method and setting, averaged over the seeds."""
    curves: list[AveragedPoint] = []
    rows = _methods_and_settings(points)
    for row, seeds in rows:
        by_budget: dict[tuple[str, int], list[CurvePoint]] = {}
        for point in _points_of(row.method, seeds):
            by_budget.setdefault((point.metric, point.n_labels), []).append(point)
        curves += [_averaged(same, row.features, data) for same in by_budget.values()]

    main = [point for point in curves if point.metric == curves[0].metric]
    settings = len({point_name(_without_seed(point)) for point in points})
    gains = []
    for row, seeds in rows:
        own = [gain for results in seeds for gain in results.gains if gain.features == row.method]
        own = [gain for gain in own if gain.metric == curves[0].metric]
        for n_labels in dict.fromkeys(gain.n_labels for gain in own):
            by_seed = [gain for gain in own if gain.n_labels == n_labels]
            baselines = [one for one in main if (one.role, one.n_labels) == ("baseline", n_labels)]
            gains.append(gain_in_sweep(row.features, by_seed, baselines, settings))
    labelled = max(point.results.data.labelled for point in points)
    return _DataSet(data, labelled, curves, [row for row, _ in rows], gains)


def _methods_and_settings(
    points: Sequence[FinishedPoint],
) -> list[tuple[ComparedCurve, list[ExperimentResults]]]:
    """The rows of the table, each with the results of its seeds.

    A method whose scores are the same at every setting has one row.
    """
    source = _source_settings(points[0])
    settings = {point_name(source): source}
    found: dict[str, dict[str, list[ExperimentResults]]] = {}  # by method and setting
    for point in points:
        setting = point_name(_without_seed(point))
        settings[setting] = _without_seed(point)
        for method in dict.fromkeys(row.features for row in point.results.curves):
            found.setdefault(method, {}).setdefault(setting, []).append(point.results)
    rows = []
    for method, by_setting in found.items():
        first, *others = by_setting.values()
        if others and all(_points_of(method, one) == _points_of(method, first) for one in others):
            by_setting = {point_name(source): first}
        for setting, seeds in by_setting.items():
            name = f"{method} {setting}".strip()
            row = ComparedCurve(features=name, method=method, settings=settings[setting])
            rows.append((row, seeds))
    return rows


def _without_seed(point: FinishedPoint) -> dict[str, JsonValue]:
    return {key: value for key, value in point.settings.items() if key != "seed"}


def _points_of(method: str, seeds: Sequence[ExperimentResults]) -> list[CurvePoint]:
    return [point for results in seeds for point in results.curves if point.features == method]


def _averaged(by_seed: list[CurvePoint], name: str, data: str) -> AveragedPoint:
    first = AveragedPoint(**vars(replace(by_seed[0], features=name)), seeds=len(by_seed), data=data)
    if len(by_seed) == 1:
        return first
    means = [point.mean for point in by_seed]
    # One seed's interval says nothing of the mean over several.
    return replace(
        first, mean=float(np.mean(means)), stderr=standard_error(means), low=None, high=None
    )


def _answer(data_sets: Sequence[_DataSet]) -> str:
    if len(data_sets) == 1:
        (only,) = data_sets
        return answer(only.gains, only.curves, only.labelled) if only.gains else NOTHING_LEARNED
    gains = []
    for one in data_sets:
        per_class = {point.n_labels: point.per_class for point in one.curves}
        for gain in one.gains:
            budget = budget_name(gain.n_labels, per_class[gain.n_labels], one.labelled)
            verdict = METRICS[gain.metric].direction * Pooled(0, gain.interval).sign()
            gains.append(
                SetGain(one.name, budget, gain.uses_labels, gain.metric, improvement(gain), verdict)
            )
    return answer_over_sets(gains)


def _best_scores(data_set: _DataSet, *, name_data: bool) -> list[str]:
    """The best method against the strongest baseline, at the most labels and at the fewest."""
    main = [point for point in data_set.curves if point.metric == data_set.curves[0].metric]
    # Settings may differ in their budgets, and a baseline must have the same.
    learned, baseline = (
        {point.n_labels for point in main if point.role == role} for role in ("learned", "baseline")
    )
    budgets = learned & baseline or learned or {point.n_labels for point in main}
    start, sentences = f"On {data_set.name}, with" if name_data else "With", []
    for n_labels in dict.fromkeys([max(budgets), min(budgets)]):
        there = [point for point in main if point.n_labels == n_labels]
        sentences.append(f"{start} {n_labels} labels, {_best_and_baseline(there)}.")
        start = "With"
    return sentences


def _best_and_baseline(points: Sequence[CurvePoint]) -> str:
    metric = METRICS[points[0].metric]
    ranked = sorted(points, key=lambda point: -metric.direction * point.mean)
    best = next((point for point in ranked if point.role == "learned"), ranked[0])
    baseline = next((point for point in ranked if point.role == "baseline"), best)
    which = "the best learned method" if best.role == "learned" else "the best method"
    if best.uses_labels:
        which += " and from a pretext that used all the training labels"
    text = f"{best.features}, {which}, has {metric.title} {metric.shown(best.mean)}"
    if baseline is best:
        return text
    rival = f"{metric.shown(baseline.mean)} for {baseline.features}"
    return f"{text} against {rival}, the strongest baseline"
