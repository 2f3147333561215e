"""Ridge with one given penalty, from the inner products of the rows.

A Cholesky factor takes a tenth of the time of the eigenvectors that tuning the penalty needs.
"""

import numpy as np
from scipy import linalg

from pretextlab.arrays import Array, Matrix, dense


class DualRidge:
    """Minimises sum_i weights_i |targets_i - f(x_i)|^2 + alpha |f|^2, with a free intercept.

    Attributes:
        dual: (n, outputs). A row's prediction is its inner products (n,) @ dual + intercept.
        intercept: (outputs,)
    """

    def __init__(self, gram: Array, targets: Matrix, alpha: float, weights: Array) -> None:
        """`gram` (n, n) is overwritten. `targets` are (n, outputs), and `weights` (n,)."""
        gram[np.diag_indices_from(gram)] += alpha / weights
        self._factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        self._targets = dense(targets).astype(np.float64)
        both = np.column_stack([np.ones(len(gram)), self._targets])
        solved = linalg.cho_solve((self._factor, True), both, check_finite=False)
        self._of_ones = solved[:, 0]
        self.intercept = self._of_ones @ self._targets / self._of_ones.sum()
        self.dual = solved[:, 1:] - np.outer(self._of_ones, self.intercept)

    @staticmethod
    def is_stable(gram: Array, alpha: float, weights: Array) -> bool:
        """Whether the penalty stands clear of the rounding errors in `gram`."""
        return bool(alpha > 1e-8 * weights @ gram.diagonal())

    def held_out(self, rows: Array) -> Array:
        """The predictions (m, outputs) for these `rows` (m,), each by a fit without it."""
        units = np.equal.outer(np.arange(len(self.dual)), rows).astype(np.float64)
        inverse = linalg.solve_triangular(self._factor, units, lower=True, check_finite=False)
        diagonal = np.square(inverse).sum(axis=0) - self._of_ones[rows] ** 2 / self._of_ones.sum()
        return np.asarray(self._targets[rows] - self.dual[rows] / diagonal[:, None])
