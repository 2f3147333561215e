"""scikit-learn's fitted trees as plain arrays, and the walk down them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.heads.matrices import sparse_rows
from pretextlab.store.state import State

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree


@dataclass(frozen=True)
class Tree:
    """One decision tree. A row goes right where its `feature` exceeds the `threshold`."""

    children: Array
    """(nodes, 2), the left and the right one. Both are -1 at a leaf."""
    feature: Array
    threshold: Array
    values: Matrix
    """Sparse (nodes, outputs), and empty but for the leaves."""

    @classmethod
    def of(
        cls, estimator: "BaseDecisionTree", values: Matrix, columns: Array | None = None
    ) -> "Tree":
        """Copy a fitted tree, so that the estimator can be freed or fitted again.

        Args:
            estimator: The fitted tree.
            values: What each node predicts, (nodes, outputs).
            columns: The numbers of the columns that it was fitted on, if it was not given all.
        """
        nodes = estimator.tree_
        children = np.column_stack([nodes.children_left, nodes.children_right]).astype(np.int32)
        at_leaves = sparse.csr_array(values * (children[:, :1] < 0))
        feature = nodes.feature if columns is None else columns[nodes.feature.clip(0)]
        return cls(children, feature.astype(np.int32), nodes.threshold.copy(), at_leaves)


def ensemble(trees: Iterable[Tree]) -> State:
    """The state of many trees: their nodes in one list, and the columns that any of them uses."""
    trees = list(trees)
    sizes = [len(tree.children) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    children = np.concatenate([tree.children for tree in trees])
    features = np.concatenate([tree.feature for tree in trees]).clip(0)
    columns, feature = np.unique(features, return_inverse=True)
    arrays = {
        "roots": roots,
        "children": np.where(children < 0, -1, children + np.repeat(roots, sizes)[:, None]),
        "columns": columns,
        "feature": feature.astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "values": sparse.vstack([tree.values for tree in trees], format="csr"),
    }
    return State(arrays=arrays, settings={"width": max(len(columns), 4 * len(trees))})


def sum_of_leaves(state: State, features: Matrix) -> Array:
    """The values of the leaves that each row reaches, summed over the trees: (n, outputs)."""
    children, feature, threshold, roots = (
        state.arrays[name] for name in ("children", "feature", "threshold", "roots")
    )
    # scikit-learn compares float32 features with float64 thresholds.
    rows = dense(features[:, state.arrays["columns"]]).astype(np.float32)
    nodes = np.tile(roots, len(rows))
    walking = np.flatnonzero(children[nodes, 0] >= 0)
    while len(walking):
        at = nodes[walking]
        right = rows[walking // len(roots), feature[at]] > threshold[at]
        nodes[walking] = at = children[at, right.view(np.int8)]
        walking = walking[children[at, 0] >= 0]
    leaves = nodes.reshape(len(rows), len(roots))
    reached = sparse_rows(leaves, np.ones(leaves.shape), len(children))
    return dense(reached @ state.arrays["values"])
