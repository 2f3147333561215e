"""How far two views are from independent given the label: the paper's eps_CI, and its beta."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Literal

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
    """What `conditional_dependence` found. A number that the data cannot support is NaN.

    Ybar stands for all that was conditioned on: the label, and the latent if one was given.

    Attributes:
        eps_ci_squared: The squared norm |S11^(-1/2) S12.Y|_F^2 of the covariance that is left
            between the whitened X1 and X2 once Ybar is regressed out. It is 0 for views that are
            independent given Ybar. Its bias is removed, so near 0 it may come out negative.
        interval: The lower and the upper end of a 95% interval for `eps_ci_squared`.
        p_value: Of the hypothesis that the views are independent given Ybar, from permuting X2
            within classes. It is small where they are dependent.
        plug_in: The paper's own estimate of the norm, not squared. It is biased upward.
        scale_free: `eps_ci_squared` as a share of the total variance of X2, for comparing views
            that have different units.
        beta: 1 / |S(Y, Ybar) S(X2, Ybar)^+|_2, which says how strongly X2 depends on the direction
            of the label that it depends on least. It is 0 if X2 misses one outright.
        rank: The number of directions of Ybar on which X2 depends by more than sampling noise.
        needed_rank: The number of directions that Ybar has, such as k - 1 for k classes. If `rank`
            is lower, `beta` may be mostly noise.
        spectrum: The singular values (min(p, d2),) of the plug-in S11^(-1/2) S12.Y, largest first,
            where p is the number of directions of X1 that were measured in.
        rows: How many rows were used. It is 0 if nothing could be measured.
        flags: Sentences that say why a number is missing, or should be read with care.

    Example:
        >>> import numpy as np
        >>> from pretextlab import conditional_dependence
        >>> X1, X2 = np.random.default_rng(0).normal(size=(2, 10, 3))
        >>> found = conditional_dependence(X1, X2, ["a", "b"] * 5)
        >>> found.eps_ci_squared, found.rows
        (nan, 0)
        >>> found.flags
        ('Too few rows: 10 are usable and 22 are needed. Label more.',)
    """

    eps_ci_squared: float = nan
    interval: tuple[float, float] = (nan, nan)
    p_value: float = nan
    plug_in: float = nan
    scale_free: float = nan
    beta: float = nan
    rank: int = 0
    needed_rank: int = 0
    spectrum: Array = field(default_factory=lambda: np.empty(0))
    rows: int = 0
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class WhitenedView:
    """X1 in p uncorrelated directions of unit variance."""

    values: Array  # (n, p)
    variances: Array  # (p,), before they were scaled to 1
    flags: tuple[str, ...]


def conditional_dependence(
    X1: Matrix,
    X2: Matrix,
    y: ArrayLike,
    *,
    latent: ArrayLike | None = None,
    classes: bool | None = None,
    features: Features = "linear",
    max_directions: int = 1024,
    permutations: int = 199,
    seed: int = 0,
) -> Dependence:
    """Measure how far two views of the same rows are from independent, given their label.

    Predicting X2 from X1 teaches features that suit the label if the views share little else
    (eps_CI is small), and if X2 depends on every direction of the label (beta is large).

    Args:
        X1: The input view, (n, d1): an array, a DataFrame or a sparse matrix. The rows must be
            independent of each other, so do not pass resampled pairs.
        X2: The target view, (n, d2). A sparse one is made dense.
        y: The label of every row: classes (n,), or numbers (n,) or (n, k).
        latent: A further variable to condition on, in any form that `y` may take.
        classes: Whether `y` holds classes, which are one-hot encoded, or numbers, which are
            regressed out linearly. By default, and always for `latent`, floats are numbers unless
            they take at most 20 whole values, and everything else is classes.
        features: "linear" measures covariance with X1 itself. "rbf" also sees nonlinear functions
            of X1, through a Gaussian kernel at up to 256 of its rows.
        max_directions: X1 is cut to this many directions, or to n / 2 if that is fewer. If any are
            cut, eps_CI is a lower bound, and a flag says so.
        permutations: How many permutations the test draws. The smallest p-value is
            1 / (permutations + 1).
        seed: Fixes the permutations and the other random choices.

    Returns:
        A `Dependence`, with eps_CI^2, its interval and p-value, and beta.

    Raises:
        InputError: If the shapes do not fit, or a value is missing or infinite.

    Example:
        These views share only their class:

        >>> import numpy as np
        >>> from pretextlab import conditional_dependence
        >>> rng = np.random.default_rng(0)
        >>> y = rng.integers(3, size=1000)
        >>> X1 = np.eye(3, 8)[y] + rng.normal(size=(1000, 8))
        >>> X2 = np.eye(3, 4)[y] + rng.normal(size=(1000, 4))
        >>> found = conditional_dependence(X1, X2, y)
        >>> found.interval[0] < 0 < found.interval[1]
        True
        >>> found.rank, found.needed_rank
        (2, 2)

        With half of X1's four last columns added to X2, eps_CI^2 is truly 4 * 0.5^2 = 1:

        >>> leaky = conditional_dependence(X1, X2 + 0.5 * X1[:, 4:], y)
        >>> leaky.interval[0] < 1 < leaky.interval[1], leaky.p_value
        (True, 0.005)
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


def whiten_view(X1: Matrix, features: Features, max_directions: int, seed: int) -> WhitenedView:
    """Whiten X1 (n, d1), or its kernel features, and flag what had to be left out."""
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
    return WhitenedView(whitening(X1), whitening.variances, tuple(flags))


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
    """The dependence of `whitened` (n, p) and X2 (n, d2), conditioned on `given`, without beta.

    `whitened_on` is the number of rows that the whitening was fitted on, which may exceed n.
    """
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

    # X2 is scaled to [-1, 1], so that single precision cannot overflow.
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
    """`found`, with the beta of X2 (n, d2) and its check of the rank."""
    if not found.rows:
        return found
    kept, _ = usable_rows(label, given)
    conditioning = Conditioning([variable.take(kept) for variable in given])
    beta = estimate_beta(X2[kept].astype(np.float64), label.take(kept).matrix(), conditioning)
    flags = (*found.flags, *beta.flags())
    return replace(
        found, beta=beta.value, rank=beta.rank, needed_rank=beta.needed_rank, flags=flags
    )
