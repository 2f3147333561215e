"""Several methods' outputs as one, weighed by how they did out of fold (stacking).

Class probabilities are pooled as  softmax(sum_m w_m log p_m + b log shares + c),  and numbers as
sum_m w_m y_m.  The weights start from a prior, and a few labels cannot move them far: so with few
labels the methods are blended, and only many labels single one out. The weights' sum is an inverse
temperature, and c has an offset for each class, so the same fit calibrates the probabilities.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pretextlab.arrays import Array

# The priors' standard deviations: of each weight's logarithm, of that of their sum, of b and of c.
WEIGHT_DEVIATION = 0.7
SHARPNESS_DEVIATION = 0.5
SHARES_DEVIATION = 0.5
OFFSET_DEVIATION = 0.5
# The prior mean of b. Heads that weigh the classes alike still keep a part of their shares.
SHARES_POWER = 0.5
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Blend:
    """The fitted weights by which several methods' outputs are pooled."""

    weights: Array  # (methods,)
    offsets: Array | None
    """Added to the classes' logits, (classes,). None for numbers."""
    floor: float | None = None
    """No number is predicted below it. It is 0 where no label is negative."""

    def __call__(self, outputs: Array) -> Array:
        """Pool outputs (methods, n, outputs) into probabilities (n, classes) or numbers (n, 1)."""
        if self.offsets is None:
            return self.floored(np.tensordot(self.weights, outputs, 1))
        logits = np.tensordot(self.weights, _logarithms(outputs), 1) + self.offsets
        return np.asarray(special.softmax(logits, axis=1))

    def floored(self, numbers: Array) -> Array:
        return numbers if self.floor is None else np.asarray(np.maximum(numbers, self.floor))

    def disagreement(self, outputs: Array) -> Array:
        """The methods' standard deviation (n,) on each row, for numbers (methods, n, 1)."""
        numbers = outputs[:, :, 0].astype(np.float64)
        return np.asarray(np.sqrt(self.shares @ np.square(numbers - self.shares @ numbers)))

    @property
    def shares(self) -> Array:
        """The weights (methods,), scaled to a sum of 1."""
        return np.asarray(self.weights / self.weights.sum())


def fit_blend(outputs: Array, labels: Array, prior: Array, class_sizes: Array | None) -> Blend:
    """Fit to out-of-fold `outputs` (methods, n, outputs) and `labels` (n,).

    `prior` (methods,) are the weights before any label is seen. `class_sizes` (classes,) counts all
    labels of each class, and is None for numbers.
    """
    prior = prior / prior.sum()
    if class_sizes is None:
        return Blend(_weights_for_numbers(outputs[:, :, 0], labels, prior), None)
    log_shares = np.log(np.maximum(class_sizes, 0.5) / (class_sizes.mean() or 0.5))
    logs = _logarithms(outputs)
    rows, methods = np.arange(len(labels)), len(prior)
    deviations = np.repeat(
        [WEIGHT_DEVIATION, SHARPNESS_DEVIATION, SHARES_DEVIATION, OFFSET_DEVIATION],
        [methods, 1, 1, len(class_sizes)],
    )

    def unpacked(steps: Array) -> tuple[Array, Array]:
        of_weights, sharpness, power, offsets = np.split(steps, methods + np.arange(3))
        shares = special.softmax(np.log(prior) + of_weights)
        return shares * np.exp(sharpness), (SHARES_POWER + power) * log_shares + offsets

    def loss(steps: Array) -> tuple[float, Array]:
        weights, offsets = unpacked(steps)
        pooled = special.log_softmax(np.tensordot(weights, logs, 1) + offsets, axis=1)
        residuals = np.exp(pooled)
        residuals[rows, labels] -= 1
        by_weight, by_class = weights * np.tensordot(logs, residuals, 2), residuals.sum(axis=0)
        of_shares = by_weight - weights / weights.sum() * by_weight.sum()
        gradient = np.hstack([of_shares, by_weight.sum(), by_class @ log_shares, by_class])
        penalty = np.square(steps / deviations).sum() / 2
        return float(penalty - pooled[rows, labels].sum()), gradient + steps / deviations**2

    limits = [(-8, 8)] * len(deviations)
    best = optimize.minimize(loss, np.zeros(len(deviations)), jac=True, bounds=limits, tol=1e-7)
    return Blend(*unpacked(best.x))


def _weights_for_numbers(outputs: Array, labels: Array, prior: Array) -> Array:
    """The most probable weighted mean, under Gaussian errors of unknown size."""
    errors = outputs.astype(np.float64) - labels
    if not errors.any():
        return prior
    covariance = errors @ errors.T / np.square(prior @ errors).mean().clip(1e-300)

    def loss(steps: Array) -> tuple[float, Array]:
        weights = special.softmax(np.log(prior) + steps)
        squared = max(weights @ covariance @ weights, 1e-12)
        slope = len(labels) * covariance @ weights / squared
        penalty = np.square(steps / WEIGHT_DEVIATION).sum() / 2
        gradient = weights * (slope - weights @ slope) + steps / WEIGHT_DEVIATION**2
        return float(len(labels) / 2 * np.log(squared) + penalty), gradient

    best = optimize.minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B")
    return np.asarray(special.softmax(np.log(prior) + best.x))


def _logarithms(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, SMALLEST_PROBABILITY), dtype=np.float64))
