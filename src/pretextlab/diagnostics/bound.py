"""The terms of the paper's bound for one pretext. They rank pretexts and guarantee nothing.

excess risk <~ sigma^2 d / n2 + (eps_CI^2 + eps_pre^2) / beta^2 + eps_Ybar^2
"""

from math import isfinite, nan
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.diagnostics.conditioning import Conditioning, Variable, usable_rows
from pretextlab.diagnostics.dependence import (
    Features,
    WhitenedView,
    measure,
    whiten_view,
    with_beta,
)
from pretextlab.diagnostics.estimator import squared_norm
from pretextlab.diagnostics.matrices import read_dense, read_matrix
from pretextlab.diagnostics.pairs import disjoint_pairs
from pretextlab.errors import InputError
from pretextlab.ridge.leave_one_out import leave_one_out, ridge_filters
from pretextlab.seeds import generator

MAX_ROWS = 10_000
DENSE_DIRECTIONS = 256
SPARSE_DIRECTIONS = 512
PERMUTATIONS = 199
SPECTRUM_LENGTH = 50
RANK_ROWS = 1000


class BoundRecord(TypedDict):
    """An entry of a summary's `diagnostics`, ready for JSON. None means unknown.

    The keys without a description are as in `Dependence`.
    """

    eps_ci_squared: float | None
    interval: list[float] | None
    p_value: float | None
    plug_in: float | None
    scale_free: float | None
    spectrum: list[float]
    beta: float | None
    beta_rank: int
    beta_needed_rank: int
    noise_variance: float | None
    """sigma^2, as the leave-one-out squared error of ridge on X1, which overstates it."""
    estimation_term: float | None
    """sigma^2 d / n2, for a psi of width d and n2 = `n_labels`."""
    dependence_term: float | None
    """eps_CI^2 / beta^2, where a negative estimate counts as 0."""
    pretext_term: float | None
    """eps_pre^2 / beta^2."""
    latent_term: float | None
    """eps_Ybar^2: what X1 says about the label beyond the latent."""
    bayes_term: float | None
    """For classes, twice the leave-one-out error rate of ridge on X1."""
    pretext_loss: float | None
    effective_rank: float | None
    conditioned_on: str
    """`label`, `latent` or `label and latent`."""
    n_labels: int
    rows: int
    flags: list[str]


