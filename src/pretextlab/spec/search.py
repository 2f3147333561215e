"""The settings under `search` in a sweep: how many trials, and the values that they may take."""

from math import floor, log, log10
from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from pretextlab.parts.overlay import Unchecked
from pretextlab.parts.settings import Settings

MAX_POINTS = 1000


class Span(Settings):
    """The numbers between two ends. They are whole numbers if the setting takes no others."""

    log: tuple[int | float, int | float] | None = None
    """The ends, for a setting whose order of magnitude matters."""
    range: tuple[int | float, int | float] | None = None
    """The ends, for one whose values are all as likely."""

    @model_validator(mode="after")
    def _has_two_rising_ends(self) -> Self:
        if (self.log is None) == (self.range is None):
            raise ValueError("write {log: [LOW, HIGH]}, {range: [LOW, HIGH]} or a list of choices")
        low, high = self.ends
        if not low < high:
            raise ValueError(f"{low} is not below {high}. Give the lower end first")
        if self.log and low <= 0:
            raise ValueError(f"`log` cannot start at {low}. Start above 0, or use `range`")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        ends = self.log or self.range
        assert ends
        return ends

    def rounded(self, value: float) -> float:
        """`value` to a thousandth of the span, so that a trial's name says what it ran."""
        low, high = self.ends
        step = (value * log(high / low) if self.log else high - low) / 1000
        return float(min(max(round(value, -floor(log10(step))), low), high))


Values = Annotated[
    Annotated[list[Unchecked], Field(min_length=1), Tag("choices")] | Annotated[Span, Tag("span")],
    Discriminator(lambda given: "choices" if isinstance(given, list) else "span"),
]


class Search(Settings):
    """Trials whose settings Optuna proposes from the validation scores of earlier ones."""

    trials: int = Field(20, ge=1, le=MAX_POINTS)
    """How many settings are tried."""
    space: dict[str, Values] = Field(min_length=1)
    """Dotted keys of the spec, each with `{log: [LOW, HIGH]}`, `{range: [LOW, HIGH]}` or a list."""
    parallel: int = Field(4, ge=1)
    """How many trials run side by side. It decides the trials, as the seed does."""
    stop_early: bool = True
    """Whether a trial ends after a short training that scores below the median of such."""

    @model_validator(mode="after")
    def _keeps_the_rules(self) -> Self:
        for key in self.space:
            if key.partition(".")[0] in ("seed", "evaluation"):
                raise ValueError(
                    f"{key} decides how trials are scored, so they cannot compete on it. "
                    "Move it to `set`, or for the seed to `seeds`"
                )
        return self
