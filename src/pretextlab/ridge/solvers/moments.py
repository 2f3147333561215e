"""The sums that a set of rows contributes to ridge. They merge exactly, in any grouping."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dger

from pretextlab.arrays import Array, Matrix
from pretextlab.ridge.kernels.layout import aligned_zeros, target_slices
from pretextlab.ridge.kernels.simd import WIDTH
from pretextlab.ridge.kernels.sparse_rows import SparseRows
from pretextlab.ridge.problem import Problem, row_chunks, weighted_mean
from pretextlab.ridge.solvers.direct import centred


class Moments:
    """Weighted means, and sums of products about those means, in float64.

    `xy` is (d, k), `yy` a number, and `xx` the diagonal (d,) or, with `gram`, all of (d, d).
    `unexplained` is the scatter of targets within collapsed rows, which no fit can remove.
    """

    def __init__(self, n_features: int, n_targets: int, gram: bool) -> None:
        self.n_rows, self.weight, self.yy = 0, 0.0, 0.0
        self.x_mean, self.y_mean = np.zeros(n_features), np.zeros(n_targets)
        self.xy = np.zeros((n_features, n_targets))
        self.xx: Array = np.zeros((n_features, n_features) if gram else n_features)
        self.unexplained = 0.0

    def __sizeof__(self) -> int:
        return self.xx.nbytes + self.xy.nbytes

    def add(self, problem: Problem, mask: Array) -> SparseRows | None:
        """Add the rows where `mask` (n,) holds. Without `gram`, return them, to multiply by."""
        subset, gram = np.flatnonzero(mask), self.xx.ndim == 2
        if len(subset) == 0:
            return None
        X, Y = problem.X, problem.Y
        self.unexplained += problem.scatter[subset].sum()
        if gram and not sparse.issparse(X):
            for chunk in row_chunks((len(subset), X.shape[1] + Y.shape[1]), values=2**24):
                self.add_dense(X[subset[chunk]], Y[subset[chunk]], problem.weights[subset[chunk]])
            return None
        rows = SparseRows(X, problem.weights, subset)
        y_mean = weighted_mean(Y, problem.weights * mask)
        scratch = aligned_zeros((len(subset), WIDTH), np.float64)
        for targets in target_slices(len(y_mean)):
            y = rows.block(Y, targets, y_mean, scratch)
            self.xy[:, targets] += rows.cross(y)[0, :, : targets.stop - targets.start]
            self.yy += float(np.einsum("i,i->", np.einsum("ij,ij->i", y, y), rows.weights))
        self.xx += rows.gram() if gram else rows.scatter
        self._move_means(len(subset), rows.weight, rows.mean, y_mean)
        return None if gram else rows

    def add_dense(self, X: Array, Y: Matrix, weights: Array) -> None:
        """Add dense rows X (n, d) to sums that have `gram`. The targets Y (n, k) may be sparse."""
        x, x_mean = centred(X, weights)
        if sparse.issparse(Y):
            # Centring x alone gives the same X'Y, and keeps Y sparse.
            y, y_mean = sparse.diags_array(np.sqrt(weights)) @ Y, weights @ Y / weights.sum()
            self.yy += y.power(2).sum() - weights.sum() * y_mean @ y_mean
        else:
            y, y_mean = centred(Y, weights)
            self.yy += np.vdot(y, y)
        self.xx += x.T @ x
        self.xy += x.T @ y
        self._move_means(len(weights), weights.sum(), x_mean, y_mean)

    def _move_means(self, n_rows: int, weight: float, x_mean: Array, y_mean: Array) -> None:
        """Adds the scatter between the two sets' means (Chan's update)."""
        total, dx, dy = self.weight + weight, x_mean - self.x_mean, y_mean - self.y_mean
        between = self.weight * weight / total
        dger(between, dy, dx, a=self.xy.T, overwrite_a=True)
        if self.xx.ndim == 2:
            dger(between, dx, dx, a=self.xx.T, overwrite_a=True)
        else:
            self.xx += between * dx**2
        self.yy += between * float(dy @ dy)
        self.x_mean += dx * (weight / total)
        self.y_mean += dy * (weight / total)
        self.n_rows, self.weight = self.n_rows + n_rows, total

    @staticmethod
    def merged(parts: Iterable["Moments"]) -> "Moments":
        """Return the sums of all the rows of `parts`, which are left as they are."""
        first, *rest = parts
        total = copy.deepcopy(first)
        for part in rest:
            if part.n_rows:
                total.xx += part.xx
                total.xy += part.xy
                total.yy += part.yy
                total.unexplained += part.unexplained
                total._move_means(part.n_rows, part.weight, part.x_mean, part.y_mean)
        return total

    def constant_error(self, training: "Moments") -> float:
        """The summed squared error, on these rows, of predicting the training mean."""
        return float(self.yy + self.weight * np.sum((self.y_mean - training.y_mean) ** 2))

    def gain(self, training: "Moments", coef: Array, curvature: float, mixing: Array) -> float:
        """Return how far `coef`, fitted on `training`, lowers `constant_error` for Y @ mixing.

        mixing is (k, m) and coef (d, m). `curvature` is the sum here of |(x - x_mean) coef|^2.
        """
        moved = (self.x_mean - training.x_mean) @ coef
        between = self.weight * (moved @ (2 * (self.y_mean - training.y_mean) @ mixing - moved))
        return float(2 * np.vdot(coef, self.xy @ mixing) - curvature + between)


def merge_folds(*parts: Sequence[Moments]) -> list[Moments]:
    """Merge the sums of several sets of rows, fold by fold."""
    return [Moments.merged(fold) for fold in zip(*parts, strict=True)]
