"""Exact leave-one-out residuals of ridge and PCR, from one decomposition of the centred features.

With the features as U diag(eigenvalues)^(1/2) V', either fit is the mean plus U diag(kept) U' y.
Leaving a row out then divides its residual by 1 - leverage, so nothing is fitted again.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pretextlab.arrays import Array


class SpectralFilter(NamedTuple):
    """The share of each principal component that a fit keeps, and the rest. Both are (r,)."""

    kept: Array
    dropped: Array
    """1 - kept, computed without cancellation."""


class Residuals(NamedTuple):
    """The residuals of a fit to all rows, and the factors that give the leave-one-out ones."""

    in_sample: Array
    """(n, k)"""
    inflation: Array
    """(n,): 1 / (1 - leverage)."""

    @property
    def left_out(self) -> Array:
        """(n, k): each row's target, less the prediction of a fit without that row."""
        return np.asarray(self.in_sample * self.inflation[:, None])


def ridge_filters(eigenvalues: Array, alphas: Iterable[float]) -> list[SpectralFilter]:
    return [SpectralFilter(eigenvalues / (eigenvalues + a), a / (eigenvalues + a)) for a in alphas]


def pcr_filters(n_components: int, ranks: Iterable[int]) -> list[SpectralFilter]:
    """Keep the first components, up to each rank. They must be in order of falling eigenvalue."""
    places = np.arange(n_components)
    return [SpectralFilter(1.0 * (places < rank), 1.0 * (places >= rank)) for rank in ranks]


def leave_one_out(
    basis: Array,
    targets: Array,
    filters: Iterable[SpectralFilter],
    *,
    shares: Array | None = None,
    repeats: Array | None = None,
    projections: Array | None = None,
    complete: bool = False,
) -> Iterator[Residuals]:
    """Yield the residuals of each filter in turn, so that one (n, k) matrix is held at a time.

    Args:
        basis: (n, r), U, with orthonormal columns.
        targets: (n, k), centred. With weights, rows of features and targets carry sqrt(weight).
        filters: The fits to score.
        shares: (n,), each row's share of the total weight. Equal by default.
        repeats: (n,), how many equal rows each row stands for. They are left out one at a time.
        projections: (r, k), U' targets over all rows, if these are only some of them.
        complete: U and the intercept span all n dimensions. The residual is then a sum over what
            is dropped, which stays exact when the fit nearly interpolates.
    """
    dtype, squares = basis.dtype, np.square(basis)
    if projections is None:
        projections = basis.T @ targets.astype(dtype, copy=False)
    intercept_leverage = 1 / len(targets) if shares is None else shares
    floor = 1e-6 if dtype == np.float32 else 1e-12
    for each in filters:
        if complete:
            dropped = each.dropped.astype(dtype)
            residuals, room = basis @ (projections * dropped[:, None]), squares @ dropped
        else:
            kept = each.kept.astype(dtype)
            residuals = targets - basis @ (projections * kept[:, None])
            room = np.maximum(1 - intercept_leverage - squares @ kept, floor)
        if repeats is not None:
            # Equal rows share their leverage equally.
            room = (room + (repeats - 1)) / repeats
        yield Residuals(residuals, 1 / room)
