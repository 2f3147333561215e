"""Probabilities from scores: softmax(sharpness * scores), known as temperature scaling."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.execution.imports import importing

MAX_ROWS = 500
# The prior's standard deviation of log(sharpness): a few labels cannot move it far.
PRIOR_DEVIATION = 0.7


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
