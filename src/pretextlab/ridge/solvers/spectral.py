"""selection="loo": the leave-one-out loss of every alpha, from one eigendecomposition.

A collapsed row still counts as all the rows it stands for, each left out alone, so the losses
are those of scikit-learn's RidgeCV on the matrices with a row for each pair.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.kernels.sparse_rows import SparseRows
from pretextlab.ridge.leave_one_out import leave_one_out, ridge_filters
from pretextlab.ridge.problem import Problem, row_chunks
from pretextlab.ridge.solvers.algebra import SciPyAlgebra, algebra_for
from pretextlab.ridge.solvers.direct import centred, deflate_intercept


class _Components(NamedTuple):
    """The principal components on some `rows`, as `leave_one_out` takes them."""

    rows: slice | Array
    basis: Array
    eigenvalues: Array
    projections: Array | None = None


def leave_one_out_losses(problem: Problem, alphas: Array, device: str | None) -> Array:
    """Return for each alpha the weighted mean of |y - prediction without that row|^2."""
    X, weights, algebra = problem.X, problem.weights, algebra_for(device)
    y, _ = centred(problem.Y, weights)
    wide = X.shape[0] <= X.shape[1]
    chunks = [_dual(X, weights, algebra)] if wide else _primal(X, y, weights, algebra)
    losses = np.zeros(len(alphas))
    for rows, basis, eigenvalues, projections in chunks:
        each_alpha = leave_one_out(
            basis,
            y[rows],
            ridge_filters(eigenvalues, alphas),
            shares=weights[rows] / weights.sum(),
            repeats=problem.repeats[rows],
            projections=projections,
            complete=wide,
        )
        losses += [
            (np.sum(errors**2, axis=1) + problem.scatter[rows]) @ inflation**2
            for errors, inflation in each_alpha
        ]
    return np.asarray(losses / weights.sum())


def _dual(X: Matrix, weights: Array, algebra: SciPyAlgebra) -> _Components:
    if sparse.issparse(X):
        rows = SparseRows(X, weights)
        kernel, order = algebra.put(rows.kernel()), rows.order
    else:
        x = algebra.put(centred(X, weights)[0])
        kernel, order = x @ x.T, np.arange(len(weights))
    # Lifted above every other eigenvalue, the intercept's direction comes last and is dropped.
    roots = algebra.put(np.sqrt(weights[order]))
    deflate_intercept(kernel, roots, 2 * kernel.diagonal().sum() + 1)
    values, vectors = map(algebra.get, algebra.eigh(kernel))
    return _Components(order, vectors[:, :-1], np.maximum(values[:-1], 0))


def _primal(X: Matrix, y: Array, weights: Array, algebra: SciPyAlgebra) -> Iterator[_Components]:
    if not sparse.issparse(X):
        left, singular, _ = map(algebra.get, algebra.svd(algebra.put(centred(X, weights)[0])))
        yield _Components(slice(None), left, singular**2)
        return
    rows, roots = SparseRows(X, weights), np.sqrt(weights)[:, None]
    values, vectors = map(algebra.get, algebra.eigh(algebra.put(rows.gram())))
    # Any positive floor will do: the ridge filter multiplies it out again.
    values = np.maximum(values, 1e-100)
    vectors /= np.sqrt(values)
    projections, at_mean = vectors.T @ (X.T @ (roots * y)), rows.mean @ vectors
    for chunk in row_chunks(X.shape, values=2**24):
        yield _Components(chunk, roots[chunk] * (X[chunk] @ vectors - at_mean), values, projections)
