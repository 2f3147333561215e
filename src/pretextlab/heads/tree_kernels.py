"""Compiled loops that grow whole forests on dense rows, and walk down them.

The trees are those of scikit-learn's `DecisionTreeRegressor`, from other random numbers. They serve
for classes too: Gini impurity is the variance of one-hot labels. On a few hundred rows, calling
scikit-learn for each tree costs many times as much as the tree.
"""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel

# Values of a column that are closer than this count as equal, as in scikit-learn.
_TIE = 1e-7


@kernel
def grow_trees(
    columns: Array,
    sorted_rows: Array,
    starts: Array,
    places: Array,
    data: Array,
    outputs: int,
    weights: Array,
    tried: int,
    min_leaf: int,
    seed: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """Grow a tree for each row of `weights` (trees, n), on the rows whose weight is above 0.

    Args:
        columns: (d, n) the features, in float32.
        sorted_rows: (d, n) their argsort, to find each column's best threshold. With (0, n), a
            column gets one random threshold.
        starts: With `places` and `data`, the targets as a CSR matrix (n, outputs).
        tried: How many columns are tried at a split. If all of those are constant, more are.

    Returns:
        The `roots` (trees,); each node's `children` (nodes, 2), `feature` and `threshold`; and
        the leaf of each row in each tree (trees, n), or 0 for a row of no weight.
    """
    np.random.seed(seed)  # noqa: NPY002 - Numba's generator, of which each thread has its own.
    size = 2 * np.count_nonzero(weights)
    children, feature = np.full((size, 2), -1, np.int32), np.zeros(size, np.int32)
    threshold, spans = np.zeros(size), np.zeros((size, 2), np.int64)
    roots, leaves = np.zeros(len(weights), np.int32), np.zeros(weights.shape, np.int32)
    shuffled, values = np.arange(len(columns)), np.zeros(columns.shape[1], np.float32)
    rows, weight = np.zeros(columns.shape[1], np.uint32), np.zeros(columns.shape[1])
    node_of, picked = np.full(len(rows), -1, np.int32), np.zeros(len(rows) + 1, np.uint32)
    # Of many classes a node has few, so only the outputs that are `present` in it are looked at.
    sums, left = np.zeros(outputs), np.zeros(outputs)
    present, last_node = np.zeros(outputs, np.uint32), np.full(outputs, -1)

    # Closures, because Numba inlines them and no arrays have to be passed.
    def add_up(node: int, start: int, end: int) -> tuple[int, float, float]:
        """Fill `sums`. Returns how many outputs are present, the weight, and the sum of squares."""
        width, total, squares = 0, 0.0, 0.0
        for at in range(start, end):
            row = rows[at]
            total, node_of[row] = total + weight[row], node
            for entry in range(starts[row], starts[row + 1]):
                output = places[entry]
                if last_node[output] != node:
                    last_node[output], sums[output], present[width] = node, 0, output
                    width += 1
                sums[output] += weight[row] * data[entry]
                squares += weight[row] * data[entry] ** 2
        return width, total, squares

    def explained(width: int, of_left: float, of_right: float) -> float:
        """The sum of squares of the two sides' means, where `left` has the sums of one."""
        in_left = in_right = 0.0
        for at in range(width):
            in_left += left[present[at]] ** 2
            in_right += (sums[present[at]] - left[present[at]]) ** 2
        return in_left / of_left + in_right / of_right

    def gain_at(cut: float, start: int, end: int, width: int, total: float) -> float:
        count, of_left = 0, 0.0
        for at in range(start, end):
            if values[at] <= cut:
                row = rows[at]
                count, of_left = count + 1, of_left + weight[row]
                for entry in range(starts[row], starts[row + 1]):
                    left[places[entry]] += weight[row] * data[entry]
        fits = min_leaf <= count <= end - start - min_leaf
        return explained(width, of_left, total - of_left) if fits else -1.0

    def sort(node: int, column: int, start: int, end: int) -> None:
        """Put the node's `rows` and `values` in order: pick many from all, or insert a few."""
        if (end - start) ** 2 > len(rows):
            count = 0
            for row in sorted_rows[column]:
                picked[count] = row
                count += node_of[row] == node
            for at in range(count):
                rows[start + at], values[start + at] = picked[at], columns[column, picked[at]]
        else:
            for at in range(start + 1, end):
                value, row, place = values[at], rows[at], at
                while place > start and values[place - 1] > value:
                    values[place], rows[place] = values[place - 1], rows[place - 1]
                    place -= 1
                values[place], rows[place] = value, row

    def best_cut(start: int, end: int, total: float, in_right: float) -> tuple[float, float]:
        """The highest gain and its threshold. The sorted rows move to the left in turn."""
        best, cut, of_left, in_left = -1.0, 0.0, 0.0, 0.0
        for at in range(start, end - min_leaf):
            row = rows[at]
            of_left += weight[row]
            for entry in range(starts[row], starts[row + 1]):
                step, own = weight[row] * data[entry], left[places[entry]]
                in_left += step * (step + 2 * own)
                in_right += step * (step - 2 * (sums[places[entry]] - own))
                left[places[entry]] = own + step
            if at - start + 1 >= min_leaf and values[at + 1] > values[at] + _TIE:
                gain = in_left / of_left + max(in_right, 0) / (total - of_left)
                if gain > best:
                    best, cut = gain, (np.float64(values[at]) + values[at + 1]) / 2
        return best, cut

    def best_split(node: int, start: int, end: int) -> tuple[int, float]:
        """The column and the threshold. The column is -1 for a leaf."""
        width, total, squares = add_up(node, start, end)
        whole, best, chosen, threshold, varied = 0.0, -1.0, -1, 0.0, False
        for at in range(width):
            whole += sums[present[at]] ** 2
        for drawn in range(len(columns) if whole / total < (1 - 1e-13) * squares else 0):
            other = drawn + int(np.random.random() * (len(columns) - drawn))  # noqa: NPY002
            column, shuffled[other] = shuffled[other], shuffled[drawn]
            shuffled[drawn], low, high = column, np.inf, -np.inf
            for at in range(start, end):
                values[at] = value = columns[column, rows[at]]
                low, high = min(low, value), max(high, value)
            if high > low + _TIE:
                for at in range(width):
                    left[present[at]] = 0
                if not len(sorted_rows):
                    cut = low + np.random.random() * (high - low)  # noqa: NPY002
                    gain = gain_at(cut, start, end, width, total)
                else:
                    sort(node, column, start, end)
                    gain, cut = best_cut(start, end, total, whole)
                if gain > best:
                    best, chosen, threshold = gain, column, cut
                varied = True
            if varied and drawn + 1 >= tried:
                break
        return chosen, threshold

    node = 0
    for tree in range(len(weights)):
        weight[:], weighed = weights[tree], np.flatnonzero(weights[tree])
        rows[: len(weighed)], roots[tree], spans[node, 1] = weighed, node, len(weighed)
        count = node + 1
        while node < count:
            start, end, column, cut = spans[node, 0], spans[node, 1], -1, 0.0
            if end - start >= 2 * min_leaf:
                column, cut = best_split(node, start, end)
            middle = start
            for at in range(start, end):
                if column < 0:
                    leaves[tree, rows[at]] = node
                elif columns[column, rows[at]] <= cut:
                    rows[at], rows[middle], middle = rows[middle], rows[at], middle + 1
            if column >= 0:
                feature[node], threshold[node] = column, cut
                for side, (first, last) in enumerate(((start, middle), (middle, end))):
                    children[node, side], spans[count, 0], spans[count, 1] = count, first, last
                    count += 1
            node += 1
    return roots, children[:node].copy(), feature[:node].copy(), threshold[:node].copy(), leaves


@kernel
def leaves_reached(
    rows: Array, roots: Array, children: Array, feature: Array, threshold: Array
) -> Array:
    """The leaf (n, trees) at which each of `rows` (n, d) ends in each tree."""
    leaves = np.empty((len(rows), len(roots)), np.int32)
    walking = np.empty(len(roots), np.uint32)
    for at in range(len(rows)):
        row, nodes, count = rows[at], leaves[at], 0
        for tree in range(len(roots)):
            nodes[tree], walking[count] = roots[tree], tree
            count += children[roots[tree], 0] >= 0
        # A step in every tree in turn, and with no branch, lets the CPU take many at once.
        while count:
            before, count = count, 0
            for place in range(before):
                tree = walking[place]
                node = np.uint32(nodes[tree])
                side = np.uint32(row[np.uint32(feature[node])] > threshold[node])
                nodes[tree], walking[count] = children[node, side], tree
                count += children[np.uint32(nodes[tree]), 0] >= 0
    return leaves
