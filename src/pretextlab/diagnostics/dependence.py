"""How far two views are from independent given the label: the paper's eps_CI, and its beta."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pretextlab.arrays import Array, Matrix
from pretextlab.diagnostics.beta import estimate_beta
from pretextlab.diagnostics.conditioning import Conditioning, Variable, usable_rows
from pretextlab.diagnostics.estimator import row_products, squared_norm
from pretextlab.diagnostics.matrices import read_dense, read_matrix
from pretextlab.diagnostics.permutation import permutation_p_value
from pretextlab.diagnostics.whitening import fit_whitening, varying_columns
from pretextlab.errors import InputError
from pretextlab.ridge.nystroem import fit_kernel
from pretextlab.seeds import generator

Features = Literal["linear", "rbf"]

LANDMARKS = 256


@dataclass(frozen=True)
class Dependence:
    """A number that the data cannot support is NaN, and `flags` says why."""

    eps_ci_squared: float = nan
    """|S11^(-1/2) S12.Y|_F^2 with the bias removed. Near 0 it may come out negative."""
    interval: tuple[float, float] = (nan, nan)
    """95% interval for `eps_ci_squared`."""
    p_value: float = nan
    """Of conditional independence, by permuting X2 within classes."""
    plug_in: float = nan
    """The paper's estimate of the norm, not squared. It is biased upward."""
    scale_free: float = nan
    """`eps_ci_squared` as a share of the total variance of X2."""
    beta: float = nan
    """1 / |S(Y, Ybar) S(X2, Ybar)^+|_2; 0 if X2 misses a direction of Y outright."""
    rank: int = 0
    """Directions of Ybar on which X2 measurably depends."""
    needed_rank: int = 0
    """Directions that Ybar has. With a lower `rank`, beta is not to be relied on."""
    spectrum: Array = field(default_factory=lambda: np.empty(0))
    """Singular values of the plug-in S11^(-1/2) S12.Y, falling."""
    rows: int = 0
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Directions:
    """A whitened X1."""

    values: Array  # (n, p)
    variances: Array  # (p,)
    flags: tuple[str, ...]


def conditional_dependence(
    X1: Any,
    X2: Any,
    y: ArrayLike,
    *,
    latent: ArrayLike | None = None,
    classes: bool | None = None,
    features: Features = "linear",
    max_directions: int = 1024,
    permutations: int = 199,
    seed: int = 0,
) -> Dependence:
    """Measure the dependence of X1 (n, d1) and X2 (n, d2) given y and any latent.

    Rows must be independent. X1 may be sparse. `classes` says whether y (n,) or (n, k) holds
    classes, which are one-hot encoded, or numbers, which are regressed out linearly. By default,
    and always for the latent, floats are numbers unless they take at most 20 whole values, and
    everything else is classes. `features="rbf"` also sees nonlinear functions of X1. X1 is cut to
    `max_directions`, or to half as many as there are rows, which makes eps_CI a lower bound.
    """
    if max_directions < 1 or permutations < 1:
        raise InputError("max_directions and permutations must each be at least 1.")
    X1 = read_matrix("X1", X1)
    rows = X1.shape[0]
    X2 = read_dense("X2", X2, rows)
    label = Variable.read("y", y, rows, classes)
    given = [label] if latent is None else [label, Variable.read("latent", latent, rows, None)]
    directions = whiten_view(X1, features, max_directions, seed)
    result = measure(directions.values, X2, label, given, permutations, seed, whitened_on=rows)
    result = with_beta(result, X2, label, given)
    return replace(result, flags=(*result.flags, *directions.flags))


def whiten_view(X1: Matrix, features: Features, max_directions: int, seed: int) -> Directions:
    if features not in ("linear", "rbf"):
        raise InputError(f"features is {features!r}. Use 'linear' or 'rbf'.")
    rng = generator(seed, "whitening")
    rows, width = X1.shape
    limit = max(1, min(max_directions, rows // 2))
    if features == "rbf":
        varying = len(varying_columns(X1))
        X1 = fit_kernel(X1, max(1, min(LANDMARKS, limit, rows // 4)), rng)(X1)
    whitening = fit_whitening(X1, limit, rng)
    varying = varying if features == "rbf" else whitening.varying
    flags = []
    if 0 < varying < width:
        flags.append(f"X1 is constant in {width - varying} of its {width} columns, now left out.")
    if not whitening.complete:
        flags.append(
            f"X1 was cut from {varying} columns to its {len(whitening.variances)} leading "
            "directions, so eps_CI is a lower bound."
        )
    return Directions(whitening(X1), whitening.variances, tuple(flags))


def measure(
    whitened: Array,
    X2: Array,
    label: Variable,
    given: Sequence[Variable],
    permutations: int,
    seed: int,
    *,
    whitened_on: int,
) -> Dependence:
    """The dependence of `whitened` (n, p) and X2 (n, d2), conditioned on `given`."""
    kept, flags = usable_rows(label, given)
    if not len(kept):
        return Dependence(flags=tuple(flags))
    if len(kept) < len(X2):
        whitened, X2 = whitened[kept], X2[kept]
    conditioning = Conditioning([variable.take(kept) for variable in given])
    columns = varying_columns(X2)
    if not whitened.shape[1] or not len(columns):
        view = "X2" if whitened.shape[1] else "X1"
        return Dependence(flags=(f"{view} is constant, so there is nothing to measure.", *flags))
    if constant := X2.shape[1] - len(columns):
        flags.append(f"X2 is constant in {constant} of its {X2.shape[1]} columns, now left out.")
        X2 = X2.take(columns, axis=1)

    # In units of X2's own spread, single precision cannot overflow.
    X2 = X2 - X2.mean(axis=0, dtype=np.float64).astype(X2.dtype)
    unit = float(max(X2.max(), -X2.min()))
    X2 /= unit
    whitened = whitened.astype(X2.dtype, copy=False)
    R1, R2 = conditioning.residuals(whitened), conditioning.residuals(X2)
    variance = row_products(X2, X2).mean()
    if row_products(R2, R2).mean() < 1e-10 * variance or row_products(R1, R1).mean() < 1e-10:
        flags.append("One view is a function of the label, so they are trivially independent.")
        R2[:] = 0
    norm = squared_norm(whitened, R1, R2, conditioning, whitened_on)
    spectrum = np.linalg.svd(norm.cross, compute_uv=False).astype(np.float64) * unit
    rng = generator(seed, "permutations")
    return Dependence(
        eps_ci_squared=norm.value * unit**2,
        interval=(norm.interval[0] * unit**2, norm.interval[1] * unit**2),
        p_value=permutation_p_value(R1, R2, conditioning, permutations, rng),
        plug_in=float(np.linalg.norm(spectrum)),
        scale_free=float(norm.value / variance),
        spectrum=spectrum,
        rows=len(kept),
        flags=tuple(flags),
    )


def with_beta(
    found: Dependence, X2: Array, label: Variable, given: Sequence[Variable]
) -> Dependence:
    if not found.rows:
        return found
    kept, _ = usable_rows(label, given)
    conditioning = Conditioning([variable.take(kept) for variable in given])
    beta = estimate_beta(X2[kept].astype(np.float64), label.take(kept).matrix(), conditioning)
    flags = (*found.flags, *beta.flags())
    return replace(
        found, beta=beta.value, rank=beta.rank, needed_rank=beta.needed_rank, flags=flags
    )
