"""Principal component regression, the paper's probe for wide features."""

from typing import Literal

from pydantic import Field

from pretextlab.arrays import Matrix
from pretextlab.heads.least_squares import LinearProbe, pcr_probe
from pretextlab.heads.linear import LeastSquaresHead
from pretextlab.heads.shallow import Targets


class PcrHead(LeastSquaresHead):
    """Least squares on the top principal components of the labelled rows."""

    version = 2

    kind: Literal["pcr"] = "pcr"
    rank: int | None = Field(default=None, ge=1)
    """How many components. By default it is chosen within the label budget."""

    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe:
        return pcr_probe(features, targets.matrix(), self.rank, targets.weights)
