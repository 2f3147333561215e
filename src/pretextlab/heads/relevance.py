"""Ridge regression in which each output has its own few columns, as a tag has its keywords."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.heads.calibration import usual_sharpness
from pretextlab.heads.least_squares import LinearProbe
from pretextlab.heads.linear import LeastSquaresHead
from pretextlab.heads.shallow import Targets
from pretextlab.parts.sizes import Sizes

# Added to a column's length, in units of a row's. One chance row then makes no keyword.
DAMPING = 0.3
MAX_STEPS, TOLERANCE = 100, 1e-3
OUTPUTS_AT_ONCE = 64


class RelevanceHead(LeastSquaresHead):
    """Ridge whose penalty spares, for each tag or class, the columns that correlate with it.

    A weight's prior variance is the square of that correlation. In sparse features, such as the
    words of a text, only a positive one counts.
    """

    kind: Literal["relevance"] = "relevance"
    alpha: float = Field(default=10.0, gt=0)
    """The penalty, for rows that are scaled to a mean squared length of 1."""

    def memory(self, sizes: Sizes) -> float:
        features, targets = sizes.inputs
        at_once = 6 * min(targets.columns, OUTPUTS_AT_ONCE) * (sizes.rows + features.columns)
        return 3 * sizes.rows * features.row_bytes + 8 * (
            features.columns * targets.columns + at_once
        )

    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe:
        wanted, row_weights = targets.matrix(), targets.row_weights()
        is_sparse = sparse.issparse(features)
        # A word that no labelled row holds has a weight of exactly 0.
        used = np.unique(features.indices) if is_sparse else np.arange(features.shape[1])
        rows = _CentredRows(features[:, used].astype(np.float64), row_weights)
        offset = wanted.T @ row_weights / len(row_weights)
        weights = np.zeros((features.shape[1], wanted.shape[1]))
        for start in range(0, len(offset), OUTPUTS_AT_ONCE):
            block = slice(start, start + OUTPUTS_AT_ONCE)
            centred = rows.roots * (dense(wanted[:, block]) - offset[block])
            one_sided = is_sparse and (targets.are_tags or targets.n_classes > 0)
            variances = _prior_variances(rows, centred, one_sided=one_sided)
            weights[used, block] = variances * rows.gather(
                _duals(rows, variances, centred, self.alpha)
            )
        sharpness = usual_sharpness(targets.n_classes) if targets.n_classes else None
        return LinearProbe(weights, offset - rows.mean @ weights[used], sharpness)


class _CentredRows:
    """Rows (n, d), centred and times the roots of their weights, without making them dense."""

    def __init__(self, rows: Matrix, weights: Array) -> None:
        self.roots, self.mean = np.sqrt(weights)[:, None], rows.T @ weights / len(weights)
        if sparse.issparse(rows):
            self._rows, self._shift = sparse.csr_array(rows), self.mean
        else:
            self._rows, self._shift = rows - self.mean, np.zeros_like(self.mean)
        squares = (self._rows * self._rows).T @ weights - len(weights) * self._shift**2
        self.squares = np.maximum(squares, 0)[:, None]

    def gather(self, by_row: Array) -> Array:
        """(n, k) -> (d, k): the transposed rows times `by_row`."""
        weighted = self.roots * by_row
        return np.asarray(self._rows.T @ weighted - np.outer(self._shift, weighted.sum(axis=0)))

    def spread(self, by_column: Array) -> Array:
        """(d, k) -> (n, k): the rows times `by_column`."""
        return np.asarray(self.roots * (self._rows @ by_column - self._shift @ by_column))


def _prior_variances(rows: _CentredRows, targets: Array, *, one_sided: bool) -> Array:
    """(d, outputs), scaled so that each output's rows have a mean squared length of 1."""
    count = len(targets)
    lengths = np.sqrt(rows.squares) + DAMPING * np.sqrt(rows.squares.sum() / count)
    correlations = rows.gather(targets) / lengths.clip(1e-300)
    variances = np.square(correlations.clip(0) if one_sided else correlations)
    return np.asarray(variances / ((variances * rows.squares).sum(axis=0) / count).clip(1e-300))


def _duals(rows: _CentredRows, variances: Array, targets: Array, alpha: float) -> Array:
    """Solve (X V X' + alpha) a = y for each output, (n, outputs), by conjugate gradients.

    Each output has a V of its own, and yet one pass over the rows serves them all.
    """
    duals, residuals, direction = np.zeros_like(targets), targets.copy(), targets
    squared = at_first = np.square(residuals).sum(axis=0)
    for _ in range(MAX_STEPS):
        if (squared <= TOLERANCE**2 * at_first).all():
            break
        product = rows.spread(variances * rows.gather(direction)) + alpha * direction
        step = squared / (direction * product).sum(axis=0).clip(1e-300)
        duals += step * direction
        residuals -= step * product
        squared, before = np.square(residuals).sum(axis=0), squared
        direction = residuals + squared / before.clip(1e-300) * direction
    return duals
