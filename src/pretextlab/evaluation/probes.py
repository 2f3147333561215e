"""Linear probes, tuned by leave-one-out on the labels that they are given and no others."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError

# In units of the rows' mean squared distance from their centre, so that scale does not matter.
RELATIVE_ALPHAS = np.logspace(-3, 2, 11)
MAX_EXACT = 2500
MAX_EXACT_PCR = 8000
MAX_CHOSEN_RANK = 256


@dataclass(frozen=True)
class LinearProbe:
    weights: Array  # (features, outputs)
    intercept: Array  # (outputs,)

    def predict(self, features: Matrix) -> Array:
        """(n, outputs)"""
        return np.asarray(features @ self.weights + self.intercept)


class _Spectrum:
    """The centred rows as U diag(values)^(1/2) V', from the smaller of the two Gram matrices."""

    def __init__(self, features: Matrix) -> None:
        self.rows = features.astype(np.float64)
        self.mean = np.asarray(self.rows.mean(axis=0)).ravel()
        count, width = features.shape
        if width < count and sparse.issparse(features):
            self.rows = self.rows.toarray()
        if sparse.issparse(self.rows):
            gram = (self.rows @ self.rows.T).toarray()
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
        else:
            self.rows -= self.mean
            gram = self.rows.T @ self.rows if width < count else self.rows @ self.rows.T
        values, vectors = np.linalg.eigh(gram)
        self.unit = float(values.sum()) / count
        kept = np.flatnonzero(values > max(values[-1] * 1e-11, 1e-30))[::-1]
        self.values, vectors = values[kept], vectors[:, kept]
        self.left = self.rows @ (vectors / np.sqrt(self.values)) if width < count else vectors

    def best_probe(self, targets: Array, filters: Array) -> LinearProbe:
        """Each column of `filters`, (components, candidates), says how much of each is kept."""
        offset = targets.mean(axis=0)
        centred = targets - offset
        along = self.left.T @ centred
        free = np.maximum(1 - 1 / len(targets) - np.square(self.left) @ filters, 1e-12)
        fitted = np.tensordot(self.left, filters[:, :, None] * along[:, None, :], axes=1)
        errors = np.square((centred[:, None, :] - fitted) / free[:, :, None]).sum(axis=(0, 2))
        dual = self.left @ ((filters[:, errors.argmin()] / self.values)[:, None] * along)
        # The dual coefficients sum to zero, so sparse rows need no centring here.
        weights = np.asarray(self.rows.T @ dual)
        return LinearProbe(weights, offset - self.mean @ weights)


def ridge_probe(features: Matrix, targets: Array) -> LinearProbe:
    """Minimise |targets - features W - b|^2 + alpha |W|^2. Shapes (n, d) and (n, outputs)."""
    if min(features.shape) > MAX_EXACT:
        return _large_ridge_probe(features, targets)
    spectrum = _Spectrum(features)
    values = spectrum.values[:, None]
    return spectrum.best_probe(targets, values / (values + RELATIVE_ALPHAS * spectrum.unit))


def pcr_probe(features: Matrix, targets: Array, rank: int | None = None) -> LinearProbe:
    """Least squares on the top `rank` principal components, or on the number that does best."""
    if min(features.shape) > MAX_EXACT_PCR:
        raise InputError(
            f"PCR cannot take {features.shape[0]} labels of {features.shape[1]} features: one "
            f"of the two must be at most {MAX_EXACT_PCR}. Lower the budget, or use a ridge probe."
        )
    spectrum = _Spectrum(features)
    most = max(1, min(len(spectrum.values), len(targets) - 2, MAX_CHOSEN_RANK))
    # Every small rank, and then steps of about a tenth.
    ranks = [rank] if rank else np.unique(np.geomspace(1, most, 64).round())
    return spectrum.best_probe(targets, 1.0 * (np.arange(len(spectrum.values))[:, None] < ranks))


def _large_ridge_probe(features: Matrix, targets: Array) -> LinearProbe:
    """Too large to decompose: alpha is chosen on a held-out part of the same labels."""
    from pretextlab.ridge.estimator import AlphaAtEdgeWarning, PretextRidge

    mean = np.asarray(features.mean(axis=0), np.float64).ravel()
    if sparse.issparse(features):
        unit = float(features.power(2).sum()) / len(targets) - float(mean @ mean)
    else:
        unit = float(features.var(axis=0, dtype=np.float64).sum())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AlphaAtEdgeWarning)
        alphas = RELATIVE_ALPHAS[2:] * max(unit, 1e-30)
        ridge = PretextRidge(alphas=list(alphas)).fit(features, targets)
    return LinearProbe(np.atleast_2d(ridge.coef_).T, np.atleast_1d(ridge.intercept_))
