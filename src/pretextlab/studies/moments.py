"""Least squares from means and covariances, so that one pass over the rows serves many fits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pretextlab.arrays import Array


@dataclass(frozen=True)
class JointMoments:
    """Of inputs x (d,) and targets t (k,), in a sample or in the population."""

    mean: Array  # (d,)
    target_mean: Array  # (k,)
    covariance: Array  # (d, d)
    cross: Array  # (d, k)

    @cached_property
    def slopes(self) -> Array:
        """The least-squares coefficients (d, k) of t on x."""
        return np.linalg.solve(self.covariance, self.cross)

    def probes(self, psi: Array, ranks: Iterable[int]) -> list[Array]:
        """Least squares on the top principal components of x @ psi, as (d, k) for each rank."""
        values, vectors = np.linalg.eigh(psi.T @ self.covariance @ psi)
        kept = np.flatnonzero(values > 1e-11 * values[-1])[::-1]
        components = psi @ (vectors[:, kept] / np.sqrt(values[kept]))
        weights = components.T @ self.cross
        return [components[:, :rank] @ weights[:rank] for rank in ranks]

    def intercept(self, slopes: Array) -> Array:
        return np.asarray(self.target_mean - self.mean @ slopes)

    def excess_risk(self, slopes: Array, intercept: Array) -> float:
        """E|prediction - best linear prediction|^2 where these are the population's moments."""
        gap, offset = slopes - self.slopes, intercept - self.intercept(slopes)
        return float(np.vdot(gap, self.covariance @ gap) + offset @ offset)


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
