"""Which rows to label next, from their features and what a model is unsure of."""

import warnings

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.few_labels.decision import Decision
from pretextlab.seeds import generator

# Uncertain rows are chosen among this many times as many of the most uncertain.
SHORTLIST = 20
RESTARTS = 4


def typical_rows(features: Matrix, count: int, seed: int, covered: Matrix | None = None) -> Array:
    """The rows of `features` (n, d) nearest to the centres of k-means, largest cluster first.

    With rows that are `covered` already, there is a cluster more for each, and theirs come last.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows = features.shape[0]
    clusters = min(count + (0 if covered is None else covered.shape[0]), rows)
    if sparse.issparse(features):  # scikit-learn refuses 64-bit indices.
        features = sparse.csr_matrix(
            (features.data, features.indices, features.indptr), features.shape
        )
    random_state = int(generator(seed, "k-means").integers(2**31))
    means = KMeans(clusters, n_init=RESTARTS if clusters < 100 else 1, random_state=random_state)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than clusters.
        means.fit(features)
    starts = range(0, rows, 4096)
    distances = np.concatenate(
        [means.transform(features[at : at + 4096]).min(axis=1) for at in starts]
    )
    by_distance = np.lexsort((distances, means.labels_))
    sizes = np.bincount(means.labels_, minlength=clusters)
    rank = np.empty(rows, np.int64)
    rank[by_distance] = np.arange(rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    if covered is not None:
        rank += np.bincount(means.predict(covered), minlength=clusters)[means.labels_]
    return np.lexsort((means.labels_, -sizes[means.labels_], rank))[:count]


def uncertain_rows(features: Matrix, uncertainty: Array, count: int, seed: int) -> Array:
    """Typical rows among the most uncertain, so that they are unlike each other (Zhdanov 2019)."""
    shortlist = np.argsort(-uncertainty, kind="stable")[: SHORTLIST * count]
    return np.asarray(shortlist[typical_rows(features[shortlist], count, seed)])


def uncertainty_of(outputs: Array, each_output: Array, decision: Decision | None) -> Array:
    """(n,), from the blend's outputs (n, outputs) and those of its members (members, n, outputs).

    For numbers it is the members' spread. For classes it is minus the margin between the best two
    as the `decision` weighs them: by probabilities alone, a rare class is hardly ever second best.
    """
    if decision is None:
        return np.asarray(each_output[:, :, 0].std(axis=0))
    gains = decision.gains(outputs)
    second, first = np.partition(gains, -2, axis=1)[:, -2:].T
    return np.asarray((second - first) / gains.sum(axis=1))
