"""The summary of `pretextlab sweep`, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field, JsonValue

from pretextlab.evaluation.choice import Choice, MeanScore
from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.claims import ClaimResult, claims_at_points, remarks_on_points
from pretextlab.reporting.curve_tables import curve_table, metrics_of, scored_on
from pretextlab.reporting.results import ExperimentResults, PretextDiagnosis
from pretextlab.reporting.summary import DataTitle, JsonModel, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable

# Of more curves, the overview and the figure show those with the best validation scores.
MOST_CURVES_SHOWN = 24


@dataclass(frozen=True)
class AveragedPoint(CurvePoint):
    """A point of a sweep's curve. With several seeds, `mean` and `stderr` are over the seeds."""

    seeds: int
    data: str
    """The name of its data set."""


class ComparedCurve(JsonModel):
    """What a curve of a sweep stands for."""

    features: str
    """The curve's name."""
    method: str
    settings: dict[str, JsonValue]
    """The values of the swept keys, without the seed."""
    data: str | None = None
    metric: str | None = None
    validation: MeanScore | None = None
    """The score that it competed with."""


class PointOutcome(JsonModel):
    """One point of a grid, or one seed of a trial. It has one of the last three keys."""

    name: str
    settings: dict[str, JsonValue]
    trial: int | None = None
    summary: ExperimentResults | None = None
    error: str | None = None
    stopped_early: str | None = None
    """Why its trial went no further."""


class SweepSummary(Summary):
    kind: Literal["sweep"] = "sweep"
    data: DataTitle
    notes: list[str]
    warnings: list[str]
    scored_on: Literal["validation", "test"] = "test"
    """The rows that `curves` and the summaries of `points` were scored on."""
    curves: list[AveragedPoint]
    compared: list[ComparedCurve]
    best: Choice | None = None
    """None unless there is one data set."""
    best_by_data: dict[str, Choice] = Field(default_factory=dict)
    test_curves: list[AveragedPoint] = Field(default_factory=list)
    """Those of each method at its best setting."""
    diagnostics: list[PretextDiagnosis]
    """Empty: each point's are in its own summary."""
    points: list[PointOutcome]

    @staticmethod
    def counted(points: Sequence[PointOutcome]) -> str:
        """Such as "14 of 20 trials finished, and 6 stopped early"."""
        by_trial: dict[int | str, list[PointOutcome]] = {}
        for point in points:
            by_trial.setdefault(point.trial or point.name, []).append(point)
        finished = sum(all(one.summary for one in own) for own in by_trial.values())
        stopped = sum(any(one.stopped_early for one in own) for own in by_trial.values())
        said = f"{finished} of {len(by_trial)} {'trials' if points[0].trial else 'points'} finished"
        return f"{said}, and {stopped} stopped early" if stopped else said

    @property
    def rows(self) -> str:
        """The word for what `curves` were scored on."""
        found = [point.summary.data for point in self.points if point.summary]
        if self.scored_on == "test" or all(data.cross_validated for data in found):
            return scored_on(all(data.cross_validated for data in found))
        return "Validation"

    def leading(self, curves: Sequence[AveragedPoint]) -> list[AveragedPoint]:
        """Of one data set's `curves`, as many as a page can show: the chosen, and the next best."""
        chosen = {point.features for point in self.test_curves}
        ranked = sorted(
            (
                row.features not in chosen,
                -METRICS[row.metric].direction * row.validation.mean,
                row.features,
            )
            for row in self.compared
            if row.data == curves[0].data and row.metric and row.validation
        )
        left_out = {name for _, _, name in ranked[MOST_CURVES_SHOWN:]}
        return [point for point in curves if point.features not in left_out]

    def overview(self) -> Overview:
        tables = self._test_tables()
        for curves in by_data_set(self.curves).values():
            table = self._table(shown := self.leading(curves), curves[0].metric, self.rows)
            if len(shown) < len(curves):
                caption = f"The {MOST_CURVES_SHOWN} best. The report and curves.csv have all."
                table = replace(table, caption=f"{table.caption} {caption}".strip())
            tables.append(table)
        choices = [one.sentence() for one in self.best_by_data.values() if one.candidates > 1]
        data = f"{self.data.title}: {self.counted(self.points)}"
        remarks = [*choices, *remarks_on_points(self._claims(), self.rows), *self.remarks]
        return Overview(self.answer, tables, data, self.notes, self.warnings, remarks)

    def sections(self) -> list[Section]:
        if not self.curves:
            return []
        tables: list[list[TextTable]] = [[], []]
        for curves in by_data_set(self.curves).values():
            main, *others = metrics_of(curves)
            tables[0].append(self._table(curves, main, self.rows).with_intervals())
            tables[1] += [self._table(curves, one, self.rows).with_intervals() for one in others]
        tested = [table.with_intervals() for table in self._test_tables()]
        footnote = "In brackets are 95% intervals, over the scored rows, the draws and the seeds."
        section = Section("Learning curves", "", [*tested, *tables[0]], [footnote], tables[1])
        return [section, *claims_at_points(self._claims(), self.rows)]

    def _claims(self) -> dict[str, list[ClaimResult]]:
        return {point.name: point.summary.claims for point in self.points if point.summary}

    def _test_tables(self) -> list[TextTable]:
        """None for a data set without test rows, where it would repeat rows of the other table."""
        tables = [
            self._table(curves, curves[0].metric, "Test")
            for data, curves in by_data_set(self.test_curves).items()
            if self.best_by_data[data].test and self.scored_on == "validation"
        ]
        return [replace(one, title=f"{one.title}, at the chosen settings") for one in tables]

    def _table(self, curves: Sequence[AveragedPoint], metric: str, rows: str) -> TextTable:
        table = curve_table(curves, metric, rows=rows)
        is_alone = len(by_data_set(self.curves)) == 1
        return table if is_alone else replace(table, title=f"{curves[0].data}: {table.title}")


def by_data_set(curves: Sequence[AveragedPoint]) -> dict[str, list[AveragedPoint]]:
    found: dict[str, list[AveragedPoint]] = {}
    for point in curves:
        found.setdefault(point.data, []).append(point)
    return found
