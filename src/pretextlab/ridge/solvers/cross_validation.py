"""How alpha is chosen: which rows are held out, and on which targets they are scored."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pretextlab.arrays import Array
from pretextlab.progress import advance
from pretextlab.ridge.kernels.hashing import salted_hash
from pretextlab.ridge.kernels.simd import WIDTH
from pretextlab.seeds import generator

logger = logging.getLogger(__name__)

FOLDS = 5
# More folds are held out until this many groups are scored.
MIN_HELD_OUT = 400
# A loss this many times the best one shows that smaller alphas overfit.
OVERFITTED = 1.25


@dataclass(frozen=True)
class RidgeSolution:
    coef: Array
    """(k, d)"""
    intercept: Array
    """(k,)"""
    alpha: float
    losses: Array
    """The score of each alpha; NaN for one that was not scored."""
    holdout_loss: float
    """The weighted mean of |y - prediction|^2 over the held-out rows, or NaN if none was."""
    not_converged: str | None = None
    """Why the result may be off, when a solve did not converge."""
    solver: str = ""
    """The name of the solver, which the code that chose it fills in."""


def validation_folds(groups: Array, seed: int) -> list[Array]:
    """Return a mask (n,) for each fold to hold out: one of five, or more when groups are few."""
    distinct, group = np.unique(_shuffled(groups, seed), return_inverse=True)
    if len(distinct) >= FOLDS * MIN_HELD_OUT:
        return [first_fold(groups, seed)]
    if len(distinct) < 2:
        return []
    n_scored = min(math.ceil(FOLDS * MIN_HELD_OUT / len(distinct)), FOLDS, len(distinct))
    return [group % FOLDS == fold for fold in range(n_scored)]


def first_fold(groups: Array, seed: int) -> Array:
    """Mark the rows (n,) in the first of five folds. Each partition can apply this rule alone."""
    return np.asarray(_shuffled(groups, seed) % np.uint64(FOLDS) == 0)


def _shuffled(groups: Array, seed: int) -> Array:
    salt = generator(seed, "hold-out").integers(2**64, dtype=np.uint64)
    return np.asarray(salted_hash(groups, salt))


def random_projection(n_targets: int, seed: int) -> Array:
    """Draw at most 16 directions (k, 16) of the targets, whose loss estimates the loss of all."""
    if n_targets <= WIDTH:
        return np.eye(n_targets)
    directions, _ = np.linalg.qr(generator(seed, "sketch").standard_normal((n_targets, WIDTH)))
    return np.asarray(directions * math.sqrt(n_targets / WIDTH))


def score_alpha_path(alphas: Array, score: Callable[[float, bool], float]) -> Array:
    """Scores from the largest alpha down, for solvers whose cost soars as alpha shrinks.

    It leaves the rest unscored (NaN) once a solve does not converge, or once overfitting is plain:
    the loss has risen twice in a row, to a quarter above the best. `score` is told whether the
    best is already behind, in which case a slow solve is given fewer steps.
    """
    losses = np.full(len(alphas), np.nan)
    seen: list[float] = []
    for at in np.argsort(-alphas):
        if len(seen) > 2 and seen[-3] < seen[-2] < seen[-1] > OVERFITTED * min(seen):
            logger.info("Alphas of %g and below are not scored: the loss is rising.", alphas[at])
            break
        advance("Choosing alpha", len(seen), len(alphas))
        losses[at] = score(float(alphas[at]), bool(seen) and seen[-1] > min(seen))
        if np.isnan(losses[at]):
            logger.info("Alphas of %g and below are not scored: no convergence.", alphas[at])
            break
        seen.append(losses[at])
    return losses


def best_alpha(alphas: Array, losses: Array) -> float:
    """Return the alpha with the lowest loss. Among ties, or if none was scored, the largest."""
    scored = np.nan_to_num(losses, nan=np.inf)
    return float(alphas[scored == scored.min()].max())


def convergence_problem(alphas: Array, losses: Array, converged: bool) -> str | None:
    """Say why the fit may be off for want of convergence, or return None if it is sound."""
    alpha, unscored = best_alpha(alphas, losses), np.isnan(losses)
    if not converged:
        return f"the solve at alpha {alpha:g} did not converge"
    if len(alphas) > 1 and unscored.any() and not (alphas[~unscored] < alpha).any():
        return (
            f"alphas of {alphas[unscored].max():g} and below, which may be better, "
            "were left out because their solves did not converge"
        )
    return None
