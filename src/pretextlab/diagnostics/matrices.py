"""Checks of the matrices that users pass to the diagnostics."""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError


def read_matrix(name: str, given: Matrix, rows: int | None = None) -> Matrix:
    """A finite (n, d) array or CSR array, in float32 if it came so and otherwise in float64."""
    try:
        X = sparse.csr_array(given) if sparse.issparse(given) else np.asarray(given)
        X = X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not a matrix of numbers. Encode it as one first.") from None
    X = X.reshape(-1, 1) if X.ndim == 1 else X
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{name} has shape {X.shape}. Give it as (rows, columns), neither empty.")
    if rows is not None and X.shape[0] != rows:
        raise InputError(f"{name} has {X.shape[0]} rows and X1 has {rows}. Give the same rows.")
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        raise InputError(f"{name} has missing or infinite values. Fill them in or drop those rows.")
    return X


def read_dense(name: str, given: Matrix, rows: int) -> Array:
    """As `read_matrix`, but always a dense array."""
    return dense(read_matrix(name, given, rows))
