"""The summary of `pretextlab run`, for an experiment and for a study, and its tables."""

from dataclasses import replace
from typing import Literal

from pydantic import ConfigDict, Field

from pretextlab.evaluation.comparison import CONSTANT, CurvePoint, Interval
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.reporting.claims import ClaimResult, claim_remarks, claim_sections, claim_tables
from pretextlab.reporting.curve_tables import (
    STANDARD_ERROR,
    budget_table,
    curve_table,
    distinct_curves,
    leaders,
    metrics_of,
    scored_on,
    shown_name,
)
from pretextlab.reporting.diagnostic_tables import diagnostics_section
from pretextlab.reporting.pairing_table import pairing_tables
from pretextlab.reporting.results import ExperimentResults, PretextDiagnosis
from pretextlab.reporting.summary import JsonModel, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable

MAX_CLASSES = 30
VERDICT_MARKS = {"ahead": " ▲", "unclear": "", "behind": " ▼"}


class ExperimentSummary(ExperimentResults, Summary):
    kind: Literal["experiment"] = "experiment"
    fingerprint: str | None = None
    """Equal for two runs of one spec, on the same data, by the same release."""

    def overview(self) -> Overview:
        tables = [self._curve_table(metric) for metric in metrics_of(self.curves)[:1]]
        tables += [*pairing_tables(self.pairings), *claim_tables(self.claims)]
        data = self.data.described()
        choices = filter(None, [self.best, *self.best_epochs.values()])
        remarks = [*claim_remarks(self.claims), *(one.sentence() for one in choices), *self.remarks]
        return Overview(self.answer, tables, data, self.notes, self.warnings, remarks)

    def sections(self) -> list[Section]:
        if not self.metric:
            return []
        metric = METRICS[self.metric]
        main, *others = (self._curve_table(name, errors=True) for name in metrics_of(self.curves))
        tables = [main]
        if self.gains:
            tables += [_gain_table(self, metric), _efficiency_table(self, metric)]
        tables.append(_metric_table(self))
        folded = [_difference_table(self, metric), *others] if self.differences else others
        errors = f"In the curves, {STANDARD_ERROR}, and leaves out the noise of the scored rows."
        sections = [Section("Learning curves", "", tables, [errors], folded)]
        if self.classes:
            title = "Tags" if self.data.task == "tags" else "Classes"
            sections.append(Section(title, tables=[_class_table(self, metric)]))
        return sections + claim_sections(self.claims) + diagnostics_section(self.diagnostics)

    def _curve_table(self, metric: str, *, errors: bool = False) -> TextTable:
        return curve_table(
            self.curves,
            metric,
            constant=self.constant.get(metric),
            rows=scored_on(self.data.cross_validated),
            errors=errors,
        )


class StudyData(JsonModel):
    """The generated data of a study. Its sizes are further keys."""

    model_config = ConfigDict(extra="allow")

    title: str
    digest: str


class StudySummary(Summary):
    kind: Literal["study"] = "study"
    fingerprint: str | None = None
    data: StudyData
    notes: list[str]
    warnings: list[str]
    curves: list[CurvePoint]
    """The excess risk by number of labels. `draws` counts the repeats."""
    diagnostics: list[PretextDiagnosis]
    findings: dict[str, int | float]
    """Measured quantities of the theory, such as the slope of the risk, by name."""
    claims: list[ClaimResult] = Field(default_factory=list)

    def overview(self) -> Overview:
        tables = [curve_table(self.curves, metric) for metric in metrics_of(self.curves)]
        tables += claim_tables(self.claims)
        remarks = [*claim_remarks(self.claims), *self.remarks]
        return Overview(self.answer, tables, self.data.title, self.notes, self.warnings, remarks)

    def sections(self) -> list[Section]:
        tables = [curve_table(self.curves, name, errors=True) for name in metrics_of(self.curves)]
        curves = Section("Learning curves", tables=tables, footnotes=[f"{STANDARD_ERROR}."])
        return [curves, *claim_sections(self.claims), *diagnostics_section(self.diagnostics)]


def _gain_table(results: ExperimentResults, metric: Metric) -> TextTable:
    cells = {"strongest baseline": {gain.n_labels: gain.against for gain in results.gains}}
    for gain in results.gains:
        cell = _with_margin(metric, gain.difference, gain.interval) + VERDICT_MARKS[gain.verdict]
        cells.setdefault(shown_name(gain), {})[gain.n_labels] = cell
    caption = (
        "▲ clearly better, ▼ clearly worse. The 95% intervals include the scored rows and the "
        "draws of labels, and allow for naming the best of these methods."
    )
    title = f"Difference from the strongest baseline in {_with_unit(metric)}"
    return budget_table(results.curves, title, "", cells, caption)


