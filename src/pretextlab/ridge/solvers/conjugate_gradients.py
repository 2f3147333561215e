"""Conjugate gradients on the centred normal equations (G + alpha I) W = B.

Steps run in float32, and the residual is then recomputed in float64. As G has no negative
eigenvalue, |W - exact| <= |residual| / alpha: a final solve stops on that bound, so its accuracy
is proven for each target rather than inferred from a small residual.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels import vector_updates
from pretextlab.ridge.kernels.layout import aligned_zeros
from pretextlab.ridge.kernels.simd import WIDTH

logger = logging.getLogger(__name__)

# Relative to the norm of each target's coefficients.
PROVEN_ERROR = 5e-5
# Relative to the norm of each target's right-hand side.
SCORING_RESIDUAL = 1e-3
FLAT_GAIN = 1e-4
_SHORT_RUN = 40
# How far one round of steps can shrink the residual before rounding takes over.
_REACH: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-13}


@dataclass(frozen=True)
class System:
    """The matrix G = X'X of centred rows, known only by its products and its diagonal (d,)."""

    gram_times: Callable[[Array, Array], None]
    """Writes G times its first argument into its second; both are (blocks, d, 16)."""
    diagonal: Array
    n_rows: int

    def preconditions(self, alpha: float) -> bool:
        """Whether to precondition with the diagonal.

        With more features than rows, that carries the steps into G's null space, where only alpha
        pulls them back. Plain steps never go there, so they win once alpha is tiny.
        """
        used = self.diagonal[self.diagonal > 0]
        return bool(self.n_rows > len(used) or alpha > 0.01 * np.median(used))


@dataclass(frozen=True)
class Solved:
    """The outcome of one solve."""

    coef: Array
    """(blocks, d, 16) in float64."""
    converged: bool
    iterations: int
    product: Array | None = None
    """G coef, if it is known. It spares the next alpha a pass over the rows."""


def solve(
    system: System,
    b: Array,
    alpha: float,
    *,
    proven: bool,
    limit: int,
    start: Solved | None = None,
    recheck: bool = True,
    report: Callable[[float], None] | None = None,
) -> Solved:
    """Solve (G + alpha I) W = b.

    `proven` asks for PROVEN_ERROR in W; otherwise for SCORING_RESIDUAL, enough to score alpha.
    b is (blocks, d, 16) in float64, and start is overwritten. At most `limit` steps. Without
    `recheck`, a short run of steps is believed without recomputing its residual.
    `report` hears after each step roughly what share of the work is done.
    """
    jacobi, ones = 1 / (system.diagonal + alpha), np.ones(len(system.diagonal))
    scaled = system.preconditions(alpha)
    preconditioner = jacobi if scaled else ones / (system.diagonal.max() + alpha)
    metric = ones if proven else jacobi
    dtype: type = np.float64 if proven and not scaled else np.float32
    coef = aligned_zeros(b.shape, np.float64) if start is None else start.coef
    residual, norms = aligned_zeros(b.shape, np.float64), np.empty((len(b), 3, WIDTH))
    iterations, previous = 0, np.inf
    if start is not None:
        residual[...] = start.product
    while True:
        if iterations:
            system.gram_times(coef, residual)
        for block in range(len(b)):
            parts = (b[block], coef[block], alpha, metric, residual[block], norms[block])
            vector_updates.finish_residual(*parts)
        given, size, reach = np.sqrt(norms).transpose(1, 0, 2)
        goal = PROVEN_ERROR * alpha * reach if proven else SCORING_RESIDUAL * given
        if np.all(size <= goal):
            return Solved(coef, True, iterations, None if proven else b - residual - alpha * coef)

        left = np.max(size / np.where(given > 0, given, 1))
        if not left < previous / 4:
            if dtype is np.float64:
                return Solved(coef, False, iterations)
            dtype = np.float64
            if not left < previous:
                coef[...] = residual[...] = 0
                previous = np.inf
                continue
        if iterations >= limit:
            return Solved(coef, False, iterations)
        previous = left

        # Each target is scaled to a unit residual, which keeps float32 far from its range's ends.
        unit = np.where(size > 0, size, 1)
        run = _Round(system, residual, 1 / unit, alpha, preconditioner, metric, dtype)
        wanted = np.maximum(0.9 * goal / unit, _REACH[dtype])
        # From zero the size of W is not known yet, so the goal follows it as it grows.
        growth = 0.9 * PROVEN_ERROR * alpha if proven and not reach.any() else 0.0
        iterations += run.until(wanted, growth, limit - iterations, None if iterations else report)
        for block in range(len(b)):
            vector_updates.add_scaled(run.x[block], unit[block], coef[block])
        if not recheck and iterations < min(limit, _SHORT_RUN) and np.isfinite(run.norms).all():
            return Solved(coef, True, iterations)


