"""Regression trees on wide rows, where trying every column at every split would take hours."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.scikit import scikit_rows

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# A tree gets so many times more sparse columns: each costs less, and tells of few rows.
SPARSE_FACTOR = 8


def columns_per_tree(features: Matrix, if_dense: int) -> int:
    """How many columns a tree gets: `if_dense`, more if sparse, and all if they are few."""
    count = if_dense * (SPARSE_FACTOR if sparse.issparse(features) else 1)
    return count if features.shape[1] > 2 * count else int(features.shape[1])


class ColumnChoice:
    """Fits one tree after another, each of which gets `count` of the columns.

    A quarter are those most correlated with its targets, and a quarter those that earlier trees
    gained most by, which finds effects that are not linear. The rest take turns at random.
    """

    def __init__(self, features: Matrix, count: int, random: np.random.RandomState) -> None:
        self.count, self.random = count, random
        if sparse.issparse(features):
            self.rows = scikit_rows(features).astype(np.float32).tocsc()
            variances = self.rows.power(2).mean(axis=0) - self.rows.mean(axis=0) ** 2
        else:
            self.rows = np.asfortranarray(features, np.float32)
            variances = self.rows.var(axis=0)
        self.varying = np.flatnonzero(variances > 0)
        self.scales = np.sqrt(variances[self.varying])
        self.gains, self.times_used = np.zeros((2, features.shape[1]))

    def fit(
        self, tree: "DecisionTreeRegressor", targets: Array, weights: Array | None
    ) -> tuple[Array, Matrix]:
        """Fits `tree` to `targets` (n,). Returns the numbers of its columns, and those columns."""
        columns, rows = np.arange(self.rows.shape[1]), self.rows
        if self.count < len(columns) and len(self.varying):
            columns = self._chosen(targets, weights)
            rows = rows[:, columns]
        tree.fit(rows, targets, weights, check_input=sparse.issparse(rows))
        self.gains[columns] += tree.feature_importances_
        self.times_used[columns] += 1
        return columns, rows

    def _chosen(self, targets: Array, weights: Array | None) -> Array:
        """The numbers of the next tree's columns, (count,)."""
        count, varying = self.count, self.varying
        centred = targets - np.average(targets, weights=weights)
        weighted = (centred if weights is None else weights * centred).astype(np.float32)
        correlations = np.abs(weighted @ self.rows)[varying] / self.scales
        gains = self.gains[varying] / np.maximum(self.times_used[varying], 1)
        order = self.times_used[varying] + self.random.random_sample(len(varying))
        for merit in (correlations, gains):
            best = np.argsort(-merit)[: count // 4]
            order[best[merit[best] > 0]] = -1
        return varying[np.argsort(order)[:count]]
