"""The paper's linear probe."""

from typing import Literal

from pydantic import Field

from pretextlab.arrays import Matrix
from pretextlab.heads.least_squares import LinearProbe, ridge_probe
from pretextlab.heads.linear import LinearHead
from pretextlab.heads.shallow import Targets


class RidgeHead(LinearHead):
    """Least squares on the one-hot label or the number, with a penalty."""

    version = 2

    kind: Literal["ridge"] = "ridge"
    alpha: float | None = Field(default=None, gt=0)
    """By default it is chosen within the label budget. 1 gives `RidgeClassifier()`."""

    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe:
        return ridge_probe(features, targets.matrix(), self.alpha, targets.weights)
