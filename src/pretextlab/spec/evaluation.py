"""The settings under `evaluation` and `diagnostics` in a spec."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from pretextlab.parts.settings import Settings

Budget = Annotated[int, Field(ge=0)] | Literal["all"]
MetricName = Literal[
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "micro_f1",
    "roc_auc",
    "average_precision",
    "log_loss",
    "mae",
    "mse",
    "r2",
    "novelty",
]


class Evaluation(Settings):
    """The learning curves."""

    metric: MetricName | None = None
    """The metric of the conclusion and the gains. By default it suits the class balance."""
    budgets: list[Budget] | None = Field(default=None, min_length=1)
    """Numbers of labels, 0 too, or `all`. By default 10, 25, 50, 100, 250, 500, 1000 and all."""
    per_class: bool = False
    """Whether a budget counts the labels of each class. The default budgets are then 1 to 100."""
    sampling: Literal["stratified", "random", "permutation"] = "stratified"
    """Whether a draw keeps the classes in proportion, or takes rows as they come, as it does for
    numbers and tags. `permutation` is `random` as other programs can repeat it: of n labelled
    training rows, draw d takes the first in NumPy's `default_rng(seed * draws + d).permutation(n)`.
    """
    unknown_classes: float | None = Field(default=None, gt=0, lt=1)
    """This share of the classes gets no label, and `novelty` scores how well their test rows are
    found. The seed chooses them."""
    draws: int = Field(default=20, ge=2)
    """Random draws of each budget. Every method gets the same ones."""
    folds: int = Field(default=5, ge=2)
    """The folds of the cross-validation that scores data without labelled test rows."""
    validation_fraction: float | None = Field(default=None, ge=0, lt=1)
    """The share of the training labels on which methods and settings are chosen, unless the data
    has validation rows. 0 cross-validates. By default 0.2, or 0 for fewer than 200 labels."""
    target: float | None = None
    """The score for "labels needed". By default the strongest baseline's, just short of `all`."""
    max_rows: int = Field(default=100_000, ge=2)
    """The curves use a sample of at most this many labelled training rows, and of test rows."""

    @field_validator("budgets", mode="before")
    @classmethod
    def _explain_budgets(cls, budgets: object) -> object:
        for budget in budgets if isinstance(budgets, list) else ():
            if budget != "all" and not (isinstance(budget, int | float) and budget >= 0):
                raise ValueError(f"{budget!r} is no budget. Use numbers from 2 up, or all")
        return budgets

    @model_validator(mode="after")
    def _one_label_is_too_few(self) -> Self:
        if not self.per_class and 1 in (self.budgets or ()):
            raise ValueError("1 is no budget. Use numbers from 2 up, or set per_class to true")
        return self

    @model_validator(mode="after")
    def _novelty_goes_with_unknown_classes(self) -> Self:
        if self.metric == "novelty" and not self.unknown_classes:
            raise ValueError("the metric novelty needs unknown_classes. Set that to 0.25")
        if self.unknown_classes and self.metric not in (None, "novelty"):
            raise ValueError("with unknown_classes the metric is novelty. Leave metric out")
        return self


class Diagnostics(Settings):
    """The estimates of eps_CI, beta and the other terms of the bound."""

    enabled: bool = True
    """Whether each pretext is diagnosed."""
    pairs: bool | None = None
    """Whether each pairing's share of right pairs and eps_CI are reported. Default: `enabled`."""
    features: Literal["linear", "rbf"] = "linear"
    """The features of X1 through which dependence is measured."""
    max_rows: int = Field(default=10_000, ge=10)
    """The estimates use a sample of at most this many labelled training rows."""
