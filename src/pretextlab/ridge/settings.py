"""The settings of one ridge fit, as the solvers take them."""

from dataclasses import dataclass

from pretextlab.arrays import Array


@dataclass(frozen=True)
class RidgeSettings:
    """The first five are `PretextRidge`'s parameters, already checked."""

    alphas: Array
    seed: int = 0
    selection: str = "holdout"
    solver: str = "auto"
    device: str | None = None
    proven: bool = True
    """False lets an iterative solver stop before it has proven the accuracy of the coefficients,
    and take the held-out loss from some directions of the targets."""
