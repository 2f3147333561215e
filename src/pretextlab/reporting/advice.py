"""The summary of `pretextlab advise`, and its tables."""

import shlex
from typing import Literal

from pydantic import JsonValue

from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.summary import JsonModel, Overview, Section, Summary
from pretextlab.reporting.tables import TextTable

AdviceVerdict = Literal["helps", "unclear", "none"]
# The overview lists this many candidates, and the report all.
SHOWN = 10


class AdviceData(JsonModel):
    """The data that was advised on, and its numbers of rows."""

    title: str
    modality: str
    rows: int
    labelled: int
    train: int
    test: int
    notes: list[str]
    warnings: list[str]


class BaselineScore(JsonModel):
    name: str
    score: float


class AdvisedGain(JsonModel):
    """A candidate's score, and its gain over the strongest baseline, `against`."""

    score: float
    against: str
    gain: float
    """Above zero is better, under any metric."""
    gain_stderr: float
    gain_interval: tuple[float, float]


class GainAtBudget(AdvisedGain):
    budget: int


class AdvisedCandidate(AdvisedGain):
    """A learned method that the pilot tried. A term that the labels cannot support is None."""

    name: str
    learner: str
    views: list[dict[str, JsonValue]]
    method: dict[str, JsonValue]
    """As a spec writes it."""
    chance_best: float
    """How often it comes first when all scores are redrawn within their errors."""
    beats_guessing: bool
    """Whether it is clearly better than the constant guess."""
    eps_ci_squared: float | None
    eps_ci_squared_interval: tuple[float, float] | None
    beta: float | None
    beta_interval: tuple[float, float] | None
    bound_term: float | None
    """eps_CI^2 / beta^2. Lower is better."""
    flags: list[str]
    """Sentences that say why a term is missing or doubtful."""


class AdviceSummary(Summary):
    """Which pretext to run on some data, as a pilot on a sample of it has found."""

    kind: Literal["advice"] = "advice"
    verdict: AdviceVerdict
    data: AdviceData
    labels_used: int
    pretext_rows: int
    """The number of rows that the pilot's encoders were fitted on."""
    metric: str
    budget: int
    """The number of labels that each head was fitted on."""
    baselines: list[BaselineScore]
    """The strongest comes first. The constant guess is among them."""
    with_more_labels: GainAtBudget | None
    """The winner's gain when most of the pilot's labels are fitted on."""
    candidates: list[AdvisedCandidate]
    """The largest gain comes first."""
    accounting: str
    """A sentence on the labels and rows that the pilot used."""
    spec: str
    """The path or URL of the winner's spec."""

    def overview(self) -> Overview:
        data, details = self.data, self.conclusion.removeprefix(self.answer).strip()
        remarks = [details] if details else []
        remarks += [*self.candidates[0].flags, self.accounting]
        return Overview(
            self.answer,
            [self.candidate_table(SHOWN), self._baseline_table()],
            f"{data.title}: {data.rows:,} rows, {data.labelled:,} labelled",
            data.notes,
            data.warnings,
            remarks,
            {"Next": f"pretextlab run {shlex.quote(self.spec)}"},
        )

    def sections(self) -> list[Section]:
        if len(self.candidates) <= SHOWN:
            return []
        return [Section("All candidates", tables=[self.candidate_table()])]

    def candidate_table(self, limit: int | None = None) -> TextTable:
        """Return the gains and the terms of the bound of the best `limit` candidates, or of all."""
        metric, rows = METRICS[self.metric], []
        for one in self.candidates[:limit]:
            low, high = map(metric.shown_gap, one.gain_interval)
            gain = f"{metric.shown_gap(one.gain)} ({low} to {high})"
            eps = _with_interval(one.eps_ci_squared, one.eps_ci_squared_interval)
            rows.append(
                [one.name, one.learner, gain, eps, _with_interval(one.beta, one.beta_interval)]
            )
        unit, count = "points" if metric.is_share else metric.title, len(self.candidates)
        return TextTable(
            f"Against {self.baselines[0].name}, with {self.budget} labels",
            ["Pretext", "Learner", f"Gain in {unit}", "eps_CI^2", "beta"],
            rows,
            f"The best {len(rows)} of {count}." if len(rows) < count else "",
        )

    def _baseline_table(self) -> TextTable:
        metric = METRICS[self.metric]
        rows = [[one.name, metric.shown(one.score)] for one in self.baselines]
        return TextTable("Baselines", ["Baseline", metric.title], rows)


def _with_interval(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None or interval is None:
        return "unknown"
    return f"{value:.2g} ({interval[0]:.2g} to {interval[1]:.2g})"
