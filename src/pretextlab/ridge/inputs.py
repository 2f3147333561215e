"""Checks what ridge is given, and brings it to the forms that the solvers take."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError

FLOATS = (np.float64, np.float32)
_LARGEST = 1e70


def is_dask(array: object) -> bool:
    return hasattr(array, "__dask_graph__")


def features(X: Matrix, place: str = "X1") -> Matrix:
    """Return X as canonical CSR or a C-ordered array, of finite floats. X is not changed.

    `place` names X in messages.
    """
    X = X if sparse.issparse(X) else np.asarray(X)
    if X.ndim != 2 or X.shape[1] == 0:
        raise InputError(f"{place} has shape {X.shape}. Give a matrix with rows and columns.")
    dtype = X.dtype if X.dtype in FLOATS else np.float64
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=dtype)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = np.ascontiguousarray(X, dtype)
    require_finite(X, place)
    return X


def targets(Y: Matrix, place: str = "X2") -> Array:
    """Return Y (n, k) or (n,) as a dense C-ordered matrix of finite floats."""
    Y = dense(Y)
    return np.asarray(features(Y[:, None] if Y.ndim == 1 else Y, place))


def require_finite(X: Matrix, place: str) -> None:
    values = X.data if sparse.issparse(X) else X.reshape(-1)
    if values.size == 0 or (float(values.min()) > -_LARGEST and float(values.max()) < _LARGEST):
        return
    at = int(np.argmin(np.abs(values) < np.float64(_LARGEST)))
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, at, side="right")) - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    value = values[at]
    if np.isnan(value):
        found = "NaN"
    elif np.isinf(value):
        found = "infinity"
    else:
        found = f"{value:.3g}, too large to square and sum,"
    raise InputError(
        f"{place} contains {found} at row {row}, column {column} (counted from 0). "
        "Drop or replace such values first."
    )


def weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    given = np.asarray(sample_weight, np.float64)
    given = per_row(np.full(n_rows, given) if given.ndim == 0 else given, n_rows, "sample_weight")
    if not (np.isfinite(given).all() and (given >= 0).all()):
        raise InputError(
            "sample_weight holds a negative, NaN or infinite value. Use 0 to drop a row."
        )
    return given


def per_row(values: ArrayLike, n_rows: int, name: str) -> Array:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(
            f"{name} has shape {array.shape}. X1 has {n_rows} rows: give one value a row."
        )
    return array


def row_numbers(indices: ArrayLike, n_rows: int, name: str) -> Array:
    array = np.asarray(indices)
    if array.ndim != 1 or array.dtype.kind not in "iu" or len(array) == 0:
        raise InputError(f"{name} must be a non-empty, one-dimensional array of row numbers.")
    if array.min() < 0 or array.max() >= n_rows:
        raise InputError(
            f"{name} holds row numbers from {array.min()} to {array.max()}. "
            f"They must lie in 0 to {n_rows - 1}."
        )
    return array.astype(np.int32 if n_rows < 2**31 else np.int64, copy=False)


def alpha_grid(alphas: ArrayLike) -> Array:
    try:
        grid = np.atleast_1d(np.asarray(alphas, np.float64))
    except (TypeError, ValueError):
        grid = np.empty(0)
    if grid.ndim != 1 or len(grid) == 0 or not (np.isfinite(grid) & (grid > 0)).all():
        raise InputError(f"alphas is {alphas!r}. Give one or more finite numbers above zero.")
    return grid


def one_of(name: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise InputError(f"{name} is {value!r}. Choose from {', '.join(map(repr, allowed))}.")
    return value
