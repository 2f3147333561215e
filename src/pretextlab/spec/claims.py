"""The settings under `claims` in a spec: statements, and how a run is to test each."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from pretextlab.evaluation.claims import Span
from pretextlab.parts.settings import Settings
from pretextlab.spec.evaluation import MetricName


def _rising(span: Span) -> Span:
    low, high = span
    if low is not None and high is not None and low > high:
        raise ValueError("a range is [LOW, HIGH], with null for an open end. Swap the two")
    return span


def _without_nulls(claims: JsonValue) -> JsonValue:
    if isinstance(claims, dict):
        return {name: claim for name, claim in claims.items() if claim is not None}
    return {} if claims is None else claims


Range = Annotated[Span, AfterValidator(_rising)]
WITHOUT_NULLS = BeforeValidator(_without_nulls)


class Claim(Settings):
    """That a method does better than another or than itself elsewhere, or lies within a range."""

    says: str = Field(min_length=1)
    """The statement, in your words."""
    method: str
    """The method that it is about. In a study, a `quantity` of risks.csv."""
    beats: str | None = None
    """The method that it does better than."""
    at: Range = (None, None)
    """[LOW, HIGH]: the numbers of labels, or the swept values, over which scores are averaged."""
    than_at: Range | None = None
    """Another such range, at which its lead is smaller. Without `beats`, at which it does worse."""
    every: bool = False
    """Whether it must be better at every value of `at`, and not only on average."""
    within: Range | None = None
    """The range that holds its score or its difference, in place of "better"."""
    needs: dict[str, JsonValue] = Field(default_factory=dict)
    """Keys of the spec, nested, with the values without which the claim is not tested."""

    @property
    def is_comparison(self) -> bool:
        return bool(self.beats or self.than_at)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.within == (None, None) or not (self.is_comparison or self.within):
            raise ValueError("nothing is claimed. Give `beats`, `than_at`, or ends to `within`")
        if self.beats == self.method:
            raise ValueError("a method cannot beat itself. Name another, or use `than_at`")
        if self.every and (self.than_at or self.within or not self.beats):
            raise ValueError("`every` needs `beats`. Give it that, and no `than_at` or `within`")
        return self

    def _refuse_ranges(self) -> None:
        if self.at != (None, None) or self.than_at or self.every:
            raise ValueError("eps_ci_squared is one number. Remove `at`, `than_at` and `every`")


class MadeFor(Settings):
    """The data that a claim is about."""

    title: str
    """As the summary has it, under `data`."""
    test: int | None = None
    """Its number of test rows."""


class ExperimentClaim(Claim):
    metric: MetricName | Literal["eps_ci_squared"] | None = None
    """By default the main one. Besides that, accuracy, MAE and MSE have intervals."""
    beats_second_label: bool = False
    """In place of `beats`: the method of `label_comparison` does better for the first label."""
    made_for: MadeFor | None = None
    """The `title`, and the number of `test` rows, of its data. A run on other data says so."""

    @property
    def is_comparison(self) -> bool:
        return super().is_comparison or self.beats_second_label

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        if self.beats_second_label and (self.beats or self.metric not in ("mse", "eps_ci_squared")):
            raise ValueError(
                "two labels compare only by the `metric` mse or eps_ci_squared. Name one of "
                "those, and leave out `beats`"
            )
        if self.metric == "eps_ci_squared":
            self._refuse_ranges()
        return self


class StudyClaim(Claim):
    metric: Literal["eps_ci_squared"] | None = None
    """For the `features` of the study's diagnostics, in place of risks.csv."""
    model: Literal["mixture", "gaussian", "topics"] | None = None
    """By default the mixture, or the topic model."""
    sweep: Literal["n1", "n2", "k", "leak"] = "n2"
    """The setting whose values `at` selects."""
    slope: bool = False
    """Whether `within` is for the slope against that setting, on logarithmic axes."""

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        if self.slope and (self.is_comparison or self.metric):
            raise ValueError("`slope` takes `within` alone. Remove `beats`, `than_at` and `metric`")
        if self.metric:
            self._refuse_ranges()
        return self