class _Round:
    """A run of steps in one precision that solves, from zero, for one given residual."""

    def __init__(
        self,
        system: System,
        residual: Array,
        scale: Array,
        alpha: float,
        preconditioner: Array,
        metric: Array,
        dtype: type,
    ) -> None:
        self.system, self.alpha = system, alpha
        self.preconditioner, self.metric = preconditioner, metric
        self.p, self.q, self.x, self.r = aligned_zeros((4, *residual.shape), dtype)
        self.norms: Array = np.zeros((len(residual), 3, WIDTH), dtype)
        for at in range(len(residual)):
            vector_updates.start_conjugate(
                residual[at], scale[at], preconditioner, self.p[at], self.r[at], self.norms[at]
            )

    def until(
        self, wanted: Array, growth: float, limit: int, report: Callable[[float], None] | None
    ) -> int:
        """Step until each residual is below `wanted` or `growth` x |W|. Return the steps taken."""
        blocks = list(zip(self.p, self.q, self.x, self.r, self.norms, strict=True))
        size, reach, wanted_squared = self.norms[:, 1], self.norms[:, 2], wanted**2
        for iteration in range(1, limit + 1):
            self.system.gram_times(self.p, self.q)
            for p, q, x, r, norms in blocks:
                vector_updates.conjugate_step(
                    p, q, x, r, self.alpha, self.preconditioner, self.metric, norms
                )
            goal = np.maximum(wanted_squared, np.float64(growth) ** 2 * reach)
            # Written so that NaN also ends the round.
            if not (size > goal).any():
                return iteration
            if report:
                report(float(np.clip(np.log(size.max()) / np.log(goal.min()), 0, 0.95)))
        return limit


def estimate(system: System, b: Array, alpha: float, limit: int) -> Array | None:
    """Solve just well enough to report a held-out loss. None if `limit` steps did not suffice."""
    solved = solve(system, b, alpha, proven=False, limit=limit, recheck=False)
    return solved.coef if solved.converged else None


def solve_until_flat(
    system: System,
    b: Array,
    alpha: float,
    limit: int,
    start: Array | None,
    report: Callable[[float], None],
) -> Solved:
    """Solve until a step adds less than FLAT_GAIN to what is explained of the targets.

    The predictions are then close to the exact ones. Coefficients of nearly equal columns are not.
    `start` is overwritten.
    """
    residual = aligned_zeros(b.shape, np.float64)
    coef = aligned_zeros(b.shape, np.float64) if start is None else start
    if start is not None:
        system.gram_times(coef, residual)
    # A block at a time, here and below, since these arrays are the largest of a fit.
    for at in range(len(b)):
        residual[at] = b[at] - residual[at] - alpha * coef[at]
    size = np.sqrt([np.square(block).sum(axis=0) for block in residual])
    unit, jacobi = np.where(size > 0, size, 1), 1 / (system.diagonal + alpha)
    run = _Round(system, residual, 1 / unit, alpha, jacobi, jacobi, np.float32)
    explained = at_start = float(np.vdot(b, coef) + np.vdot(residual, coef))
    for steps in range(1, limit + 1):
        run.until(np.zeros_like(unit), 0, 1, None)
        # The steps so far have lowered the loss by residual' x.
        lowered = float(np.vdot(np.einsum("bdw,bdw->bw", residual, run.x), unit))
        gain, explained = at_start + lowered - explained, at_start + lowered
        share = gain / (abs(explained) or 1)
        if not share > FLAT_GAIN:
            logger.debug("The loss was flat after %d steps.", steps)
            break
        report(float(np.clip(np.log(share) / np.log(FLAT_GAIN), 0, 0.95)))
    for at in range(len(b)):
        coef[at] += run.x[at] * unit[at]
    return Solved(coef, share <= FLAT_GAIN, steps)


class Path:
    """Solutions good enough to score, for one alpha after another, each starting from the last."""

    def __init__(self, system: System, b: Array) -> None:
        self.system, self.b = system, b
        self._last: Solved | None = None
        self._scaled = True

    def at(self, alpha: float, limit: int) -> Array | None:
        """Return W (blocks, d, 16), valid until the next call. None if `limit` steps fall short."""
        scaled = self.system.preconditions(alpha)
        # Plain steps cannot undo what preconditioned ones left in the null space.
        start = self._last if scaled == self._scaled else None
        solved = solve(self.system, self.b, alpha, proven=False, limit=limit, start=start)
        logger.debug("Alpha %g took %d steps.", alpha, solved.iterations)
        self._last, self._scaled = solved if solved.converged else None, scaled
        return solved.coef if solved.converged else None
