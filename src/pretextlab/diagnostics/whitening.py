"""Uncorrelated directions of unit variance in a view, however wide or sparse it is."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import qr

from pretextlab.arrays import Array, Matrix


@dataclass(frozen=True)
class Whitening:
    """The map x -> (x[columns] - mean) @ matrix."""

    columns: Array  # (c,)
    mean: Array  # (c,)
    matrix: Array  # (c, p)
    variances: Array  # (p,), falling: the variance of each direction before it was scaled to 1
    varying: int
    """How many columns of the view are not constant."""
    complete: bool
    """Whether the directions span the whole view."""

    def __call__(self, X: Matrix) -> Array:
        """(n, d) -> (n, p)."""
        if sparse.issparse(X):
            return np.asarray(X[:, self.columns] @ self.matrix - self.mean @ self.matrix)
        return np.asarray((_take(X, self.columns) - self.mean) @ self.matrix)


def fit_whitening(
    X: Matrix, limit: int, rng: np.random.Generator, *, standardise: bool = True
) -> Whitening:
    """Whiten X (n, d) in at most `limit` directions.

    A wider X is cut to its leading principal components, or if sparse to the columns of most
    variance, which costs far less and for counts keeps the ones that can be measured.
    `standardise` makes the directions independent of the columns' units, where none is cut.
    """
    columns = varying_columns(X)
    varying = len(columns)
    if sparse.issparse(X):
        X = X[:, columns].astype(np.float64)
        mean = X.mean(axis=0)
        kept = np.sort(np.argsort(mean**2 - (X * X).mean(axis=0), kind="stable")[:limit])
        X, mean, columns = X[:, kept], mean[kept], columns[kept]
        covariance = (X.T @ X).toarray() / X.shape[0] - np.outer(mean, mean)
        matrix, variances = inverse_root(covariance, standardise)
        return Whitening(columns, mean, matrix, variances, varying, varying <= limit)

    X = _take(X, columns)
    mean = X.mean(axis=0, dtype=np.float64)
    if varying <= limit:
        centred = X - mean
        matrix, variances = inverse_root(centred.T @ centred / len(X), standardise)
        return Whitening(columns, mean, matrix, variances, varying, True)

    mean = mean.astype(X.dtype)
    centred = X - mean
    basis = _leading_subspace(centred, limit, rng)
    scores = (centred @ basis).astype(np.float64)
    matrix, variances = inverse_root(scores.T @ scores / len(X), standardise=False)
    matrix = basis @ matrix.astype(X.dtype)
    return Whitening(columns, mean, matrix, variances, varying, False)


def varying_columns(X: Matrix) -> Array:
    """The positions of the columns of X (n, d) that are not constant."""
    highest, lowest = X.max(axis=0), X.min(axis=0)
    if sparse.issparse(X):
        highest, lowest = highest.toarray().ravel(), lowest.toarray().ravel()
    # Columns that differ by rounding alone are constant too.
    return np.flatnonzero(highest - lowest > 4 * np.finfo(X.dtype).eps * np.abs(highest))


def _take(X: Array, columns: Array) -> Array:
    return X if len(columns) == X.shape[1] else X.take(columns, axis=1)


def inverse_root(covariance: Array, standardise: bool = False) -> tuple[Array, Array]:
    """The matrix (d, p) that whitens a `covariance` (d, d), and the p variances, largest first.

    Directions without variance are dropped. `standardise` first scales each column to variance 1.
    """
    scale = np.sqrt(np.diag(covariance)) if standardise else np.ones(len(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = np.flatnonzero(values > 1e-10 * values.max(initial=0))[::-1]
    return vectors[:, kept] / np.sqrt(values[kept]) / scale[:, None], values[kept]


def _leading_subspace(centred: Array, size: int, rng: np.random.Generator) -> Array:
    """An orthonormal (d, size) basis from one step of subspace iteration from random rows."""
    rows = centred[rng.choice(len(centred), min(size, len(centred)), replace=False)]
    start = qr(rows.T, mode="economic", check_finite=False)[0]
    return np.asarray(qr(centred.T @ (centred @ start), mode="economic", check_finite=False)[0])
