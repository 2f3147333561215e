"""What one experiment found. A run has one such object, and a sweep one for each point."""

from pydantic import ConfigDict, Field

from pretextlab.evaluation.choice import Choice
from pretextlab.evaluation.comparison import ClassResult, CurvePoint, Difference
from pretextlab.evaluation.efficiency import Efficiency
from pretextlab.evaluation.gains import Gain
from pretextlab.evaluation.labels import Task
from pretextlab.reporting.claims import ClaimResult
from pretextlab.reporting.summary import JsonModel


class DataSizes(JsonModel):
    """The data of an experiment, and its numbers of rows."""

    title: str
    digest: str
    train: int
    test: int
    features: int
    """The width of the first pretext's X1, or without a pretext of the first method's features."""
    labelled: int
    """The training rows whose labels the curves draw from."""
    classes: int | None
    """How many classes or tags. None where the label is a number."""
    task: Task | None = None
    scored: int = 0
    cross_validated: bool = False
    """Whether the training rows were scored, since no test row has a label."""

    def described(self) -> str:
        test = "cross-validated" if self.cross_validated else f"{self.test} test rows"
        sizes = f"{self.title}: {self.train} training rows ({self.labelled} labelled), {test}"
        return f"{sizes}, {self.features} features" if self.features else sizes


class PretextFacts(JsonModel):
    """One pretext of a method. What its learner reports, such as `alpha`, are further keys."""

    model_config = ConfigDict(extra="allow")

    features: str
    """The method's name."""
    part: int = 0
    """Its position among the method's pretexts."""
    views: str = ""
    """The kind of its view."""
    uses_labels: bool = False


class BoundEstimates(JsonModel):
    """The terms of the paper's bound, from `diagnostics.bound.diagnose`. None stands for unknown.

    Only those that decide how the others are shown are declared. The others are further keys.
    """

    model_config = ConfigDict(extra="allow")

    eps_ci_squared: float | None = None
    interval: tuple[float, float] | None = None
    """The 95% interval of `eps_ci_squared`."""
    p_value: float | None = None
    plug_in: float | None = None
    beta_rank: int = 0
    beta_needed_rank: int = 0
    conditioned_on: str | None = None
    spectrum: list[float] = Field(default_factory=list)
    flags: list[str] = Field(default_factory=list)
    steps: int | None = None
    """The length of the walk to a row's partner, for pairs of neighbours."""


class PretextDiagnosis(BoundEstimates, PretextFacts):
    """The terms of the bound for one pretext of a method."""


class PairingQuality(JsonModel):
    """One pairing of a method, judged by the training labels. None stands for unknown."""

    features: str
    """The method's name."""
    part: int
    """Its position among the method's pairings."""
    given: str
    """The kind of the pairing."""
    uses_labels: bool
    same_row: float | None = None
    """The share of pairs whose partner is the row itself."""
    same_class: float | None = None
    """The share of right pairs among the other pairs, and 1 if there is no other."""
    same_class_by_chance: float | None = None
    labelled_pairs: int = 0
    """The distinct pairs of two labelled rows on which `same_class` rests."""
    eps_ci: float | None = None
    """From 0 for rows that share only their label, to about 1 for a row and itself."""
    eps_ci_low: float | None = None
    eps_ci_high: float | None = None
    """With `eps_ci_low`, the 95% interval."""
    measured_in: str | None = None
    """The features of `eps_ci`, which are the same for all pairings of the data."""
    rows: int = 0
    """The labelled rows on which `eps_ci` rests."""
    flags: list[str] = Field(default_factory=list)


class LabelCurve(JsonModel):
    """One psi's MSE curve and diagnosis for one of two labels, as in the paper's Figure 4."""

    label: str
    curves: list[CurvePoint]
    """With the label scaled to unit variance."""
    diagnosis: BoundEstimates | None


class ExperimentResults(JsonModel):
    """Without labels nothing is scored, and only `data` and `pretexts` hold results."""

    name: str
    answer: str
    conclusion: str
    note: str | None = None
    data: DataSizes
    notes: list[str]
    """How the data was read and scored."""
    warnings: list[str]
    pretexts: list[PretextFacts]
    metric: str | None = None
    """The main metric."""
    n_labels: int | None = None
    """The most labels at which a learned method meets a baseline."""
    constant: dict[str, float] = Field(default_factory=dict)
    """The score of the constant guess, by metric."""
    curves: list[CurvePoint]
    """Each method's points of the main metric come first."""
    gains: list[Gain] = Field(default_factory=list)
    differences: list[Difference]
    efficiency: list[Efficiency]
    classes: list[ClassResult] = Field(default_factory=list)
    diagnostics: list[PretextDiagnosis]
    pairings: list[PairingQuality] = Field(default_factory=list)
    best: Choice | None = None
    """Of several learned methods, the one that the validation rows chose."""
    best_epochs: dict[str, Choice] = Field(default_factory=dict)
    """The same among the epochs of each method that has a `score_at`."""
    label_comparison: list[LabelCurve] = Field(default_factory=list)
    claims: list[ClaimResult] = Field(default_factory=list)
