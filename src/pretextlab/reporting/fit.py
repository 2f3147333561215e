"""The summary of `pretextlab fit`, its answer and its table."""

from typing import Literal

from pretextlab.evaluation.expected_score import CandidateScore, Check, ExpectedScore, Score
from pretextlab.evaluation.metrics import METRICS, Metric
from pretextlab.evaluation.reliability import Reliability
from pretextlab.reporting.reliability import reliability_section, what_to_trust
from pretextlab.reporting.summary import JsonModel, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable

_MORE_LABELS = {
    "likely": "more labels are likely to help",
    "unclear": "these labels cannot show whether more would help",
    "unlikely": "more labels are unlikely to help much",
}
_INTERVALS = (
    "Each prediction comes with `low` and `high`, between which 90% of the true numbers lie. They "
    "are typically {} apart."
)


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
        return Overview(self.answer, [table], sizes, data.notes, data.warnings, remarks, places)

    def sections(self) -> list[Section]:
        return [reliability_section(self.reliability)] if self.reliability else []


def fit_answer(estimate: ExpectedScore, labels: int, check: Check | None) -> str:
    """Two sentences: the score to expect beside the baseline's, and whether more labels help."""
    metric = METRICS[estimate.metric]
    if not labels:
        first = "The model knows only the classes' names, and with no label there is no estimate"
    elif estimate.value is None:
        first = f"No score can be estimated, since none of the {labels} labels can be held out"
    else:
        first = f"From {labels:,} labels, expect {metric.title} {_with_interval(estimate, metric)}"
    if estimate.baseline and estimate.gain and estimate.gain.value is not None:
        gain, verdict = metric.shown_gap(estimate.gain.value), "not clearly different from"
        if metric.is_share:
            gain += " points"
        if estimate.gain.interval:
            low, high = estimate.gain.interval
            gain += f" ({metric.shown_gap(low)} to {metric.shown_gap(high)})"
            if low > 0 or high < 0:
                verdict = "clearly better than" if low > 0 else "clearly worse than"
        first += f", {verdict} the strongest baseline, {estimate.baseline.name}: a gain of {gain}"
    second = _MORE_LABELS[estimate.more_labels]
    if check:
        rows = f"{check.rows:,} rows that were" if check.rows > 1 else "the one row that was"
        aside = f"on {rows} kept aside it has"
        second = f"{aside} {_with_interval(check, metric)}, and {second}"
    return f"{first}. {second[0].upper()}{second[1:]}."


def _with_interval(score: Score, metric: Metric) -> str:
    if score.value is None:
        return "unknown"
    ends = " ({} to {})".format(*map(metric.shown, score.interval)) if score.interval else ""
    return metric.shown(score.value) + ends
