"""Least squares from means and covariances, so that one pass over the rows serves many fits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.whitening import inverse_root


@dataclass(frozen=True)
class JointMoments:
    """The means and covariances of inputs x (d,) and targets t (k,), of a sample or population."""

    mean: Array  # (d,)
    target_mean: Array  # (k,)
    covariance: Array  # (d, d)
    cross: Array  # (d, k)

    @cached_property
    def slopes(self) -> Array:
        """The least-squares coefficients (d, k) of t on x."""
        return np.linalg.solve(self.covariance, self.cross)

    def probes(self, psi: Array, ranks: Iterable[int]) -> list[Array]:
        """Regress t on the top components of x @ psi (d, p). Gives slopes (d, k) for each rank."""
        components = psi @ inverse_root(psi.T @ self.covariance @ psi)[0]
        weights = components.T @ self.cross
        return [components[:, :rank] @ weights[:rank] for rank in ranks]

    def predict(self, X: Array, rank: int | None = None) -> Array:
        """Predict t (n, k) for X (n, d), by regression on all or the top `rank` components of x."""
        (slopes,) = self.probes(np.eye(X.shape[1]), [X.shape[1] if rank is None else rank])
        return np.asarray(X @ slopes + self.intercept(slopes))

    def variance_of(self, slopes: Array) -> float:
        """The total variance of x @ slopes, for `slopes` (d, k)."""
        return float(np.vdot(slopes, self.covariance @ slopes))

    def intercept(self, slopes: Array) -> Array:
        """The best intercept (k,) for these `slopes` (d, k)."""
        return np.asarray(self.target_mean - self.mean @ slopes)

    def excess_risk(self, slopes: Array, intercept: Array) -> float:
        """E|prediction - best linear prediction|^2 where these are the population's moments."""
        gap, offset = slopes - self.slopes, intercept - self.intercept(slopes)
        return self.variance_of(gap) + float(offset @ offset)


def sample_moments(X: Array, targets: Array) -> JointMoments:
    """The moments of X (n, d) and targets (n, k)."""
    return prefix_moments(X, targets, [len(X)])[len(X)]


def prefix_moments(X: Array, targets: Array, sizes: Iterable[int]) -> dict[int, JointMoments]:
    """The moments of the first n rows of X (N, d) and targets (N, k), for each n in `sizes`."""
    found, start = {}, 0
    sums = [np.zeros(()) for _ in range(4)]
    for size in sorted(set(sizes)):
        x, t, ones = X[start:size], targets[start:size], np.ones(size - start)
        sums = [a + b for a, b in zip(sums, (ones @ x, ones @ t, x.T @ x, x.T @ t), strict=True)]
        mean, target_mean, squares, products = (total / size for total in sums)
        found[size] = JointMoments(
            mean,
            target_mean,
            squares - np.outer(mean, mean),
            products - np.outer(mean, target_mean),
        )
        start = size
    return found
