"""Exact leave-one-out losses for every alpha, from one eigendecomposition.

A collapsed row still counts as all the rows it stands for, each left out alone, so the losses
are those of scikit-learn's RidgeCV on the matrices with a row for each pair.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.backend import SciPyBackend, backend_for
from pretextlab.ridge.direct import centred, lift_constant
from pretextlab.ridge.problem import Problem, row_chunks
from pretextlab.ridge.rows import SparseRows


def leave_one_out_losses(problem: Problem, alphas: Array, device: str | None) -> Array:
    """The weighted mean over rows of |y - prediction without that row|^2, for each alpha."""
    X, weights, repeats = problem.X, problem.weights, problem.repeats
    y, _ = centred(problem.Y, weights)
    residuals = _dual if X.shape[0] <= X.shape[1] else _primal
    losses = np.zeros(len(alphas))
    for at, rows, errors, slack in residuals(X, y, weights, alphas, backend_for(device)):
        # `slack` is 1 - leverage of a collapsed row; its parts share that leverage equally.
        slack = (slack + (repeats[rows] - 1)) / repeats[rows]
        losses[at] += np.sum((np.sum(errors**2, axis=1) + problem.spread[rows]) / slack**2)
    return np.asarray(losses / weights.sum())


Residuals = Iterator[tuple[int, slice | Array, Array, Array]]


def _dual(X: Matrix, y: Array, weights: Array, alphas: Array, backend: SciPyBackend) -> Residuals:
    if sparse.issparse(X):
        rows = SparseRows(X, weights)
        kernel, order = backend.put(rows.kernel()), rows.order
    else:
        x = backend.put(centred(X, weights)[0])
        kernel, order = x @ x.T, np.arange(len(y))
    # Lifted above every other eigenvalue, the intercept's direction comes last and is dropped.
    roots = backend.put(np.sqrt(weights[order]))
    lift_constant(kernel, roots, 2 * kernel.diagonal().sum() + 1)
    values, vectors = map(backend.get, backend.eigh(kernel))
    values, vectors = np.maximum(values[:-1], 0), vectors[:, :-1]
    along, squares = vectors.T @ y[order], vectors**2
    for at, alpha in enumerate(alphas):
        kept = alpha / (values + alpha)
        yield at, order, vectors @ (along * kept[:, None]), squares @ kept


def _primal(X: Matrix, y: Array, weights: Array, alphas: Array, backend: SciPyBackend) -> Residuals:
    roots = np.sqrt(weights)[:, None]
    if sparse.issparse(X):
        rows = SparseRows(X, weights)
        values, vectors = map(backend.get, backend.eigh(backend.put(rows.gram())))
        values, along = np.maximum(values, 0), vectors.T @ (X.T @ (roots * y))
        at_mean = rows.mean @ vectors
        chunks = row_chunks(X.shape, values=2**24)
        rotated = ((chunk, roots[chunk] * (X[chunk] @ vectors - at_mean)) for chunk in chunks)
    else:
        left, singular, _ = map(backend.get, backend.svd(backend.put(centred(X, weights)[0])))
        left *= singular
        values, along = singular**2, left.T @ y
        rotated = (pair for pair in [(slice(None), left)])
    for chunk, x in rotated:
        squares, intercept_leverage = x**2, weights[chunk] / weights.sum()
        for at, alpha in enumerate(alphas):
            inverse = 1 / (values + alpha)
            errors = y[chunk] - x @ (along * inverse[:, None])
            yield at, chunk, errors, 1 - intercept_leverage - squares @ inverse
