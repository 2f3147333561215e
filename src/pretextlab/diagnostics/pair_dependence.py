"""eps_CI between the two rows of a pair, on a scale from 0 to 1 that suits every pairing."""

import numpy as np

from pretextlab.arrays import Array
from pretextlab.diagnostics.conditioning import Variable
from pretextlab.diagnostics.dependence import Dependence, measure

# A number is cut into ranges of at least so many rows, and into at most so many ranges.
ROWS_PER_RANGE, MOST_RANGES = 20, 10


def pair_dependence(
    rows: Array, partners: Array, y: Array, *, classes: bool, whitened_on: int
) -> Dependence:
    """Measure what rows and their partners share beyond the first one's label.

    The partners are scaled to a total variance of 1. So eps_CI is 0 for partners that are
    independent given the label, and nearly 1 for the rows themselves.

    Args:
        rows: Whitened features (n, p) of n different rows.
        partners: The same features (n, p) of one partner of each.
        y: The labels (n,) of `rows`, which are `classes` or numbers.
        whitened_on: The number of rows that the whitening was fitted on.
    """
    given = [label := Variable.read("y", y, len(rows), classes)]
    if not classes:
        # A straight line alone would count all that bends with the number as dependence.
        count = np.clip(len(y) // ROWS_PER_RANGE, 1, MOST_RANGES)
        edges = np.quantile(y, np.arange(1, count) / count)
        given.append(Variable(np.searchsorted(edges, y), classes=True))
    scaled = partners / np.sqrt(partners.shape[1], dtype=partners.dtype)
    return measure(rows, scaled, label, given, permutations=1, seed=0, whitened_on=whitened_on)
