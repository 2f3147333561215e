"""The scores that a fit reports: of its blend, of each method, and on rows kept aside."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

MoreLabels = Literal["likely", "unclear", "unlikely"]


@dataclass(frozen=True)
class Score:
    """A score, or a difference of scores, and its 95% interval as [low, high]."""

    value: float | None
    """None when no label could be held out."""
    interval: list[float] | None


@dataclass(frozen=True)
class MethodScore(Score):
    """The score of the method `name`."""

    name: str


@dataclass(frozen=True)
class ExpectedScore(Score):
    """The score to expect of a fitted model on new rows, from cross-validation."""

    metric: str
    baseline: MethodScore | None
    """The baseline with the best cross-validated score."""
    gain: Score | None
    """By how much the model beats that baseline. Positive is better for every metric."""
    more_labels: MoreLabels
    """Whether more labels would help."""


@dataclass(frozen=True)
class CandidateScore(Score):
    """A method's cross-validated score, and its share of the blend."""

    name: str
    role: str
    weight: float


@dataclass(frozen=True)
class Check(Score):
    """A fitted model's score on labelled rows that it was not fitted on."""

    metric: str
    rows: int
    lacking: list[str] = field(default_factory=list)
    """The model's classes or tags that none of these rows has."""


class ScoreDict(TypedDict):
    """A `Score` as JSON holds it."""

    value: float | None
    interval: list[float] | None


class MethodScoreDict(ScoreDict):
    name: str


class EstimateDict(ScoreDict):
    """An `ExpectedScore` as a saved model holds it, and as an estimator's `estimate_` gives it."""

    metric: str
    baseline: MethodScoreDict | None
    gain: ScoreDict | None
    more_labels: MoreLabels
