"""Linear probes, tuned by leave-one-out on the labels that they are given and no others.

Targets are numbers as a dense (n, outputs) array, tags as truth values of that shape, or classes
as sparse one-hot rows, which are made dense only a batch at a time.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.encoders.moments import total_variance
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.heads.calibration import (
    MAX_ROWS,
    calibration_rows,
    fit_sharpness,
    fit_sigmoid,
    usual_sharpness,
)
from pretextlab.heads.dual_ridge import DualRidge
from pretextlab.ridge.leave_one_out import (
    SpectralFilter,
    leave_one_out,
    pcr_filters,
    ridge_filters,
)
from pretextlab.ridge.settings import RidgeSettings

logger = logging.getLogger(__name__)

# In units of the rows' mean squared distance from their centre, so that scale does not matter.
RELATIVE_ALPHAS = np.logspace(-3, 2, 11)
# If more than this share of the rows are alone in their class, UNTUNED_ALPHA is used.
MAX_SHARE_ALONE = 0.25
UNTUNED_ALPHA = 0.2
# The largest Gram matrix, by its side, that ridge and that PCR decompose.
MAX_EXACT = 2500
MAX_EXACT_PCR = 8000
MAX_CHOSEN_RANK = 256
# Rows x outputs. Beyond it, an even sample of the rows is left out in turn.
MAX_TUNING_VALUES = 2**18
MAX_OUTPUTS_AT_ONCE = 256
# Of over twice as many classes, about so many choose the penalty.
TUNING_CLASSES = 150
_LeftOut = Callable[[Array, list[SpectralFilter]], Iterator[Array]]


@dataclass(frozen=True)
class LinearProbe:
    """A fitted linear map from features to outputs."""

    weights: Array  # (features, outputs)
    intercept: Array  # (outputs,)
    sharpness: float | None = None
    """For classes: their probabilities are softmax(sharpness * predictions)."""
    sigmoid: list[float] | None = None
    """For tags, if it was fitted: that of `tag_probabilities`."""

    def predict(self, features: Matrix) -> Array:
        """(n, features) -> (n, outputs)."""
        return np.asarray(features @ self.weights + self.intercept)


class _Spectrum:
    """The centred rows as U diag(values)^(1/2) V', from the smaller of the two Gram matrices."""

    def __init__(self, features: Matrix, weights: Array | None) -> None:
        count, width = features.shape
        self.roots = np.ones((count, 1)) if weights is None else np.sqrt(weights)[:, None]
        self.shares = np.square(self.roots[:, 0]) / np.square(self.roots).sum()
        self.rows = (dense(features) if width < count else features).astype(np.float64)
        self.mean = self.rows.T @ self.shares
        if sparse.issparse(self.rows):
            gram = dense(self.rows @ self.rows.T)
            gram -= self.shares @ gram
            gram -= (gram @ self.shares)[:, None]
            gram *= self.roots * self.roots.T
            self.rows = sparse.diags_array(self.roots[:, 0]) @ self.rows
        else:
            self.rows -= self.mean
            self.rows *= self.roots
            gram = self.rows.T @ self.rows if width < count else self.rows @ self.rows.T
        values, vectors = np.linalg.eigh(gram)
        self.unit = float(values.sum()) / count
        # Centring equal rows leaves rounding errors, which must not count as components.
        rounding = (1e-14 if sparse.issparse(self.rows) else 1e-26) * count * self.mean @ self.mean
        kept = np.flatnonzero(values > max(values[-1] * 1e-11, rounding, 1e-30))[::-1]
        self.values, vectors = values[kept], vectors[:, kept]
        self.left = self.rows @ (vectors / np.sqrt(self.values)) if width < count else vectors

    def residuals(self, targets: Matrix) -> tuple[Array, Array, _LeftOut]:
        """The targets' mean and components, and what gives some rows' leave-one-out residuals."""
        offset = targets.T @ self.shares
        # The components sum to zero, so sparse targets and rows need no centring.
        shifted = targets if sparse.issparse(targets) else targets - offset
        along = (shifted.T @ (self.roots * self.left)).T

        def left_out(rows: Array, tried: list[SpectralFilter]) -> Iterator[Array]:
            centred = self.roots[rows] * (dense(targets[rows]) - offset)
            shares = self.shares[rows]
            found = leave_one_out(self.left[rows], centred, tried, shares=shares, projections=along)
            return (residuals.left_out for residuals in found)

        return offset, along, left_out

    def best_probe(self, targets: Matrix, filters: list[SpectralFilter]) -> LinearProbe:
        """Fit with the filter whose leave-one-out error is least, and calibrate it."""
        offset, along, left_out = self.residuals(targets)
        best = filters[_least_error(targets, left_out, filters)]
        scaled = (best.kept / self.values)[:, None] * along
        weights = (
            (self.rows.T @ self.left) @ scaled
            if len(self.values) < targets.shape[1]
            else self.rows.T @ (self.left @ scaled)
        )
        probe = LinearProbe(weights, offset - self.mean @ weights)

        def held_out(rows: Array) -> Array:
            residuals = next(left_out(rows, [best])) / self.roots[rows]
            return np.asarray(dense(targets[rows]) - residuals)

        return _calibrated(probe, targets, held_out)


