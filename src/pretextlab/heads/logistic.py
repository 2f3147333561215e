"""Logistic regression."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import probabilities_of_logits
from pretextlab.heads.least_squares import LinearProbe
from pretextlab.heads.linear import LinearHead
from pretextlab.heads.scikit import fitted
from pretextlab.heads.shallow import Targets
from pretextlab.store.state import State


class LogisticHead(LinearHead):
    """scikit-learn's `LogisticRegression`, with its defaults. For classes only."""

    takes_numbers: ClassVar[bool] = False

    kind: Literal["logistic"] = "logistic"
    C: float = Field(default=1.0, gt=0)
    """The inverse of the penalty. 1 suits standardised columns, 10 to 100 rows of length 1."""
    max_iter: int = Field(default=100, ge=1)
    """At most this many steps of L-BFGS."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        with importing:
            from sklearn.linear_model import LogisticRegression

        features, arrays = examples.features, {}
        if sparse.issparse(features):
            # A word that no labelled row holds has a weight of exactly 0.
            arrays["columns"] = np.union1d(features.indices, [0])
            features = features[:, arrays["columns"]]
        # Gradients shrink with the number of classes: at thousands, 1e-4 is met before any step.
        tolerance = 1e-4 * min(1, 100 / (targets.values.max() + 1))
        model = LogisticRegression(C=self.C, max_iter=self.max_iter, tol=tolerance)
        fitted(model, features, targets)
        probe = LinearProbe(model.coef_.T, model.intercept_)
        return State(arrays=arrays | self._arrays(probe, features, targets))

    def _predict(self, state: State, features: Matrix) -> Array:
        if "columns" in state.arrays:
            features = features[:, state.arrays["columns"]]
        return probabilities_of_logits(np.asarray(self._scores(state, features), float))
