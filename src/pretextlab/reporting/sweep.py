"""The summary of `pretextlab sweep`, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import JsonValue

from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.reporting.curve_tables import STANDARD_ERROR, curve_table, metrics_of
from pretextlab.reporting.results import ExperimentResults, PretextDiagnosis
from pretextlab.reporting.summary import DataTitle, JsonModel, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable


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
    """The values of the grid's keys, without the seed."""


class PointOutcome(JsonModel):
    """One point of the grid. It has a `summary` or an `error`."""

    name: str
    settings: dict[str, JsonValue]
    summary: ExperimentResults | None = None
    error: str | None = None


class SweepSummary(Summary):
    kind: Literal["sweep"] = "sweep"
    data: DataTitle
    notes: list[str]
    warnings: list[str]
    curves: list[AveragedPoint]
    compared: list[ComparedCurve]
    diagnostics: list[PretextDiagnosis]
    """Empty: each point's are in its own summary."""
    points: list[PointOutcome]

    @property
    def cross_validated(self) -> bool:
        """Whether no point had test rows."""
        return all(point.summary.data.cross_validated for point in self.points if point.summary)

    def overview(self) -> Overview:
        finished = sum(point.summary is not None for point in self.points)
        data = f"{self.data.title}: {finished} of {len(self.points)} points finished"
        tables = self._tables(slice(1), errors=False)
        return Overview(self.answer, tables, data, self.notes, self.warnings, self.remarks)

    def sections(self) -> list[Section]:
        if not self.curves:
            return []
        main, others = (self._tables(part, errors=True) for part in (slice(1), slice(1, None)))
        return [Section("Learning curves", "", main, [f"{STANDARD_ERROR}."], others)]

    def _tables(self, metrics: slice, *, errors: bool) -> list[TextTable]:
        """A table for each data set, and for those of its metrics that the slice takes."""
        data_sets, tables = by_data_set(self.curves), []
        for name, curves in data_sets.items():
            for metric in metrics_of(curves)[metrics]:
                table = curve_table(
                    curves, metric, cross_validated=self.cross_validated, errors=errors
                )
                if len(data_sets) > 1:
                    table = replace(table, title=f"{name}: {table.title}")
                tables.append(table)
        return tables


def by_data_set(curves: Sequence[AveragedPoint]) -> dict[str, list[AveragedPoint]]:
    found: dict[str, list[AveragedPoint]] = {}
    for point in curves:
        found.setdefault(point.data, []).append(point)
    return found