def _least_error(targets: Matrix, left_out: _LeftOut, filters: list[SpectralFilter]) -> int:
    """The position of the filter whose leave-one-out error is least."""
    if len(filters) == 1:
        return 0
    count, outputs = targets.shape
    sample = np.arange(count)[:: 1 + count * outputs // MAX_TUNING_VALUES]
    return int(np.argmin([np.square(it).sum() for it in left_out(sample, filters)]))


def _calibrated(
    probe: LinearProbe, targets: Matrix, held_out: Callable[[Array], Array]
) -> LinearProbe:
    """`held_out` gives the predictions for some rows, each by a fit without that row."""
    count, outputs = targets.shape
    if targets.dtype == bool:
        rows, shares = np.arange(count)[:: 1 + count // MAX_ROWS], targets.mean(axis=0)
        return replace(probe, sigmoid=fit_sigmoid(held_out(rows), targets[rows], shares, count))
    if not sparse.issparse(targets):
        return probe
    rows = calibration_rows(targets.indices)
    sharpness = fit_sharpness(held_out(rows), targets.indices[rows], usual_sharpness(outputs))
    return replace(probe, sharpness=sharpness)


def ridge_probe(
    features: Matrix, targets: Matrix, alpha: float | None = None, weights: Array | None = None
) -> LinearProbe:
    """Minimise sum_i weights_i |targets_i - features_i W - b|^2 + alpha |W|^2."""
    relative = RELATIVE_ALPHAS if _can_leave_one_out(targets, weights) else [UNTUNED_ALPHA]
    if min(features.shape) > MAX_EXACT:
        # The smallest penalties would take an iterative solver too long.
        alphas = np.asarray(relative[-9:]) * max(total_variance(features), 1e-30)
        return _large_ridge_probe(features, targets, [alpha] if alpha else list(alphas), weights)
    if not alpha and sparse.issparse(targets) and targets.shape[1] > 2 * TUNING_CLASSES:
        alpha = _tuned_on_some_classes(features, targets, weights, np.asarray(relative))
    count, width = features.shape
    if alpha and 2 * width > count:
        rows, each = features.astype(np.float64), np.ones(count) if weights is None else weights
        if DualRidge.is_stable(gram := dense(rows @ rows.T), alpha, each):
            ridge = DualRidge(gram, targets, alpha, each)
            probe = LinearProbe(rows.T @ ridge.dual, ridge.intercept)
            return _calibrated(probe, targets, ridge.held_out)
    spectrum = _Spectrum(features, weights)
    tried = [alpha] if alpha else np.asarray(relative) * spectrum.unit
    return spectrum.best_probe(targets, ridge_filters(spectrum.values, tried))


def _tuned_on_some_classes(
    features: Matrix, targets: Matrix, weights: Array | None, relative: Array
) -> float | None:
    """The best penalty for the rows of an even sample of the classes, if they are enough."""
    step = targets.shape[1] // TUNING_CLASSES
    if len(rows := np.flatnonzero(targets.indices % step == 0)) < MAX_ROWS:
        return None
    spectrum = _Spectrum(features[rows], None if weights is None else weights[rows])
    alphas = relative * spectrum.unit
    sampled = targets[rows][:, ::step]
    *_, left_out = spectrum.residuals(sampled)
    return float(alphas[_least_error(sampled, left_out, ridge_filters(spectrum.values, alphas))])


def pcr_probe(
    features: Matrix, targets: Matrix, rank: int | None = None, weights: Array | None = None
) -> LinearProbe:
    """Least squares on the top `rank` principal components, or on the number that does best."""
    if min(features.shape) > MAX_EXACT_PCR:
        raise InputError(
            f"PCR cannot take {features.shape[0]} labels of {features.shape[1]} features: one "
            f"of the two must be at most {MAX_EXACT_PCR}. Lower the budget, or use a ridge probe."
        )
    spectrum = _Spectrum(features, weights)
    count, outputs = targets.shape
    if rank is None and not _can_leave_one_out(targets, weights):
        rank = outputs - 1
    most = max(1, min(len(spectrum.values), count - 2, MAX_CHOSEN_RANK))
    # Every small rank, and then steps of about a tenth.
    ranks = [rank] if rank else np.unique(np.geomspace(1, most, 64).round()).tolist()
    return spectrum.best_probe(targets, pcr_filters(len(spectrum.values), ranks))


def _can_leave_one_out(targets: Matrix, weights: Array | None) -> bool:
    """Whether leave-one-out can tune the fit.

    A fit without a class's only row cannot name that class. If many rows are alone in their class,
    the fit that is shrunk the most always errs least.
    """
    if not sparse.issparse(targets):
        return True
    alone = np.bincount(targets.indices)[targets.indices] == 1
    return bool(np.average(alone, weights=weights) <= MAX_SHARE_ALONE)


def _large_ridge_probe(
    features: Matrix, targets: Matrix, alphas: list[float], weights: Array | None
) -> LinearProbe:
    """Ridge on a problem too large to decompose. A held-out part of the labels chooses alpha."""
    with importing:
        from pretextlab.ridge.fitting import fit_rows

    outputs, classes = targets.shape[1], sparse.issparse(targets)
    if classes and outputs == 2:
        # One column of -1 and +1 is half the work.
        signs = _large_ridge_probe(features, np.diff(dense(targets)), alphas, weights)
        halves = np.array([-0.5, 0.5])
        return LinearProbe(
            signs.weights * halves, signs.intercept * halves + 0.5, usual_sharpness(2)
        )
    found, intercept = np.empty((features.shape[1], outputs), np.float32), np.empty(outputs)
    for start in range(0, outputs, MAX_OUTPUTS_AT_ONCE):
        block = slice(start, start + MAX_OUTPUTS_AT_ONCE)
        settings = RidgeSettings(np.array(alphas, np.float64))
        wanted = dense(targets[:, block]).astype(np.float64, copy=False)
        ridge = fit_rows(features, wanted, settings, sample_weight=weights)
        if ridge.not_converged:
            logger.warning("The ridge head: %s. Set a larger head.alpha.", ridge.not_converged)
        found[:, block], intercept[block] = ridge.coef.T, ridge.intercept
        alphas = [ridge.alpha]
    return LinearProbe(found, intercept, usual_sharpness(outputs) if classes else None)
