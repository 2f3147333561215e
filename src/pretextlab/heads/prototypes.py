"""The nearest class mean."""

from typing import Literal

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.moments import total_variance
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import calibration_rows, fit_sharpness, softmax
from pretextlab.heads.distances import Metric, scaled_for
from pretextlab.heads.shallow import ShallowHead, Targets
from pretextlab.store.state import State

# The typical sharpness of the softmax, for squared distances in units of the rows' variance.
USUAL_SHARPNESS = 3.0


class PrototypesHead(ShallowHead):
    """The class whose mean is nearest, as in scikit-learn's `NearestCentroid`. For classes only.

    The model holds the means, and so the row of a class that has one label.
    """

    takes_numbers = takes_tags = False

    kind: Literal["prototypes"] = "prototypes"
    metric: Metric = "euclidean"
    """With `cosine`, rows and means are scaled to length 1."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        assert targets.counts is not None
        rows = scaled_for(examples.features.astype(np.float64), self.metric)
        means = sparse.diags_array(1 / targets.counts) @ targets.matrix().T @ rows
        sharpness = USUAL_SHARPNESS / (total_variance(rows) or 1.0)
        if len(held := calibration_rows(targets.values)):
            codes = targets.values[held]
            scores = self._closeness(rows[held], means)
            # The mean of each row's own class, as it would be without that row.
            counts = targets.counts[codes]
            others = sparse.diags_array(counts / (counts - 1)) @ means[codes]
            others = others - sparse.diags_array(1 / (counts - 1)) @ rows[held]
            scores[np.arange(len(held)), codes] = self._closeness(rows[held], others).diagonal()
            sharpness = fit_sharpness(scores, codes, sharpness)
        return State(arrays={"means": means}, settings={"sharpness": sharpness})

    def _predict(self, state: State, features: Matrix) -> Array:
        rows = scaled_for(features.astype(np.float64), self.metric)
        closeness = self._closeness(rows, state.arrays["means"])
        return softmax(state.settings["sharpness"] * closeness)

    def _closeness(self, rows: Matrix, means: Matrix) -> Array:
        """Minus the squared distances, (n, classes), but for a constant in each row."""
        with importing:
            from sklearn.utils.extmath import row_norms

        means = scaled_for(means, self.metric)
        lengths = 1.0 if self.metric == "cosine" else row_norms(means, squared=True)
        return np.asarray(2 * dense(rows @ means.T) - lengths)
