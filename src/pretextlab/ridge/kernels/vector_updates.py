"""The vector updates of conjugate gradients, fused into few passes over a block (d, 16)."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel
from pretextlab.ridge.kernels.simd import WIDTH, convert, load, store, zeros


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
    energy, factor = zeros(p), load(scale.reshape(1, WIDTH), 0)
    for column in range(len(p)):
        store(r, column, convert(load(residual, column) * factor, r))
        direction = load(r, column) * preconditioner[column]
        store(p, column, direction)
        energy = energy + direction * load(r, column)
    store(norms, 0, energy)


@kernel
def add_scaled(step: Array, scale: Array, out: Array) -> None:
    factor = load(scale.reshape(1, WIDTH), 0)
    for column in range(len(out)):
        store(out, column, load(out, column) + convert(load(step, column), out) * factor)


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
