"""Logistic regression."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import expit, logit

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import probabilities_of_logits
from pretextlab.heads.least_squares import LinearProbe
from pretextlab.heads.linear import LinearHead
from pretextlab.heads.shallow import Targets
from pretextlab.store.state import State


class LogisticHead(LinearHead):
    """Logistic regression as scikit-learn's, with its defaults. For classes, or for each tag."""

    version = 2
    takes_numbers: ClassVar[bool] = False

    kind: Literal["logistic"] = "logistic"
    C: float = Field(default=1.0, gt=0)
    """The inverse of the penalty. 1 suits standardised columns, 10 to 100 rows of length 1."""
    max_iter: int = Field(default=100, ge=1)
    """At most this many steps of L-BFGS."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        features, arrays = examples.features, {}
        if sparse.issparse(features):
            # A word that no labelled row holds has a weight of exactly 0.
            arrays["columns"] = np.union1d(features.indices, [0])
            features = features[:, arrays["columns"]]
        if targets.are_tags:
            probe = self._for_each_tag(features, targets.values)
        else:
            probe = self._for_classes(features, targets)
        return State(arrays=arrays | self._arrays(probe, features, targets))

    def _for_classes(self, features: Matrix, targets: Targets) -> LinearProbe:
        """The steps of `LogisticRegression`, which takes several times as long for each."""
        with importing:
            from scipy.optimize import minimize

        rows = features if features.dtype == np.float32 else features.astype(np.float64)
        classes, own = targets.n_classes, (targets.values, np.arange(len(targets.values)))
        total = targets.row_weights().sum()
        shares, penalty = (targets.row_weights() / total).astype(rows.dtype), 1 / (self.C * total)
        # Of two classes, the first one's logit stays 0.
        free = classes if classes > 2 else 1

        def probe_at(point: Array) -> LinearProbe:
            point = point.astype(rows.dtype)
            return LinearProbe(point[free:].reshape(free, -1).T, point[:free])

        def loss(point: Array) -> tuple[float, Array]:
            # Classes first, since NumPy is slow to add up short rows.
            logits = (probe := probe_at(point)).weights.T @ rows.T
            logits += probe.intercept[:, None]
            logits = logits if free > 1 else np.vstack([0 * logits, logits])
            logits -= logits.max(axis=0)
            of_own = logits[own]
            # Far below the highest, exp would give denormal numbers, which are very slow.
            errors = np.exp(np.maximum(logits, -40, out=logits), out=logits)
            log_loss = np.log(sums := errors.sum(axis=0), dtype=float) - of_own
            errors *= shares / sums
            errors[own] -= shares
            slopes = np.append(errors[-free:].sum(axis=1).astype(float), errors[-free:] @ rows)
            slopes[free:] += penalty * (weights := point[free:])
            return log_loss @ shares + penalty * (weights @ weights) / 2, slopes

        # Gradients shrink with the number of classes: at thousands, 1e-4 is met before any step.
        limits = {"gtol": 1e-4 * min(1, 100 / classes), "ftol": 64 * np.finfo(float).eps}
        limits |= {"maxiter": self.max_iter, "maxls": 50}
        start = np.zeros((1 + rows.shape[1]) * free)
        return probe_at(minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x)

    def _for_each_tag(self, features: Matrix, tags: Array) -> LinearProbe:
        """Minimise the sum of the tags' losses, so that one pass over the rows serves them all."""
        with importing:
            from scipy.optimize import minimize

        rows, shares = features.astype(np.float64), tags.mean(axis=0)
        # Centred columns, and steps in units of each tag's curvature, take far fewer passes.
        centre, units = rows.mean(axis=0), 1 / np.sqrt(len(tags) * shares * (1 - shares))

        def probe_at(point: Array) -> LinearProbe:
            both = point.reshape(-1, len(units)) * units
            return LinearProbe(both[1:], logit(shares) + both[0] - centre @ both[1:])

        def loss(point: Array) -> tuple[float, Array]:
            probe = probe_at(point)
            logits, weights = probe.predict(rows), probe.weights
            errors = expit(logits) - tags
            sums = errors.sum(axis=0)
            slopes = rows.T @ errors - np.outer(centre, sums) + weights / self.C
            value = np.logaddexp(0, logits).sum() - logits[tags].sum()
            penalty = np.square(weights).sum() / self.C / 2
            return value + penalty, (np.vstack([sums, slopes]) * units).ravel()

        start = np.zeros((1 + rows.shape[1]) * len(units))
        limits = {"maxiter": self.max_iter, "ftol": 1e-6}
        return probe_at(minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x)

    def _predict(self, state: State, features: Matrix) -> Array:
        if "columns" in state.arrays:
            features = features[:, state.arrays["columns"]]
        logits = np.asarray(self._scores(state, features), float)
        return expit(logits) if "tags" in state.arrays else probabilities_of_logits(logits)
