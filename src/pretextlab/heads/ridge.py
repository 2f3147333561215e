"""The paper's linear probe."""

from typing import Literal

from pydantic import Field

from pretextlab.arrays import Matrix
from pretextlab.heads.least_squares import MAX_EXACT, LinearProbe, ridge_probe
from pretextlab.heads.linear import LeastSquaresHead
from pretextlab.heads.shallow import Targets
from pretextlab.parts.sizes import Sizes
from pretextlab.ridge.solvers import auto


class RidgeHead(LeastSquaresHead):
    """Least squares on the one-hot label, the number or the tags, with a penalty."""

    version = 3

    kind: Literal["ridge"] = "ridge"
    alpha: float | None = Field(default=None, gt=0)
    """The penalty. By default it is chosen within the label budget. 1 gives `RidgeClassifier()`."""

    def memory(self, sizes: Sizes) -> float:
        (features, targets), rows = sizes.inputs, sizes.rows
        if min(rows, features.columns) <= MAX_EXACT:
            return super().memory(sizes)
        shape = auto.Shape(rows, features.columns, targets.columns, round(rows * features.entries))
        return rows * features.row_bytes + auto.bytes_to_solve(shape, sizes.memory_limit)

    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe:
        return ridge_probe(features, targets.matrix(), self.alpha, targets.weights)
