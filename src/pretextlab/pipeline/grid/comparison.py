"""The finished points of a sweep as a table: a row for each method and setting, over the seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from pretextlab.evaluation.choice import Candidate
from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.evaluation.curves import standard_error
from pretextlab.evaluation.standings import Pooled, over_seeds
from pretextlab.pipeline.grid.points import FinishedPoint
from pretextlab.reporting.sweep import AveragedPoint
from pretextlab.spec.sweep import point_name


@dataclass(frozen=True)
class Row:
    """One method at one setting."""

    name: str
    method: str
    settings: dict[str, JsonValue]
    """Without the seed, and without those that make no difference to this method."""
    seeds: list[FinishedPoint]

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.method, [point.scores for point in self.seeds if point.scores])

    @property
    def points(self) -> list[CurvePoint]:
        curves = (point for seed in self.seeds for point in seed.shown.summary.curves)
        return [point for point in curves if point.features == self.method]


def by_source(done: Sequence[FinishedPoint]) -> dict[str, list[FinishedPoint]]:
    """The points of each source, by its name. Scores on different sources do not compare."""
    found: dict[str, list[FinishedPoint]] = {}
    for point in done:
        found.setdefault(point.spec.source.model_dump_json(), []).append(point)
    titles = [points[0].data.title for points in found.values()]
    named = {}
    for title, points in zip(titles, found.values(), strict=True):
        varied = point_name(_source_settings(points[0]))
        named[f"{title} ({varied})" if titles.count(title) > 1 else title] = points
    return named


def rows_of(points: Sequence[FinishedPoint]) -> list[Row]:
    found: dict[str, dict[str, Row]] = {}  # by method and setting
    for one in points:
        setting = point_name(one.setting, one.point.trial)
        for method in dict.fromkeys(point.features for point in one.shown.summary.curves):
            new = Row(f"{method} {setting}".strip(), method, one.setting, [])
            found.setdefault(method, {}).setdefault(setting, new).seeds.append(one)
    return [row for own in found.values() for row in _distinct([*own.values()])]


def _distinct(rows: list[Row]) -> list[Row]:
    """One row for all that score the very same, named by the settings that make a difference."""
    by_scores: dict[tuple[CurvePoint, ...], list[Row]] = {}
    for row in rows:
        by_scores.setdefault(tuple(row.points), []).append(row)
    groups = list(by_scores.values())
    if len(groups) == len(rows):
        return rows

    def matters(key: str) -> bool:
        values = [{repr(row.settings[key]) for row in group} for group in groups]
        varies = len(set.union(*values)) > 1 or key.partition(".")[0] == "source"
        return varies and all(len(own) == 1 for own in values)

    keys, named = list(filter(matters, rows[0].settings)), {}
    for first, *_ in groups:
        settings = {key: first.settings[key] for key in keys}
        name = f"{first.method} {point_name(settings)}".strip()
        named[name] = replace(first, name=name, settings=settings)
    # Where no keys tell the groups apart, as when only some of a key's values tie, all rows stay.
    return list(named.values()) if len(named) == len(groups) else rows


def averaged(name: str, points: Iterable[CurvePoint], data: str) -> list[AveragedPoint]:
    """One curve of the seeds' `points`. Its intervals include the scored rows and the seeds."""
    by_budget: dict[tuple[str, int], list[CurvePoint]] = {}
    for point in points:
        by_budget.setdefault((point.metric, point.n_labels), []).append(point)
    curve = []
    for seeds in by_budget.values():
        point = AveragedPoint(**vars(replace(seeds[0], features=name)), seeds=len(seeds), data=data)
        if len(seeds) > 1:
            pooled = over_seeds([Pooled(one.mean, one.interval) for one in seeds], point.metric)
            low, high = pooled.interval or (None, None)
            stderr = standard_error([one.mean for one in seeds])
            point = replace(point, mean=pooled.value, stderr=stderr, low=low, high=high)
        curve.append(point)
    return curve


def _source_settings(one: FinishedPoint) -> dict[str, JsonValue]:
    settings = one.point.settings.items()
    return {key: value for key, value in settings if key.partition(".")[0] == "source"}
