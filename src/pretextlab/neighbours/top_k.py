"""The compiled choice of each query's best rows, among dense rows and among sparse ones."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel


@kernel
def keep_largest(
    products: Array, queries: Array, numbers: Array, offsets: Array, rows: Array, best: Array
) -> None:
    """Update each query's k best scores so far, `best`, and their `rows`, both (all queries, k).

    The new scores are `products` (q, m) + `offsets` (m,), between the `queries` (q,) and the rows
    of these `numbers` (m,). Each list is kept in falling order.
    """
    for at in range(len(queries)):
        _merge(products[at], numbers, offsets, rows[queries[at]], best[queries[at]])


@kernel
def largest_products(
    query_starts: Array,
    query_columns: Array,
    query_values: Array,
    column_starts: Array,
    column_rows: Array,
    column_values: Array,
    dense_numbers: Array,
    dense_columns: Array,
    offsets: Array,
    floor: float,
    k: int,
) -> tuple[Array, Array]:
    """Find each CSR query q's k rows x of a CSC matrix with the largest q.x + offset > floor.

    Its fullest columns are also given as the rows of `dense_columns`, which is quicker to add.
    `dense_numbers` (d,) holds each column's place there, or -1.

    Returns those rows, or -1, and their scores, both (queries, k). The earlier row wins a tie.
    """
    count = len(query_starts) - 1
    rows = np.full((count, k), -1, np.int32)
    best = np.full((count, k), floor, np.float32)
    scores, numbers = np.empty_like(offsets), np.arange(len(offsets))
    for query in range(count):
        scores[:] = 0
        for entry in range(query_starts[query], query_starts[query + 1]):
            column, value = query_columns[entry], query_values[entry]
            if dense_numbers[column] >= 0:
                values = dense_columns[dense_numbers[column]]
                for row in range(len(scores)):
                    scores[row] += value * values[row]
            else:
                for at in range(column_starts[column], column_starts[column + 1]):
                    scores[column_rows[at]] += value * column_values[at]
        _merge(scores, numbers, offsets, rows[query], best[query])
    return rows, best


@kernel
def _merge(products: Array, numbers: Array, offsets: Array, rows: Array, best: Array) -> None:
    least = best[-1]
    for at in range(len(numbers)):
        score = products[at] + offsets[at]
        if score > least:
            place = len(best) - 1
            while place > 0 and best[place - 1] < score:
                best[place], rows[place] = best[place - 1], rows[place - 1]
                place -= 1
            best[place], rows[place] = score, numbers[at]
            least = best[-1]
