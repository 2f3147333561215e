"""beta: how strongly X2 depends on the direction of the label that it depends on least."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Conditioning

# The level of the test of the rank, and the rows that its noise is estimated from.
RANK_LEVEL = 0.01
NOISE_ROWS = 500


@dataclass(frozen=True)
class Beta:
    """An estimate of beta, which can be trusted if `rank` reaches `needed_rank`."""

    value: float
    rank: int
    """Directions of Ybar on which X2 depends by more than sampling noise."""
    needed_rank: int
    """Directions that Ybar has."""

    def flags(self) -> list[str]:
        if self.rank == self.needed_rank:
            return []
        meaning = "beta is 0" if self.value == 0 else "beta may be mostly noise, and truly 0"
        return [
            f"X2 depends measurably on {self.rank} of the {self.needed_rank} directions of what "
            f"is conditioned on, so {meaning}."
        ]


def beta_from_covariances(label_with_ybar: Array, x2_with_ybar: Array) -> float:
    """1 / |S(Y, Ybar) S(X2, Ybar)^+|_2, from matrices of shape (k, m) and (d2, m).

    The pseudo-inverse would silently skip a direction of Y that X2 misses; that gives 0 here.
    """
    probe = label_with_ybar @ np.linalg.pinv(x2_with_ybar, rtol=1e-6)
    missed = np.linalg.norm(label_with_ybar - probe @ x2_with_ybar)
    if not probe.any() or missed > 1e-5 * np.linalg.norm(label_with_ybar):
        return 0.0
    return float(1 / np.linalg.norm(probe, 2))


def estimate_beta(X2: Array, Y: Array, given: Conditioning) -> Beta:
    """The plug-in beta of X2 (n, d2) and Y (n, k), with a check of the rank that it assumes."""
    signal = given.covariance(X2)
    value = beta_from_covariances(given.covariance(Y), signal)
    return Beta(value, _measurable_rank(signal, given.residuals(X2), given.freedom), given.rank)


def _measurable_rank(signal: Array, residuals: Array, freedom: int) -> int:
    """Take singular directions of `signal` (d2, m) until the rest is no larger than noise.

    Each column of pure noise has a squared norm of tr(S22.Y) / n, and is about a scaled
    chi-square whose degrees of freedom are the effective dimension of the residuals.
    """
    directions, values, _ = np.linalg.svd(signal, full_matrices=False)
    total = float(np.einsum("ij,ij->i", residuals, residuals).sum(dtype=np.float64)) / freedom
    along = ((residuals @ directions.astype(residuals.dtype)) ** 2).sum(axis=0) / freedom
    sample = residuals[:: max(1, len(residuals) // NOISE_ROWS)].astype(np.float64)
    products = sample @ sample.T
    mean_square = np.mean(products[np.triu_indices(len(sample), 1)] ** 2)
    dimension = max(1.0, np.diag(products).mean() ** 2 / mean_square) if mean_square else 1.0
    for rank in range(len(values)):
        left = signal.shape[1] - rank
        noise = (total - along[:rank].sum()) / len(residuals)
        degrees = max(1.0, dimension - rank)
        threshold = noise * chdtri(left * degrees, RANK_LEVEL) / degrees
        if (values[rank:] ** 2).sum() <= max(threshold, 1e-12 * values[0] ** 2):
            return rank
    return len(values)
