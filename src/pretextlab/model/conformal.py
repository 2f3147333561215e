"""Intervals for predicted numbers, from errors out of fold: normalised conformal prediction.

A row's interval is its prediction plus and minus  score x scale.  Its scale grows with how far the
blend's methods disagree on it, and rises or falls with the prediction. The score is a quantile of
the held-out labels' errors, each over its own scale (Papadopoulos et al. 2008).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pretextlab.arrays import Array
from pretextlab.errors import InputError

# That of the columns `low` and `high`.
LEVEL = 0.9
# The values tried, in deviations of their priors. A few labels cannot move them far.
STEPS = np.linspace(-4, 4, 33)
DOUBTS, TILTS = 0.7 * np.exp(STEPS), 0.4 * STEPS


def fewest_labels(level: float) -> int:
    """How many held-out labels an interval needs to cover with the probability `level`."""
    return math.ceil(round(level / (1 - level), 6))


@dataclass(frozen=True)
class Conformal:
    """What the held-out labels say of a blend's errors. It holds no label."""

    centre: float
    """The mean of the held-out predictions."""
    deviation: float
    """Their standard deviation."""
    doubt: float
    """How much the scale grows for each unit of disagreement."""
    tilt: float
    """The slope of its logarithm by the prediction."""
    blind: float
    """The scale for a row of which nothing is known."""
    scores: list[float]
    """The held-out labels' absolute errors over their scales, rising."""
    typical_scale: float
    """The median of those scales."""

    def scales(self, predicted: Array, disagreement: Array) -> Array:
        """(n,) for predictions (n,), and the methods' standard deviations around them (n,)."""
        position = _position(predicted, self.centre, self.deviation)
        return np.asarray((1 + self.doubt * disagreement) * np.exp(self.tilt * position))

    def allows(self, level: float) -> bool:
        """Whether enough labels were held out for intervals at `level`."""
        return len(self.scores) >= fewest_labels(level)

    def score(self, level: float) -> float:
        """The multiple of its scale within which a new row's error is, with that probability."""
        if not 0 < level < 1:
            raise InputError(f"The level is {level!r}. Give one between 0 and 1, such as 0.9.")
        if not self.allows(level):
            raise InputError(
                f"An interval at the level {level:g} needs {fewest_labels(level):,} labels that "
                f"can be held out, and this model had {len(self.scores):,}. Label more rows, or "
                "lower the level."
            )
        rank = math.ceil(round(level * (len(self.scores) + 1), 6))
        return self.scores[min(max(rank, 1), len(self.scores)) - 1]

    @property
    def typical_width(self) -> float | None:
        """The median width at LEVEL, before any end is cut off at 0. None with too few labels."""
        return 2 * self.typical_scale * self.score(LEVEL) if self.allows(LEVEL) else None


def fit_conformal(predicted: Array, disagreement: Array, labels: Array) -> Conformal:
    """Fit to the held-out `labels` (n,). The other arguments are as for `scales`."""
    if not len(labels):
        return Conformal(0.0, 0.0, 0.0, 0.0, 1.0, [], 1.0)
    errors, usual = np.abs(labels - predicted), float(disagreement.mean())
    centre, deviation = float(predicted.mean()), float(predicted.std())
    doubt = tilt = 0.0
    if errors.any():
        # Methods that agree but for rounding say nothing by it.
        usual = usual if usual > 1e-9 * errors.mean() else math.inf
        position = _position(predicted, centre, deviation)
        doubt, tilt = _most_probable(errors, disagreement / usual, position)
        doubt /= usual
    shaped = Conformal(centre, deviation, doubt, tilt, 1.0, [], 1.0)
    scales = shaped.scales(predicted, disagreement)
    scores = np.sort(errors / scales)
    blind = np.abs(labels - np.median(labels)).mean() / (scores.mean() or 1)
    typical = float(np.median(scales))
    return replace(shaped, blind=float(blind), scores=scores.tolist(), typical_scale=typical)


def _most_probable(errors: Array, disagreement: Array, position: Array) -> tuple[float, float]:
    """One of DOUBTS and one of TILTS, under Laplace errors of unknown size. All are (n,)."""
    by_doubt, by_tilt = np.log1p(np.outer(DOUBTS, disagreement)), np.outer(TILTS, position)
    sizes = (errors * np.exp(-by_doubt)) @ np.exp(-by_tilt).T
    of_doubt, of_tilt = (one.sum(axis=1) + STEPS**2 / 2 for one in (by_doubt, by_tilt))
    loss = len(errors) * np.log(sizes) + of_doubt[:, None] + of_tilt
    row, column = np.unravel_index(loss.argmin(), loss.shape)
    return float(DOUBTS[row]), float(TILTS[column])


def _position(predicted: Array, centre: float, deviation: float) -> Array:
    """(n,) between -1 and 1, so that no extreme prediction gets a scale near 0."""
    return np.asarray(np.tanh((predicted - centre) / (2 * deviation or math.inf)))
