"""Several methods' outputs as one, weighed by how they did out of fold (stacking).

Class probabilities are pooled as  softmax(sum_m w_m log p_m + b log shares + c),  and numbers as
sum_m w_m y_m.  The weights start from a prior, and a few labels cannot move them far: so with few
labels the methods are blended, and only many labels single one out. The weights' sum is an inverse
temperature, and c has an offset for each class, so the same fit calibrates the probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing
from pretextlab.heads.calibration import softmax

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
        return softmax(np.tensordot(self.weights, _logarithms(outputs), 1) + self.offsets)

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
    logs, methods = _logarithms(outputs), len(prior)
    of_own = logs[:, np.arange(len(labels)), labels].sum(axis=1)
    counts = np.bincount(labels, minlength=len(class_sizes))
    # Classes first, since NumPy is slow to add up short rows.
    shape, logs = logs.shape[:0:-1], logs.transpose(0, 2, 1).reshape(methods, -1)
    deviations = np.repeat(
        [WEIGHT_DEVIATION, SHARPNESS_DEVIATION, SHARES_DEVIATION, OFFSET_DEVIATION],
        [methods, 1, 1, len(class_sizes)],
    )

    def unpacked(steps: Array) -> tuple[Array, Array]:
        sharpness, power, offsets = steps[methods], steps[methods + 1], steps[methods + 2 :]
        weights = moved(prior, steps[:methods]) * np.exp(sharpness)
        return weights, (SHARES_POWER + power) * log_shares + offsets

    def loss(steps: Array) -> tuple[float, Array]:
        weights, offsets = unpacked(steps)
        pooled = (weights @ logs).reshape(shape)
        pooled += offsets[:, None]
        pooled -= (highest := pooled.max(axis=0))
        pooled /= (sums := np.exp(pooled, out=pooled).sum(axis=0))
        log_loss = (highest + np.log(sums)).sum() - weights @ of_own - offsets @ counts
        by_weight = weights * (logs @ pooled.ravel() - of_own)
        by_class = pooled.sum(axis=1) - counts
        of_shares = by_weight - weights / weights.sum() * by_weight.sum()
        gradient = np.concatenate([of_shares, [by_weight.sum(), by_class @ log_shares], by_class])
        return float(log_loss), gradient

    # Roughly the labels' information on each step. It only decides how soon the optimum is found.
    of_all = np.append(len(labels) * np.append(prior / 4, 1), counts @ log_shares**2)
    return Blend(*unpacked(most_probable(loss, deviations, 1e-5, np.append(of_all, counts) / 4)))


def moved(prior: Array, steps: Array) -> Array:
    """Weights (methods,) that sum to 1, whose logarithms are `steps` away from the `prior`'s."""
    weights = prior * np.exp(steps)
    return np.asarray(weights / weights.sum())


def most_probable(
    loss: Callable[[Array], tuple[float, Array]],
    deviations: Array,
    tolerance: float,
    curvatures: Array | float = 0.0,
) -> Array:
    """Minimise a `loss` with its gradient, under Gaussian priors around 0 of these `deviations`."""
    with importing:
        from scipy.optimize import Bounds, minimize

    units = 1 / np.sqrt(curvatures + 1 / deviations**2)

    def penalised(point: Array) -> tuple[float, Array]:
        steps = units * point
        (value, gradient), pull = loss(steps), steps / deviations**2
        return value + pull @ steps / 2, units * (gradient + pull)

    start, limits = np.zeros(len(units)), Bounds(-8 / units, 8 / units)
    return np.asarray(units * minimize(penalised, start, jac=True, bounds=limits, tol=tolerance).x)


def _weights_for_numbers(outputs: Array, labels: Array, prior: Array) -> Array:
    """The most probable weighted mean, under Gaussian errors of unknown size."""
    errors = outputs.astype(np.float64) - labels
    if not errors.any():
        return prior
    covariance = errors @ errors.T / np.square(prior @ errors).mean().clip(1e-300)

    def loss(steps: Array) -> tuple[float, Array]:
        weights = moved(prior, steps)
        squared = max(weights @ covariance @ weights, 1e-12)
        slope = len(labels) * covariance @ weights / squared
        return float(len(labels) / 2 * np.log(squared)), weights * (slope - weights @ slope)

    return moved(prior, most_probable(loss, np.full(len(prior), WEIGHT_DEVIATION), 1e-9))


def _logarithms(probabilities: Array) -> Array:
    return np.asarray(np.log(np.maximum(probabilities, SMALLEST_PROBABILITY), dtype=np.float64))
