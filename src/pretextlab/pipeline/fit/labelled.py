"""The former view of a fit's labels, until its users have moved to `Fit.labels`."""

from dataclasses import dataclass

from pretextlab.arrays import Array
from pretextlab.pipeline.fit.trials import MAX_CROSS_VALIDATED

__all__ = ["MAX_CROSS_VALIDATED", "Labelled"]


@dataclass(frozen=True)
class Labelled:
    rows: Array
    values: Array
    classes: list[str] | None
    copies: int
