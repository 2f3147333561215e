"""The summary of `pretextlab fit`, its answer and its table."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from pretextlab.evaluation.expected_score import CandidateScore, Check, ExpectedScore, Score
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.evaluation.reliability import Reliability
from pretextlab.reporting.reliability import reliability_section, what_to_trust
from pretextlab.reporting.summary import JsonModel, Overview, Section, Summary
from pretextlab.reporting.suspects import ListedSuspect, suspects_remark, suspects_section
from pretextlab.reporting.tables import TextTable
from pretextlab.sources.tables.names import listing

_MORE_LABELS = {
    "likely": "more labels are likely to help",
    "unclear": "these labels cannot show whether more would help",
    "unlikely": "more labels are unlikely to help much",
}
_INTERVALS = (
    "Each prediction comes with `low` and `high`, between which 90% of the true numbers lie. They "
    "are typically {} apart."
)
_LACKING = "No row that was kept aside has {}, so that score says nothing of finding those."


class FitData(JsonModel):
    title: str
    rows: int
    labelled: int
    classes: dict[str, int] | None
    """Each class's number of labels. None where the label is a number."""
    notes: list[str]
    warnings: list[str]


class FitSummary(Summary):
    kind: Literal["fit"] = "fit"
    data: FitData
    estimate: ExpectedScore
    check: Check | None
    """The score on labelled rows that were kept aside, if there are any."""
    methods: list[CandidateScore]
    reliability: Reliability | None = None
    """None for numbers, without a held-out label, and in the summaries of release 0.2."""
    interval_width: float | None = None
    """For numbers, the median width of the held-out labels' 90% intervals. It takes 9 labels."""
    suspects: list[ListedSuspect] = Field(default_factory=list)
    """The labels that are most likely wrong, worst first."""
    suspects_file: str | None = None
    """The name of the sheet in the folder that has them beside their rows."""

    def overview(self) -> Overview:
        metric, data = METRICS[self.estimate.metric], self.data
        rows = [
            [one.name, one.role, f"{one.weight:.0%}", _with_interval(one, metric)]
            for one in self.methods
        ]
        header = ["method", "role", "weight", f"cross-validated {metric.title}"]
        table = TextTable("The methods in the model's blend", header, rows, "Intervals are at 95%.")
        places = {"Predict": f"pretextlab predict {self.id} NEW_DATA --out predictions.csv"}
        if self.mlflow_run_id:
            places["Model"] = f"runs:/{self.mlflow_run_id}/model"
        sizes = f"{data.title}: {data.rows:,} rows, {data.labelled:,} labelled"
        remarks = [*(what_to_trust(self.reliability) if self.reliability else ()), *self.remarks]
        if self.interval_width is not None:
            remarks.insert(0, _INTERVALS.format(metric.shown(self.interval_width)))
        if self.suspects:
            file = Path(self.folder, self.suspects_file) if self.suspects_file else None
            remarks.append(suspects_remark(len(self.suspects), file))
        if self.check and self.check.lacking:
            remarks.insert(0, _LACKING.format(listing(self.check.lacking)))
        return Overview(self.answer, [table], sizes, data.notes, data.warnings, remarks, places)

    def sections(self) -> list[Section]:
        errors = [reliability_section(self.reliability)] if self.reliability else []
        return errors + ([suspects_section(self.suspects)] if self.suspects else [])


def fit_answer(estimate: ExpectedScore, labels: int, check: Check | None) -> str:
    """Two sentences, with one score: that of the check if there is one, or else the estimate."""
    metric, second = METRICS[estimate.metric], _MORE_LABELS[estimate.more_labels]
    against = _against_baseline(estimate, metric)
    if check:
        rows = f"{check.rows:,} rows that were" if check.rows > 1 else "the one row that was"
        first = f"On {rows} kept aside, the model has {metric.title} "
        first += _with_interval(check, metric)
        if against:
            second = f"cross-validated on its {labels:,} labels it is {against}, and {second}"
    elif not labels:
        first = "The model knows only the classes' names, and with no label there is no estimate"
    elif estimate.value is None:
        first = f"No score can be estimated, since none of the {labels} labels can be held out"
    else:
        first = f"From {labels:,} labels, expect {metric.title} {_with_interval(estimate, metric)}"
        first += f", {against}" if against else ""
    return f"{first}. {second[0].upper()}{second[1:]}."


def _against_baseline(estimate: ExpectedScore, metric: Metric) -> str | None:
    if not (estimate.baseline and estimate.gain and estimate.gain.value is not None):
        return None
    gain, verdict = metric.shown_gap(estimate.gain.value), "not clearly different from"
    if metric.is_share:
        gain += " points"
    if estimate.gain.interval:
        low, high = estimate.gain.interval
        gain += f" ({metric.shown_gap(low)} to {metric.shown_gap(high)})"
        if low > 0 or high < 0:
            verdict = "clearly better than" if low > 0 else "clearly worse than"
    return f"{verdict} the strongest baseline, {estimate.baseline.name}: a gain of {gain}"


def _with_interval(score: Score, metric: Metric) -> str:
    if score.value is None:
        return "unknown"
    ends = " ({} to {})".format(*map(metric.shown, score.interval)) if score.interval else ""
    return metric.shown(score.value) + ends
