"""Decision trees as plain arrays, grown here or copied from scikit-learn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.heads.matrices import batches, sparse_rows
from pretextlab.store.state import State

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree


@dataclass(frozen=True)
class Trees:
    """One or more decision trees. A row goes right where its `feature` exceeds the `threshold`."""

    children: Array
    """(nodes, 2), the left and the right one. Both are -1 at a leaf."""
    feature: Array
    threshold: Array
    values: Matrix
    """Sparse (nodes, outputs), and empty but for the leaves."""
    roots: Array = field(default_factory=lambda: np.zeros(1, np.int32))

    @classmethod
    def of(
        cls, estimator: "BaseDecisionTree", values: Matrix, columns: Array | None = None
    ) -> "Trees":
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


def grown_trees(
    rows: Array,
    targets: Matrix,
    weights: Array | None,
    random: np.random.Generator,
    *,
    count: int,
    tried: int,
    min_leaf: int,
    extra: bool,
) -> Iterator[Trees]:
    """Grow `count` trees of a random forest, or `extra` trees, that predict `targets` (n, outputs).

    Each tries `tried` of the columns of `rows` (n, d) at a split. `weights` are (n,).
    """
    with importing:
        from pretextlab.heads.tree_kernels import grow_trees

    columns, (size, outputs) = np.ascontiguousarray(rows.T, np.float32), targets.shape
    targets, weights = sparse.csr_array(targets), np.ones(size) if weights is None else weights
    starts, places = targets.indptr.astype(np.uint64), targets.indices.astype(np.uint32)
    arrays = starts, places, targets.data.astype(float)
    order = np.argsort(columns[:0] if extra else columns, kind="stable").astype(np.uint32)
    for batch in batches(count, 8 * size):
        trees, seed = len(range(count)[batch]), int(random.integers(2**32))
        drawn = weights if extra else random.multinomial(size, weights / weights.sum(), trees)
        drawn = np.broadcast_to(drawn, (trees, size)).astype(float, order="C")
        roots, *nodes, leaves = grow_trees(
            columns, order, *arrays, outputs, drawn, tried, min_leaf, seed
        )
        leaves, members, drawn = leaves[drawn > 0], drawn.nonzero()[1], drawn[drawn > 0]
        shares = drawn / np.bincount(leaves, drawn)[leaves]
        means = sparse.csr_array((shares, (leaves, members)), (len(nodes[0]), size)) @ targets
        yield Trees(nodes[0], nodes[1], nodes[2], means, roots)


def ensemble(trees: Iterable[Trees]) -> State:
    """The state of many trees: their nodes in one list, and the columns that any of them uses."""
    trees = list(trees)
    sizes = [len(tree.children) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    roots = np.concatenate([one.roots + start for one, start in zip(trees, starts, strict=True)])
    children = np.concatenate([tree.children for tree in trees])
    features = np.concatenate([tree.feature for tree in trees]).clip(0)
    columns, feature = np.unique(features, return_inverse=True)
    arrays = {
        "roots": roots,
        "children": np.where(children < 0, -1, children + np.repeat(starts, sizes)[:, None]),
        "columns": columns,
        "feature": feature.astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "values": sparse.vstack([tree.values for tree in trees], format="csr"),
    }
    return State(arrays=arrays, settings={"width": max(len(columns), 4 * len(roots))})


def sum_of_leaves(state: State, features: Matrix) -> Array:
    """The values of the leaves that each row reaches, summed over the trees: (n, outputs)."""
    with importing:
        from pretextlab.heads.tree_kernels import leaves_reached

    roots, children, feature, threshold = (
        state.arrays[name] for name in ("roots", "children", "feature", "threshold")
    )
    # scikit-learn compares float32 features with float64 thresholds.
    rows = np.ascontiguousarray(dense(features[:, state.arrays["columns"]]), np.float32)
    # The kernel checks no bounds, and a model may come from anyone.
    count, inner = len(threshold), np.flatnonzero(children[:, 0] >= 0)
    ranges = (children[inner], inner[:, None] + 1, count), (feature, 0, rows.shape[1])
    if (children.shape, feature.shape) != ((count, 2), (count,)) or any(
        ((values < low) | (values >= end)).any()
        for values, low, end in (*ranges, (roots, 0, count))
    ):
        raise InputError("The model's trees are damaged. Fit it again.")
    leaves = leaves_reached(rows, roots, children, feature, threshold)
    reached = sparse_rows(leaves, np.ones(leaves.shape), len(children))
    return dense(reached @ state.arrays["values"])
