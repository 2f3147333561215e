"""What a study finds, in the form that a run's summary has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pretextlab.diagnostics.bound import BoundRecord


@dataclass(frozen=True)
class StudySizes:
    train: int
    """The number of unlabelled rows, n1."""
    features: int
    """The width of X1."""
    repeats: int


@dataclass(frozen=True)
class RiskPoint:
    """A point of a learning curve: the excess risk of some features, averaged over the repeats."""

    features: str
    n_labels: int
    mean: float
    stderr: float
    metric: str = "excess_risk"
    uses_labels: bool = False


class StudyDiagnosis(BoundRecord):
    """The estimated terms of the bound for some `features`."""

    features: str


class DiagnosisWithTruth(StudyDiagnosis):
    """The estimates beside the values that the model truly has."""

    true_eps_ci_squared: float
    true_beta: float


@dataclass(frozen=True)
class StudyResult:
    data: StudySizes
    curves: list[RiskPoint]
    diagnostics: Sequence[StudyDiagnosis]
    figures: list[str]
    """The names of the files that were drawn."""
    conclusion: str
    findings: dict[str, float]
    """Numbers to hold against the theory, such as the slope of risk in n2."""


def measured(findings: Mapping[str, float | None]) -> dict[str, float]:
    """The findings that could be measured."""
    return {name: value for name, value in findings.items() if value is not None}
