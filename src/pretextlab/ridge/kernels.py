"""Compiled loops over CSR rows and blocks of targets.

Each runs on one thread, releases the GIL and shares nothing, so callers choose the parallelism.
"""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.compiled import kernel
from pretextlab.ridge.lanes import WIDTH, load, store, zeros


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
    for column in range(len(centre)):
        for lane in range(WIDTH):
            out[column, lane] += product[column, lane] - centre[column] * total[0, lane]


@kernel
def add_cross(
    indptr: Array,
    indices: Array,
    data: Array,
    weights: Array,
    order: Array,
    y: Array,
    first: int,
    y_mean: Array,
    out: Array,
) -> None:
    """out[:, :k] += X'(weights * (y[order, first:first + k] - y_mean)), with k = len(y_mean)."""
    centred = np.empty(len(y_mean))
    for row in range(len(weights)):
        targets = y[order[row], first:]
        for target in range(len(centred)):
            centred[target] = weights[row] * (targets[target] - y_mean[target])
        for at in range(indptr[row], indptr[row + 1]):
            line, value = out[indices[at]], data[at]
            for target in range(len(centred)):
                line[target] += value * centred[target]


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
def conjugate_step(
    p: Array,
    q: Array,
    x: Array,
    r: Array,
    alpha: float,
    preconditioner: Array,
    metric: Array,
    norms: Array,
) -> None:
    """One step of conjugate gradients on G + alpha I, given q = G p. Updates p, x and r in place.

    norms is (3, 16): r'(preconditioner r) before and after the step, r'(metric r), and x'x.
    """
    curvature = zeros(p)
    for column in range(len(p)):
        direction = load(p, column)
        curvature = curvature + direction * (load(q, column) + direction * alpha)
    store(norms, 1, curvature)
    ratios = np.empty((2, WIDTH), p.dtype)
    for lane in range(WIDTH):
        ratios[0, lane] = norms[0, lane] / norms[1, lane] if norms[1, lane] > 0 else 0
        ratios[1, lane] = norms[0, lane]

    length, energy, size = load(ratios, 0), zeros(p), zeros(p)
    for column in range(len(p)):
        residual = load(r, column) - length * (load(q, column) + load(p, column) * alpha)
        store(r, column, residual)
        energy = energy + residual * (residual * preconditioner[column])
        size = size + residual * (residual * metric[column])
    store(norms, 0, energy)
    store(norms, 1, size)
    for lane in range(WIDTH):
        ratios[1, lane] = norms[0, lane] / ratios[1, lane] if ratios[1, lane] > 0 else 0

    carried, reach = load(ratios, 1), zeros(p)
    for column in range(len(p)):
        direction = load(p, column)
        solution = load(x, column) + length * direction
        store(x, column, solution)
        reach = reach + solution * solution
        store(p, column, load(r, column) * preconditioner[column] + carried * direction)
    store(norms, 2, reach)


@kernel
def start_conjugate(
    residual: Array, scale: Array, preconditioner: Array, p: Array, r: Array, norms: Array
) -> None:
    """Rounds residual * scale into r, and sets p and norms[0] for the first step."""
    for column in range(len(p)):
        for lane in range(WIDTH):
            r[column, lane] = residual[column, lane] * scale[lane]
    energy = zeros(p)
    for column in range(len(p)):
        direction = load(r, column) * preconditioner[column]
        store(p, column, direction)
        energy = energy + direction * load(r, column)
    store(norms, 0, energy)


@kernel
def add_scaled(step: Array, scale: Array, out: Array) -> None:
    for column in range(len(out)):
        for lane in range(WIDTH):
            out[column, lane] += step[column, lane] * scale[lane]


@kernel
def finish_residual(
    b: Array, w: Array, alpha: float, metric: Array, q: Array, norms: Array
) -> None:
    """Turns q = G w into the residual r. norms is (3, 16): b'(metric b), r'(metric r) and w'w."""
    given, size, reach = zeros(w), zeros(w), zeros(w)
    for column in range(len(w)):
        wanted, solution = load(b, column), load(w, column)
        residual = wanted - load(q, column) - solution * alpha
        store(q, column, residual)
        given = given + wanted * (wanted * metric[column])
        size = size + residual * (residual * metric[column])
        reach = reach + solution * solution
    store(norms, 0, given)
    store(norms, 1, size)
    store(norms, 2, reach)
