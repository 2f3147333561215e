"""The squared norm of the whitened partial covariance, without the plug-in's bias."""

from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Conditioning

NORMAL_95 = 1.959964
# A row that alone holds a direction has leverage 1 and nothing to contribute.
MAX_LEVERAGE = 0.9


@dataclass(frozen=True)
class SquaredNorm:
    """An estimate of eps_CI^2, with its 95% interval."""

    value: float
    interval: tuple[float, float]
    cross: Array  # (p, d2): the plug-in whitened partial covariance


def row_products(left: Array, right: Array) -> Array:
    """(n,) in float64: the inner product of each pair of rows of two (n, d) arrays."""
    return np.einsum("ij,ij->i", left, right).astype(np.float64)  # type: ignore[no-any-return]


def squared_norm(
    whitened: Array, R1: Array, R2: Array, given: Conditioning, whitened_on: int
) -> SquaredNorm:
    """Estimate |E[r1 r2']|_F^2 from the residuals R1 (n, p) of `whitened`, and R2 (n, d2).

    |R1'R2|_F^2 is the sum over i, j of (r1_i . r1_j)(r2_i . r2_j). Its i = j terms are the
    plug-in's bias. They are removed with the factor that makes up for fitting the residuals, so
    that the mean over permutations within classes is exactly 0. Whitening on the same rows
    shrinks each row's other terms by one minus its leverage, which is undone as well.
    """
    rows, freedom = len(R1), given.freedom
    products = R1.T @ R2
    lengths = row_products(R1, R1)
    full_lengths = lengths / np.maximum(1 - given.leverage, 1e-9)
    own = full_lengths * row_products(R2, R2)
    unshrink = 1 / (1 - np.minimum(full_lengths / whitened_on, MAX_LEVERAGE))
    # Each direction of X1 that the label explains cost the whitening one degree of freedom.
    explained = row_products(whitened, whitened).mean() - lengths.mean()
    unshrink *= 1 - (2 + explained) / whitened_on
    shares = (row_products(R1, R2 @ products.T) - own) * unshrink * rows / (freedom * (freedom - 1))
    value = float(shares.mean())

    # A row moves the estimate through both of its factors, and back through the whitening.
    cross = products / rows
    through_whitening = row_products(whitened @ (cross @ cross.T), whitened)
    plug_in = float((cross.astype(np.float64) ** 2).sum())
    signal_share = np.clip(value / plug_in, 0, 1) if plug_in else 0.0
    influence = 2 * shares - through_whitening * signal_share * rows / whitened_on
    margin = NORMAL_95 * float(influence.std() / np.sqrt(freedom - 1))
    return SquaredNorm(value, (value - margin, value + margin), cross)
