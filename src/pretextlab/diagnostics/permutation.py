"""A test of conditional independence that permutes X2 within classes."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Conditioning
from pretextlab.diagnostics.estimator import row_products

# Up to this n * p * d2, the whole statistic is computed anew for every permutation.
FULL_STATISTIC_WORK = 10_000_000
BLOCK_ROWS = 256


def permutation_p_value(
    R1: Array, R2: Array, given: Conditioning, permutations: int, rng: np.random.Generator
) -> float:
    """The p-value for residuals R1 (n, p) and R2 (n, d2). It is exact given classes alone."""
    R1, R2 = R1.astype(np.float32, copy=False), R2.astype(np.float32, copy=False)
    small = R1.size * R2.shape[1] <= FULL_STATISTIC_WORK
    test = _full_statistic if small else _split_statistic
    observed, permuted = test(R1, R2, given, permutations, rng)
    # Ties, which discrete data has, must count although rounding may split them.
    reached = np.count_nonzero(permuted >= observed - 1e-5 * abs(observed))
    return (1 + int(reached)) / (1 + permutations)


def _full_statistic(
    R1: Array, R2: Array, given: Conditioning, permutations: int, rng: np.random.Generator
) -> tuple[float, Array]:
    """|R1'R2|^2 without its i = j terms: as observed, and (permutations,) when permuted."""
    lengths1, lengths2 = row_products(R1, R1), row_products(R2, R2)

    def statistic(order: Array, weights: Array) -> float:
        products = (R1.T @ R2.take(order, axis=0)).astype(np.float64)
        return float(np.vdot(products, products) - weights @ lengths2[order])

    orders = np.empty((permutations, len(R1)), dtype=np.int32)
    for rows in _members(given.strata):
        orders[:, rows] = rng.permuted(np.tile(rows, (permutations, 1)), axis=1)
    # Permuted residuals are still centred in each class, but no longer fitted to the numbers.
    weights = lengths1 / (1 - 1 / given.sizes[given.strata])
    observed = statistic(np.arange(len(R1)), lengths1 / np.maximum(1 - given.leverage, 1e-9))
    # They also spread over the dimensions that the numbers took, which narrows the statistic.
    widening = (len(R1) - len(given.sizes)) / given.freedom
    return observed, widening * np.array([statistic(order, weights) for order in orders])


def _split_statistic(
    R1: Array, R2: Array, given: Conditioning, permutations: int, rng: np.random.Generator
) -> tuple[float, Array]:
    """The inner product of two halves' cross-products, of which only one half is permuted.

    Rows move within blocks of one class, whose scores are worked out once, so a permutation costs
    n rather than n * p * d2. The test stays exact and sees every direction. Near independence its
    signal-to-noise ratio falls by a factor of sqrt(2).
    """
    learning, testing = np.array_split(rng.permutation(len(R1)), 2)
    learned = R1[learning].T @ R2[learning]
    observed, permuted = 0.0, np.zeros(permutations)
    for members in _members(given.strata[testing]):
        for block in np.array_split(testing[members], 1 + len(members) // BLOCK_ROWS):
            scores = (R1[block] @ learned @ R2[block].T).astype(np.float64)
            places = np.arange(len(block))
            orders = rng.permuted(np.tile(places, (permutations, 1)), axis=1)
            observed += np.trace(scores)
            permuted += scores[places, orders].sum(axis=1)
    return observed, permuted


def _members(strata: Array) -> list[Array]:
    """The positions of the rows in each stratum."""
    return np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
