"""How features are judged and pretexts are diagnosed."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from pretextlab.spec.base import Part

Budget = Annotated[int, Field(ge=2)] | Literal["all"]


class RidgeProbe(Part):
    """Least squares with a penalty that is chosen within the label budget."""

    kind: Literal["ridge"] = "ridge"


class PcrProbe(Part):
    """Least squares on the top principal components of the budget's rows."""

    kind: Literal["pcr"] = "pcr"
    rank: int | None = Field(None, ge=1)
    """How many components. By default it is chosen within the label budget."""


Probe = Annotated[RidgeProbe | PcrProbe, Field(discriminator="kind")]


class Evaluation(Part):
    """The learning curves."""

    budgets: list[Budget] | None = Field(default=None, min_length=1)
    """Numbers of labels, or `all`. By default 10, 25, 50, 100, 250, 500, 1000 and all."""
    draws: int = Field(default=20, ge=2)
    """Random draws of each budget. Every method gets the same ones."""
    target: float | None = None
    """The score for "labels needed". By default what `raw` reaches at the largest drawn budget."""
    max_rows: int = Field(default=100_000, ge=2)
    """At most this many labelled training rows, and as many test rows, are sampled for it."""

    @field_validator("budgets", mode="before")
    @classmethod
    def _explain_budgets(cls, budgets: object) -> object:
        for budget in budgets if isinstance(budgets, list) else ():
            if budget != "all" and not (isinstance(budget, int | float) and budget >= 2):
                raise ValueError(f"{budget!r} is no budget. Use numbers from 2 up, or all")
        return budgets


class Diagnostics(Part):
    """The estimates of eps_CI, beta and the other terms of the bound."""

    enabled: bool = True
    """Whether each pretext is diagnosed."""
    features: Literal["linear", "rbf"] = "linear"
    """The features of X1 through which dependence is measured."""
    max_rows: int = Field(default=10_000, ge=10)
    """At most this many labelled training rows are sampled for it."""