def diagnose(
    X1: Matrix,
    X2: Matrix,
    y: ArrayLike,
    *,
    classes: bool,
    n_labels: int,
    latent: ArrayLike | None = None,
    pairs: tuple[Array, Array] | None = None,
    mean_partners: Array | None = None,
    given: Literal["none", "label", "latent"] = "none",
    psi: Array | None = None,
    pretext_loss: float | None = None,
    eps_pre_squared: float | None = None,
    features: Features = "linear",
    seed: int = 0,
) -> BoundRecord:
    """Estimate the terms of the bound for a probe that is fitted on `n_labels` labels.

    Args:
        X1: The input view (n, d1), dense or sparse. At most 10,000 rows are used.
        X2: The target view (n, d2) of the same rows.
        y: Their labels (n,), which are `classes` or numbers.
        latent: (n,) or (n, k), conditioned on together with `y` unless `given` names one of them.
        pairs: The rows that give X1 and the rows that give X2, if they differ.
        mean_partners: For pairs that were drawn without labels, the mean X2 (n, d2) of each row's
            partners. It has the same covariances with X1 and y as the partners, and less noise.
        given: What the `pairs` were drawn within, which is then all that is conditioned on.
        psi: The learned features (m, d) of some rows, for their width and effective rank.
        pretext_loss: The pretext's held-out squared error, which is only passed on.
        eps_pre_squared: psi's squared distance from the best psi, where that is known.
        features: As for `conditional_dependence`.
    """
    X1 = read_matrix("X1", X1)
    count = X1.shape[0]
    X2 = read_dense("X2", X2, count)
    shrinkage = 1.0
    if mean_partners is not None:
        # `scale_free` stays a share of X2's own variance, which averaging shrinks.
        shrinkage = mean_partners.var(axis=0).sum() / (X2.var(axis=0).sum() or 1)
        X2 = mean_partners
    label = Variable.read("y", y, count, classes)
    ybar = _conditioned_on(label, latent, given, pairs)
    rng = generator(seed, "diagnosed rows")
    if pairs is not None:
        pairs = disjoint_pairs(*pairs, limit=min(count, MAX_ROWS) // 2, rng=rng)
    if count > MAX_ROWS:
        rows = np.unique(rng.permutation(count)[:MAX_ROWS] if pairs is None else np.hstack(pairs))
        if pairs is not None:
            pairs = np.searchsorted(rows, pairs[0]), np.searchsorted(rows, pairs[1])
        X1, X2, label, ybar = X1[rows], X2[rows], label.take(rows), [v.take(rows) for v in ybar]

    limit = SPARSE_DIRECTIONS if sparse.issparse(X1) else DENSE_DIRECTIONS
    directions = whiten_view(X1, features, limit, seed)
    left, right = pairs or (np.arange(len(X2)), np.arange(len(X2)))
    paired = directions.values[left], X2[right], label.take(left), [v.take(left) for v in ybar]
    # beta involves one view only, so it can use every source row.
    found = with_beta(measure(*paired, PERMUTATIONS, seed, whitened_on=len(X2)), X2, label, ybar)
    noise = error = eps_ybar_squared = nan
    if found.rows:
        noise, error = _held_out_errors(directions, label)
        eps_ybar_squared = _lost_in_latent(directions, label, ybar) if given == "latent" else 0.0
    width = X2.shape[1] if psi is None else psi.shape[1]
    amplification = 1 / found.beta**2 if found.beta > 0 else nan
    return BoundRecord(
        eps_ci_squared=_known(found.eps_ci_squared),
        p_value=_known(found.p_value),
        plug_in=_known(found.plug_in),
        scale_free=_known(found.scale_free * shrinkage),
        beta=_known(found.beta),
        noise_variance=_known(noise),
        estimation_term=_known(noise * width / n_labels),
        dependence_term=_known(np.maximum(found.eps_ci_squared, 0) * amplification),
        pretext_term=None if eps_pre_squared is None else _known(eps_pre_squared * amplification),
        latent_term=_known(eps_ybar_squared),
        bayes_term=_known(2 * error),
        pretext_loss=None if pretext_loss is None else _known(pretext_loss),
        effective_rank=None if psi is None else _known(effective_rank(psi)),
        interval=list(found.interval) if found.rows else None,
        beta_rank=found.rank,
        beta_needed_rank=found.needed_rank,
        spectrum=found.spectrum[:SPECTRUM_LENGTH].tolist(),
        conditioned_on="label and latent" if len(ybar) == 2 else given.replace("none", "label"),
        n_labels=int(n_labels),
        rows=found.rows,
        flags=[*found.flags, *directions.flags],
    )


def _known(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def effective_rank(psi: Array) -> float:
    """tr(S)^2 / tr(S^2) for the covariance S of psi (n, d): r if r directions share it evenly."""
    sample = psi[:: -(-len(psi) // RANK_ROWS)].astype(np.float64)
    sample -= sample.mean(axis=0)
    gram = sample.T @ sample if sample.shape[1] <= len(sample) else sample @ sample.T
    return float(np.trace(gram) ** 2 / (gram**2).sum()) if gram.any() else 0.0


def _conditioned_on(
    label: Variable, latent: ArrayLike | None, given: str, pairs: tuple[Array, Array] | None
) -> list[Variable]:
    """The variables that make up Ybar."""
    rows = len(label.values)
    if given == "latent":
        if latent is None:
            raise InputError("Pairs drawn given a latent cannot be diagnosed without it. Pass it.")
        return [_as_drawn(Variable.read("latent", latent, rows, None), pairs)]
    if given == "label" or latent is None:
        return [_as_drawn(label, pairs)]
    return [label, Variable.read("latent", latent, rows, None)]


def _as_drawn(variable: Variable, pairs: tuple[Array, Array] | None) -> Variable:
    """The variable as classes, if it holds numbers on which every pair agrees."""
    values = variable.values
    if variable.classes or pairs is None or (values[pairs[0]] != values[pairs[1]]).any():
        return variable
    return Variable(np.unique(values, axis=0, return_inverse=True)[1].ravel(), classes=True)


def _held_out_errors(directions: WhitenedView, label: Variable) -> tuple[float, float]:
    """Leave-one-out squared error and error rate of ridge on X1: bounds on sigma^2 and Bayes'."""
    basis = directions.values.astype(np.float32) / len(directions.values) ** 0.5
    Y, variances = label.matrix(), directions.variances
    filters = ridge_filters(variances, variances.mean() * np.logspace(-4, 2, 7))
    losses, errors = [], []
    for each in leave_one_out(basis, Y - Y.mean(axis=0), filters):
        residuals = each.left_out
        losses.append((residuals**2).sum(axis=1).mean())
        errors.append(np.mean((Y - residuals).argmax(axis=1) != Y.argmax(axis=1)))
    best = int(np.argmin(losses))
    return float(losses[best]), float(errors[best]) if label.classes else nan


def _lost_in_latent(directions: WhitenedView, label: Variable, ybar: list[Variable]) -> float:
    """eps_Ybar^2, which is eps_CI^2 with the label in the place of X2."""
    kept, _ = usable_rows(label, ybar)
    given = Conditioning([variable.take(kept) for variable in ybar])
    R2 = given.residuals(label.take(kept).matrix())
    if not R2.any():
        return 0.0
    whitened = directions.values[kept]
    norm = squared_norm(whitened, given.residuals(whitened), R2, given, len(directions.values))
    return max(norm.value, 0.0)
