"""A test of conditional independence that permutes X2 within classes."""

from collections.abc import Callable

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Conditioning
from pretextlab.diagnostics.estimator import row_products

# n * p * d2 up to which every permutation gets its own cross-product.
FULL_STATISTIC_WORK = 10_000_000


def permutation_p_value(
    R1: Array, R2: Array, given: Conditioning, permutations: int, rng: np.random.Generator
) -> float:
    """The p-value for residuals R1 (n, p) and R2 (n, d2). It is exact given classes alone."""
    R1, R2 = R1.astype(np.float32, copy=False), R2.astype(np.float32, copy=False)
    if R1.size * R2.shape[1] <= FULL_STATISTIC_WORK:
        strata, (observed, statistic) = given.strata, _full_statistic(R1, R2, given)
    else:
        learning, testing = np.array_split(rng.permutation(len(R1)), 2)
        strata = given.strata[testing]
        observed, statistic = _split_statistic(R1, R2, learning, testing)
    members = np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
    orders = np.empty((permutations, len(strata)), dtype=np.int32)
    for rows in members:
        orders[:, rows] = rng.permuted(np.tile(rows, (permutations, 1)), axis=1)
    # Ties, which discrete data has, must count although rounding may split them.
    reached = sum(statistic(order) >= observed - 1e-5 * abs(observed) for order in orders)
    return (1 + reached) / (1 + permutations)


def _full_statistic(
    R1: Array, R2: Array, given: Conditioning
) -> tuple[float, Callable[[Array], float]]:
    """|R1'R2|^2 without its i = j terms."""
    lengths1, lengths2 = row_products(R1, R1), row_products(R2, R2)
    # Permuted residuals are still centred in each class, but no longer fitted to the numbers.
    permuted_weights = lengths1 / (1 - 1 / given.sizes[given.strata])

    def statistic(order: Array, weights: Array = permuted_weights) -> float:
        products = (R1.T @ R2.take(order, axis=0)).astype(np.float64)
        return float(np.vdot(products, products) - weights @ lengths2[order])

    return statistic(np.arange(len(R1)), lengths1 / (1 - given.leverage)), statistic


def _split_statistic(
    R1: Array, R2: Array, learning: Array, testing: Array
) -> tuple[float, Callable[[Array], float]]:
    """The inner product of two halves' cross-products, of which only one half is permuted.

    A permutation then costs n * d2 rather than n * p * d2. The test stays exact and sees every
    direction, and near independence its signal-to-noise ratio falls by just a factor of sqrt(2).
    """
    predicted = R1[testing] @ (R1[learning].T @ R2[learning])
    targets = R2[testing]

    def statistic(order: Array) -> float:
        return float(np.vdot(predicted, targets.take(order, axis=0)))

    return statistic(np.arange(len(testing))), statistic
