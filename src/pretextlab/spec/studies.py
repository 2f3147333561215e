"""Settings of the studies on generated data."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from pretextlab.parts.settings import Settings


def _sorted_sweep(values: list[float]) -> list[float]:
    if len(set(values)) < 2:
        raise ValueError("a sweep needs at least two different values")
    return sorted(set(values))


Counts = Annotated[list[Annotated[int, Field(ge=2)]], AfterValidator(_sorted_sweep)]
Shares = Annotated[list[Annotated[float, Field(ge=0, le=1)]], AfterValidator(_sorted_sweep)]


class Simulation(Settings):
    """Excess risk in a Gaussian mixture and in a jointly Gaussian model with latents."""

    kind: Literal["simulation"] = "simulation"
    repeats: int = Field(100, ge=2)
    """Independent draws of the models and of their data."""
    d1: int = Field(50, ge=2)
    """Columns of X1."""
    d2: int = Field(40, ge=2)
    """Columns of X2."""
    k: int = Field(2, ge=2)
    """Classes of the mixture, and dimensions of the Gaussian model's label."""
    latents: int = Field(3, ge=0)
    """Dimensions of the Gaussian model's latent."""
    spread: PositiveFloat = 10.0
    """The mixture's centres are uniform between 0 and this, under noise of variance 1."""
    n1: int = Field(4000, ge=2)
    """Unlabelled rows."""
    n2: int = Field(1000, ge=2)
    """Labelled rows."""
    n1_values: Counts = Field([250, 500, 1000, 2000, 4000, 8000])
    """The sweep over n1."""
    n2_values: Counts = Field([100, 200, 400, 800, 1600, 3200, 6400])
    """The sweep over n2."""
    k_values: Counts = Field([2, 4, 6, 8, 10])
    """The sweep over k."""
    leaks: Shares = Field([0.0, 0.1, 0.25, 0.5, 0.75, 1.0])
    """The sweep over the share of X1 that is mixed into X2, which sets eps_CI."""

    @model_validator(mode="after")
    def _least_squares_is_determined(self) -> Self:
        fewest = min(self.n1, self.n2, *self.n1_values, *self.n2_values)
        if fewest < self.d1 + 3:
            raise ValueError(
                f"least squares on {fewest} rows of {self.d1} columns has no finite risk. "
                f"Make every n1 and n2 at least {self.d1 + 3}, or lower d1"
            )
        return self


class Topics(Settings):
    """The topic model with anchor words: one half of a document predicts the other."""

    kind: Literal["topics"] = "topics"
    repeats: int = Field(30, ge=2)
    """Independent draws of the model and of its documents."""
    topics: int = Field(5, ge=2)
    """Topics, each with an anchor word of its own."""
    vocabulary: int = Field(200, ge=3)
    """Words in all."""
    words: int = Field(20, ge=1)
    """Words in each half of a document."""
    anchor_probability: float = Field(0.1, gt=0, lt=1)
    """How often a topic emits its anchor word."""
    concentration: PositiveFloat = 0.3
    """The Dirichlet parameter of the topic mixtures. A lower one gives purer documents."""
    noise: float = Field(0.1, ge=0)
    """The standard deviation of the noise on the label."""
    n1: int = Field(10_000, ge=100)
    """Unlabelled documents."""
    n2_values: Counts = Field([25, 50, 100, 200, 400, 800, 1600])
    """The sweep over labelled documents."""

    @model_validator(mode="after")
    def _has_shared_words(self) -> Self:
        if self.vocabulary <= self.topics:
            raise ValueError("each topic takes an anchor word. Make vocabulary larger than topics")
        return self
