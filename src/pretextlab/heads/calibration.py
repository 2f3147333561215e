"""Probabilities from scores: softmax(sharpness * scores), known as temperature scaling.

Each tag has a sigmoid instead. All tags share its two parameters, since most have few rows.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing

MAX_ROWS = 500
# The prior's standard deviation of log(sharpness): a few labels cannot move it far.
PRIOR_DEVIATION = 0.7
# The sigmoid that typically suits least-squares estimates of tags, as in `tag_probabilities`,
# and the prior's standard deviations of its logarithms.
USUAL_SIGMOID, SIGMOID_DEVIATIONS = (3.0, 1.1), (PRIOR_DEVIATION, 0.2)


def softmax(logits: Array) -> Array:
    """The softmax of each row of (n, classes)."""
    shifted = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))


def probabilities_of_logits(logits: Array) -> Array:
    """(n, classes), from logits of that shape. Two classes may come as the log-odds, (n, 1)."""
    return softmax(np.pad(logits, ((0, 0), (1, 0))) if logits.shape[1] == 1 else logits)


def usual_sharpness(classes: int) -> float:
    """The sharpness that typically suits least-squares estimates of a one-hot label."""
    return float(3.5 * np.log(classes + 0.5))


def calibration_rows(codes: Array) -> Array:
    """The positions of at most MAX_ROWS rows that can be left out: their class has another."""
    counts = np.bincount(codes)
    rows = np.flatnonzero(counts[codes] > 1)
    return rows[:: 1 + len(rows) // MAX_ROWS]


def fit_sharpness(held_out: Array, codes: Array, usual: float) -> float:
    """The most probable sharpness, given scores (n, classes) made without each row's label."""
    with importing:
        from scipy.optimize import minimize_scalar

    gaps = held_out - held_out.max(axis=1, keepdims=True)
    own = gaps[np.arange(len(codes)), codes].sum()

    def loss(step: float) -> float:
        sharpness = usual * np.exp(step)
        log_loss = np.log(np.exp(sharpness * gaps).sum(axis=1)).sum() - sharpness * own
        return float(log_loss + (step / PRIOR_DEVIATION) ** 2 / 2)

    best = minimize_scalar(loss, bounds=(-6, 6), method="bounded", options={"xatol": 0.02})
    return float(usual * np.exp(best.x))


def tag_probabilities(
    scores: Array, shares: Array, sigmoid: Sequence[float] = USUAL_SIGMOID
) -> Array:
    """(n, tags), from least-squares estimates of tags that `shares` (tags,) of the rows have."""
    return np.asarray(expit(_tag_terms(scores, shares) @ sigmoid))


def fit_sigmoid(held_out: Array, tags: Array, shares: Array, count: int) -> list[float]:
    """The most probable sigmoid, given scores (n, tags) made without each of n of `count` rows."""
    with importing:
        from scipy.optimize import minimize

    # Leaving a row out moves the intercept away from its own tags, which says nothing of new rows.
    terms = _tag_terms(held_out + (tags - shares) / (count - 1), shares).reshape(-1, 2)
    truth = tags.ravel()

    def loss(steps: Array) -> tuple[float, Array]:
        sigmoid, prior = USUAL_SIGMOID * np.exp(steps), steps / SIGMOID_DEVIATIONS
        logits = terms @ sigmoid
        log_loss = np.logaddexp(0, logits).sum() - logits @ truth
        slopes = sigmoid * ((expit(logits) - truth) @ terms)
        return log_loss + prior @ prior / 2, slopes + prior / SIGMOID_DEVIATIONS

    best = minimize(loss, np.zeros(2), jac=True, bounds=[(-6, 6)] * 2, tol=1e-4)
    return [float(value) for value in USUAL_SIGMOID * np.exp(best.x)]


def _tag_terms(scores: Array, shares: Array) -> Array:
    """(n, tags, 2): a score's distance from its tag's share, in deviations, and its log-odds."""
    standard = (scores - shares) / np.sqrt(shares * (1 - shares))
    return np.stack(np.broadcast_arrays(standard, logit(shares)), axis=-1)