def _difference_table(results: ExperimentResults, metric: Metric) -> TextTable:
    learned = {point.features for point in results.curves if point.role == "learned"}
    cells: dict[str, dict[int, str]] = {}
    for pair in results.differences:
        # Every pair of many learned methods would drown the comparison with the baselines.
        if pair.metric == metric.name and (pair.against not in learned or len(learned) <= 2):
            own = cells.setdefault(f"{pair.features} - {pair.against}", {})
            own[pair.n_labels] = _with_margin(metric, pair.difference, pair.interval)
    title = f"Paired differences in {_with_unit(metric)}"
    caption = "Each 95% interval stands alone, so among many some will miss."
    return budget_table(results.curves, title, "methods", cells, caption)


def _efficiency_table(results: ExperimentResults, metric: Metric) -> TextTable:
    needs = [need for need in results.efficiency if need.metric == metric.name]
    title = f"Labels needed for {metric.title} {metric.shown(needs[0].target)}"
    if needs[0].trivial:
        caption = f"That is not clearly better than {CONSTANT}, so no label is counted as saved."
        return TextTable(title, [], [], caption)
    names = {point.features: shown_name(point) for point in results.curves}
    ahead = {gain.features for gain in results.gains if gain.verdict == "ahead"}
    rows = []
    for need in needs:
        needed = "not reached" if need.labels_needed is None else str(need.labels_needed)
        saved = "" if need.labels_saved is None else str(need.labels_saved)
        if (need.labels_saved or 0) > 0 and need.features not in ahead:
            saved = "no clear gain"
        rows.append([names[need.features], f"at most {needed}" if need.at_most else needed, saved])
    against = f"saved against {needs[0].against or 'a baseline'}"
    return TextTable(title, ["method", "labels needed", against], rows)


def _metric_table(results: ExperimentResults) -> TextTable:
    names = metrics_of(results.curves)
    cells: dict[str, list[str]] = {}
    for name in names:
        for method, points in distinct_curves(results.curves, name).items():
            for point in points:
                if point.n_labels == results.n_labels:
                    cells.setdefault(method, []).append(METRICS[name].shown(point.mean))
    cells[CONSTANT] = [METRICS[name].shown(results.constant[name]) for name in names]
    header = ["method", *(METRICS[name].title for name in names)]
    rows = [[method, *own] for method, own in cells.items()]
    return TextTable(f"Every metric, with {results.n_labels} labels", header, rows)


def _class_table(results: ExperimentResults, metric: Metric) -> TextTable:
    """Each class's rows, and the recall of the strongest baseline and the best learned method."""
    main = [point for point in results.curves if point.metric == metric.name]
    methods, classes = leaders(main, results.n_labels, results.best), results.classes
    total, has_test_rows = results.data.labelled, not results.data.cross_validated
    if len(classes) > MAX_CLASSES:
        classes = sorted(classes, key=lambda one: -one.train)
    rows = [
        [
            one.name,
            f"{one.train / total:.1%}",
            *map(str, [one.train, one.test] if has_test_rows else [one.train]),
            *(f"{one.recall[method.features]:.1%}" if one.recall else "" for method in methods),
        ]
        for one in classes
    ]
    counts = ["labels", "test rows"] if has_test_rows else ["labels"]
    noun, where = ("tag", ", by a score of 0.5") if results.data.task == "tags" else ("class", "")
    header = [noun, "share", *counts, *map(shown_name, methods)]
    title = f"Labels of each {noun}, and its recall with {results.n_labels} labels"
    caption = f"Recall is the share of a {noun}'s rows that are found{where}."
    table = TextTable(title, header, rows, caption)
    if len(rows) <= MAX_CLASSES:
        return table
    half = MAX_CLASSES // 2
    gap = [f"{len(rows) - 2 * half} more, in summary.json", *[""] * (len(header) - 1)]
    return replace(table, rows=[*rows[:half], gap, *rows[-half:]])


def _with_unit(metric: Metric) -> str:
    return f"{metric.title} (points)" if metric.is_share else metric.title


def _with_margin(metric: Metric, difference: float, interval: Interval) -> str:
    margin = f" ± {metric.shown_gap(interval[1] - difference, '')}" if interval else ""
    return metric.shown_gap(difference) + margin
