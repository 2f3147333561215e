"""Compiled loops over CSR rows and blocks of targets.

Each runs on one thread, releases the GIL and shares nothing, so callers choose the parallelism.
"""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel
from pretextlab.ridge.kernels.simd import WIDTH, convert, load, store, zeros


@kernel
def gram_times(
    indptr: Array,
    indices: Array,
    data: Array,
    weights: Array,
    centre: Array,
    p: Array,
    out: Array,
    total: Array,
) -> None:
    """With t = weights * (X - centre) p, sets out = X't and total = the sum of t.

    p and out are (d, 16), total is (1, 16). Both products of a row run while it is in the cache.
    """
    at_centre, summed = zeros(p), zeros(p)
    for column in range(len(centre)):
        at_centre = at_centre + load(p, column) * centre[column]
        store(out, column, zeros(p))
    for row in range(len(weights)):
        first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        t = zeros(p)
        for at in range(first, last):
            t = t + load(p, indices[at]) * data[at]
        t = (t - at_centre) * weights[row]
        summed = summed + t
        for at in range(first, last):
            store(out, indices[at], load(out, indices[at]) + t * data[at])
    store(total, 0, summed)


@kernel
def add_centred(product: Array, centre: Array, total: Array, out: Array) -> None:
    """out += product - outer(centre, total), in the precision of out."""
    summed = convert(load(total, 0), out)
    for column in range(len(centre)):
        centred = convert(load(product, column), out) - summed * centre[column]
        store(out, column, load(out, column) + centred)


@kernel
def cross(indptr: Array, indices: Array, data: Array, weights: Array, y: Array, out: Array) -> None:
    """out (d, 16) += X'(weights * y), for a block of centred targets y (n, 16)."""
    for row in range(len(weights)):
        t = load(y, row) * weights[row]
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            store(out, indices[at], load(out, indices[at]) + t * data[at])


@kernel
def squared_error(
    indptr: Array, indices: Array, data: Array, weights: Array, y: Array, centre: Array, coef: Array
) -> float:
    """The weighted sum of |(x - centre) coef - y|^2, for a block of centred targets y (n, 16)."""
    at_centre, squares = zeros(coef), zeros(coef)
    for column in range(len(centre)):
        at_centre = at_centre + load(coef, column) * centre[column]
    for row in range(len(weights)):
        error = load(y, row) + at_centre
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            error = error - load(coef, indices[at]) * data[at]
        squares = squares + error * error * weights[row]
    summed = np.empty((1, WIDTH))
    store(summed, 0, squares)
    return float(summed.sum())


@kernel
def project(y: Array, y_mean: Array, directions: Array, out: Array) -> None:
    """out (n, 16) = (y - y_mean) directions. BLAS would leave its threads spinning against ours."""
    for row in range(len(y)):
        mixed = zeros(out)
        for target in range(len(y_mean)):
            mixed = mixed + load(directions, target) * (y[row, target] - y_mean[target])
        store(out, row, mixed)


@kernel
def take_block(y: Array, order: Array, first: int, y_mean: Array, out: Array) -> None:
    """out = y[order, first:first + k] - y_mean, with k = len(y_mean), padded with zeros."""
    for row in range(len(order)):
        store(out, row, zeros(out))
        targets = y[order[row], first:]
        for target in range(len(y_mean)):
            out[row, target] = targets[target] - y_mean[target]


@kernel
def column_moments(
    indptr: Array, indices: Array, data: Array, weights: Array, n_columns: int
) -> tuple[Array, Array]:
    """Weighted sums of each column and of its squares."""
    sums, squares = np.zeros(n_columns), np.zeros(n_columns)
    for row in range(len(weights)):
        for at in range(indptr[row], indptr[row + 1]):
            weighted = weights[row] * data[at]
            sums[indices[at]] += weighted
            squares[indices[at]] += weighted * data[at]
    return sums, squares


@kernel
def weighted_sum(values: Array, weights: Array) -> Array:
    """weights' values in float64, with no float64 copy of the values."""
    total = np.zeros(values.shape[1])
    for row in range(len(weights)):
        weight, line = weights[row], values[row]
        if weight:
            for column in range(len(total)):
                total[column] += weight * line[column]
    return total
