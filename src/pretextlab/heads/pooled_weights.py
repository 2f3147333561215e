"""Linear weights that do not tell which rare words or categories stand in the same row.

A column that one labelled row has gets a weight in proportion to that row's own dual coefficient,
so sorting the columns by their weights would put each row together again.
"""

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.pooling import POOL, distinct_rows
from pretextlab.heads.shallow import Targets, WeightedHead

MOST_BINS = 10


class PoolingHead(WeightedHead):
    keeps_rows = False

    pooled: bool = False
    """Whether a word or category of fewer than five labelled rows is weighed by their classes
    alone, so that the weights do not tell which of them share a row."""


def pooled_weights(weights: Array, features: Matrix, targets: Targets) -> Array:
    """`weights` (d, outputs), in which a rare column's depend only on its count in each class."""
    distinct = distinct_rows(features)
    present = features[distinct] != 0
    counts = np.asarray(present.sum(axis=0)).ravel()
    rare = np.flatnonzero((counts > 0) & (counts < POOL))
    if not len(rare):
        return weights
    classes = targets.values[distinct]
    if targets.counts is None:
        bins = np.clip(len(distinct) // POOL, 1, MOST_BINS)
        classes = np.argsort(np.argsort(classes, kind="stable")) * bins // len(distinct)
    one_hot = sparse.csr_array((np.ones(len(classes)), (np.arange(len(classes)), classes)))
    by_class = sparse.csr_array(present[:, rare]).T @ one_hot
    # The normal equations are only (classes, classes), however many the words.
    of_class = np.linalg.lstsq((by_class.T @ by_class).toarray(), by_class.T @ weights[rare])[0]
    pooled = weights.copy()
    pooled[rare] = by_class @ of_class
    return pooled
