"""The terms of the paper's bound for one pretext. They rank pretexts and guarantee nothing.

excess risk <~ sigma^2 d / n2 + (eps_CI^2 + eps_pre^2) / beta^2 + eps_Ybar^2
"""

from math import isfinite, nan
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Conditioning, Variable, usable_rows
from pretextlab.diagnostics.dependence import (
    Directions,
    Features,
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


def diagnose(
    X1: Any,
    X2: Any,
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
) -> dict[str, Any]:
    """The dependence and the bound's terms at `n_labels`, ready for JSON, with None for unknown.

    X1, X2, y, latent and psi describe the same n rows. `pairs` holds the rows that give X1 and
    the rows that give X2, drawn within the class that `given` names, which is then what is
    conditioned on. Otherwise that is the label and any latent together. For pairs that were
    drawn without labels, `mean_partners` (n, d2) holds the mean X2 of each row's partners, which
    has the same covariances with X1 and y as the partners themselves, and less noise.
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
    numbers = {
        "eps_ci_squared": found.eps_ci_squared,
        "p_value": found.p_value,
        "plug_in": found.plug_in,
        "scale_free": found.scale_free * shrinkage,
        "beta": found.beta,
        "noise_variance": noise,
        "estimation_term": noise * width / n_labels,
        "dependence_term": float(np.maximum(found.eps_ci_squared, 0)) * amplification,
        "pretext_term": nan if eps_pre_squared is None else eps_pre_squared * amplification,
        "latent_term": eps_ybar_squared,
        "bayes_term": 2 * error,
        "pretext_loss": nan if pretext_loss is None else pretext_loss,
        "effective_rank": nan if psi is None else effective_rank(psi),
    }
    return {
        **{name: float(value) if isfinite(value) else None for name, value in numbers.items()},
        "interval": list(found.interval) if found.rows else None,
        "beta_rank": found.rank,
        "beta_needed_rank": found.needed_rank,
        "spectrum": found.spectrum[:SPECTRUM_LENGTH].tolist(),
        "conditioned_on": "label and latent" if len(ybar) == 2 else given.replace("none", "label"),
        "n_labels": int(n_labels),
        "rows": found.rows,
        "flags": [*found.flags, *directions.flags],
    }


def effective_rank(psi: Array) -> float:
    """tr(S)^2 / tr(S^2) for the covariance S of psi (n, d): r if r directions share it evenly."""
    sample = psi[:: -(-len(psi) // RANK_ROWS)].astype(np.float64)
    sample -= sample.mean(axis=0)
    gram = sample.T @ sample if sample.shape[1] <= len(sample) else sample @ sample.T
    return float(np.trace(gram) ** 2 / (gram**2).sum()) if gram.any() else 0.0


def _conditioned_on(
    label: Variable, latent: ArrayLike | None, given: str, pairs: tuple[Array, Array] | None
) -> list[Variable]:
    rows = len(label.values)
    if given == "latent":
        if latent is None:
            raise InputError("Pairs drawn given a latent cannot be diagnosed without it. Pass it.")
        return [_as_drawn(Variable.read("latent", latent, rows, None), pairs)]
    if given == "label" or latent is None:
        return [_as_drawn(label, pairs)]
    return [label, Variable.read("latent", latent, rows, None)]


def _as_drawn(variable: Variable, pairs: tuple[Array, Array] | None) -> Variable:
    """Numbers on which all pairs agree served as classes."""
    values = variable.values
    if variable.classes or pairs is None or (values[pairs[0]] != values[pairs[1]]).any():
        return variable
    return Variable(np.unique(values, axis=0, return_inverse=True)[1].ravel(), classes=True)


def _held_out_errors(directions: Directions, label: Variable) -> tuple[float, float]:
    """Leave-one-out squared error and error rate of ridge on X1: above sigma^2 and Bayes error."""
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


def _lost_in_latent(directions: Directions, label: Variable, ybar: list[Variable]) -> float:
    """eps_Ybar^2, which is eps_CI^2 with the label in the place of X2."""
    kept, _ = usable_rows(label, ybar)
    given = Conditioning([variable.take(kept) for variable in ybar])
    R2 = given.residuals(label.take(kept).matrix())
    if not R2.any():
        return 0.0
    whitened = directions.values[kept]
    norm = squared_norm(whitened, given.residuals(whitened), R2, given, len(directions.values))
    return max(norm.value, 0.0)
