"""The blend and the decision for tags, each of which is a question of yes or no.

The methods' log-odds are pooled as  sum_m w_m logit p_m + b + c,  where all tags share the weights
and b, since most have few rows, and c has a small offset for each.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pretextlab.arrays import Array
from pretextlab.model.blend import (
    SHARPNESS_DEVIATION,
    SMALLEST_PROBABILITY,
    WEIGHT_DEVIATION,
    Blend,
    most_probable,
    moved,
)
from pretextlab.model.decision import Decision

# The priors' standard deviations of b and of c.
SHARED_DEVIATION, OFFSET_DEVIATION = 1.0, 0.3
# F1 alone would give a tag that cannot be told to nearly every row (Lipton et al. 2014). So a tag
# goes to at most this many times the rows that are expected to have it.
MOST_EXCESS = 1.5


@dataclass(frozen=True)
class TagBlend(Blend):
    """A blend whose `offsets` (tags,) are added to the tags' log-odds."""

    def __call__(self, outputs: Array) -> Array:
        """Pool outputs (methods, n, tags) into probabilities (n, tags)."""
        pooled = np.tensordot(self.weights, _log_odds(outputs), 1)
        return np.asarray(special.expit(pooled + self.offsets))


@dataclass(frozen=True)
class TagDecision(Decision):
    """The rule that gives a row each tag whose probability is above its threshold."""

    def __call__(self, probabilities: Array) -> Array:
        """Which rows have which tags, (n, tags)."""
        return np.asarray(probabilities > self.thresholds)

    def marks(self, decided: Array) -> Array:
        return decided

    def confidence(self, decided: Array, probabilities: Array) -> Array:
        """The probability (n,) that no tag is missing and none too many."""
        return np.asarray(np.where(decided, probabilities, 1 - probabilities).prod(axis=1))


def fit_tag_blend(outputs: Array, tags: Array, prior: Array) -> TagBlend:
    """Fit to out-of-fold `outputs` (methods, n, tags) and the truth values `tags` (n, tags).

    `prior` (methods,) are the weights before any label is seen.
    """
    odds, methods = _log_odds(outputs), len(prior)
    deviations = np.repeat(
        [WEIGHT_DEVIATION, SHARPNESS_DEVIATION, SHARED_DEVIATION, OFFSET_DEVIATION],
        [methods, 1, 1, tags.shape[1]],
    )

    def unpacked(steps: Array) -> tuple[Array, Array]:
        of_weights, sharpness, shared, offsets = np.split(steps, methods + np.arange(3))
        return moved(prior, of_weights) * np.exp(sharpness), shared + offsets

    def loss(steps: Array) -> tuple[float, Array]:
        weights, offsets = unpacked(steps)
        pooled = np.tensordot(weights, odds, 1) + offsets
        probabilities = special.expit(pooled)
        residuals = probabilities - tags
        by_weight, by_tag = weights * np.tensordot(odds, residuals, 2), residuals.sum(axis=0)
        of_shares = by_weight - weights / weights.sum() * by_weight.sum()
        gradient = np.hstack([of_shares, by_weight.sum(), by_tag.sum(), by_tag])
        return float(np.logaddexp(0, pooled).sum() - pooled[tags].sum()), gradient

    return TagBlend(*unpacked(most_probable(loss, deviations, 1e-6)))


def best_thresholds(probabilities: Array) -> TagDecision:
    """For each tag, the threshold with the best F1 on rows with these `probabilities` (m, tags).

    For calibrated probabilities that is half the best F1 itself, and so at most 0.5.
    """
    rows, count = probabilities.shape
    if not rows:
        return TagDecision(np.ones(count), np.full(count, 0.5))
    falling, expected = -np.sort(-probabilities, axis=0), probabilities.sum(axis=0)
    f1 = 2 * falling.cumsum(axis=0) / (np.arange(1, rows + 1)[:, None] + expected)
    most = np.round(MOST_EXCESS * expected).astype(int).clip(max=rows)
    first_too_many = np.pad(falling, ((0, 1), (0, 0)))[most, np.arange(count)]
    return TagDecision(np.ones(count), np.clip(first_too_many, f1.max(axis=0) / 2, 0.5))


def _log_odds(probabilities: Array) -> Array:
    inside = probabilities.astype(np.float64).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return np.asarray(special.logit(inside))
