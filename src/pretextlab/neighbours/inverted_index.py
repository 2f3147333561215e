"""The compiled search among sparse rows. Its memory is one score for each row searched."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.ridge.kernels.jit import kernel


@kernel
def largest_products(
    query_starts: Array,
    query_columns: Array,
    query_values: Array,
    column_starts: Array,
    column_rows: Array,
    column_values: Array,
    offsets: Array,
    floor: float,
    k: int,
) -> tuple[Array, Array]:
    """For each CSR query q, the k rows x of a CSC matrix with the largest q.x + offset > floor.

    Returns those rows, or -1, and their scores, both (queries, k). The earlier row wins a tie.
    """
    count = len(query_starts) - 1
    rows = np.full((count, k), -1, np.int32)
    best = np.full((count, k), floor, np.float32)
    scores = np.empty_like(offsets)
    for query in range(count):
        for row in range(len(scores)):
            scores[row] = offsets[row]
        for entry in range(query_starts[query], query_starts[query + 1]):
            column, value = query_columns[entry], query_values[entry]
            for at in range(column_starts[column], column_starts[column + 1]):
                scores[column_rows[at]] += value * column_values[at]
        least = best[query, k - 1]
        for row in range(len(scores)):
            score = scores[row]
            if score > least:
                place = k - 1
                while place > 0 and best[query, place - 1] < score:
                    best[query, place] = best[query, place - 1]
                    rows[query, place] = rows[query, place - 1]
                    place -= 1
                best[query, place], rows[query, place] = score, row
                least = best[query, k - 1]
    return rows, best
