"""Which rows to label next, from their features and what a model is unsure of."""

import warnings

import numpy as np
from scipy import sparse, special

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.landmarks import Landmarks
from pretextlab.model.decision import Decision
from pretextlab.model.tags import TagDecision
from pretextlab.neighbours.search import nearest
from pretextlab.seeds import generator

# Uncertain rows are chosen among this many times as many of the most uncertain.
SHORTLIST = 20
RESTARTS = 4
# Where a class is rare: the shortlist's least share of all rows, and the share of the chosen rows
# that are drawn outside it.
WIDE_SHORTLIST, DRAWN_SHARE = 0.2, 1 / 3
# A group that resembles no known class has at least so many rows, and this novelty on average.
FEWEST_IN_GROUP, NOVEL = 5, 0.9


def typical_rows(
    features: Matrix, count: int, seed: int, covered: Matrix | None = None, *, central: bool = True
) -> Array:
    """Choose `count` rows of `features` (n, d) at the centres of k-means, largest cluster first.

    `covered` (m, d) are rows that have a label already. Each adds a cluster, and the clusters that
    they fall into come last. Unless `central`, a cluster gives a random one of its rows.
    """
    with importing:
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
    if central:
        batches = (features[at : at + 4096] for at in range(0, rows, 4096))
        order = np.concatenate([means.transform(batch).min(axis=1) for batch in batches])
    else:
        order = generator(seed, "cluster members").random(rows)
    by_cluster = np.lexsort((order, means.labels_))
    sizes = np.bincount(means.labels_, minlength=clusters)
    rank = np.empty(rows, np.int64)
    rank[by_cluster] = np.arange(rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    if covered is not None:
        rank += np.bincount(means.predict(covered), minlength=clusters)[means.labels_]
    return np.lexsort((means.labels_, -sizes[means.labels_], rank))[:count]


def uncertain_rows(
    features: Matrix, uncertainty: Array, count: int, seed: int, rarity: Array | None = None
) -> Array:
    """Choose `count` typical rows among the most uncertain, so that they differ (Zhdanov 2019).

    A few labels misplace the border of a rare class, and ordinary rows along it cannot correct
    that. So with the `rarity` (n,) of each row the shortlist is wider, its clusters give random
    rows, and some rows are drawn by their rarity.
    """
    rows, drawn = len(uncertainty), 0 if rarity is None else int(DRAWN_SHARE * count)
    length = max(SHORTLIST * count, 0 if rarity is None else int(WIDE_SHORTLIST * rows))
    shortlist = np.argsort(-uncertainty, kind="stable")[:length]
    diverse = typical_rows(features[shortlist], count - drawn, seed, central=rarity is None)
    chosen = np.asarray(shortlist[diverse])
    if rarity is None or not drawn:
        return chosen
    others = np.setdiff1d(np.arange(rows), chosen)
    chances = rarity[others] / rarity[others].sum()
    return np.append(chosen, generator(seed, "rare rows").choice(others, drawn, False, chances))


def novel_rows(
    landmarks: Landmarks, features: Matrix, novelty: Array, labelled: Matrix, most: int
) -> Array:
    """Choose the central row of up to `most` groups that resemble no known class, clearest first.

    A group is the rows of `features` (n, d) that one new label would reach, and holds none of the
    `labelled` rows (m, d). Single odd rows make none, however high their `novelty` (n,) is.
    """
    count, around = landmarks.means.shape[0], landmarks.surroundings()
    found = nearest(landmarks.means, 1, "euclidean", features)
    places, odds = found.rows[:, 0], special.logit(novelty.clip(1e-6, 1 - 1e-6))
    taken = nearest(landmarks.means, 1, "euclidean", labelled).rows[:, 0]
    excess = np.bincount(places, odds - special.logit(NOVEL), count)
    sizes = around @ np.bincount(places, minlength=count)
    is_centre = (excess > 0) & (around @ excess > 0) & (sizes >= FEWEST_IN_GROUP)
    is_centre &= around @ np.bincount(taken, minlength=count) == 0

    evidence, chosen = np.bincount(places, odds, count), list[int]()
    while len(chosen) < most and is_centre.any():
        # Over the root of the size, so that neither the largest group wins nor the oddest few rows.
        clearness = around @ evidence / np.sqrt(sizes.clip(1))
        centre = np.where(is_centre, clearness, -np.inf).argmax()
        chosen.append(int(np.where(places == centre, found.distances[:, 0], np.inf).argmin()))
        reached = around[[centre]].indices
        evidence[reached], is_centre[reached] = 0, False
    return np.array(chosen, np.int64)


def rarity_of(probabilities: Array) -> Array | None:
    """Return weights (n,) that favour likely rows of a rare class, or None if no class is rare."""
    rates = probabilities.mean(axis=0) + 1e-12
    if rates.max() < 2 * rates.min():
        return None
    even = probabilities / rates
    return np.asarray(np.square(even / even.sum(axis=1, keepdims=True)) @ (1 / rates))


def uncertainty_of(outputs: Array, each_output: Array, decision: Decision | None) -> Array:
    """Return how unsure the model is of each row, (n,).

    `outputs` (n, outputs) are the blend's, and `each_output` (members, n, outputs) its members'.
    For numbers it is the members' spread. For classes it is minus the margin between the best two
    as the `decision` weighs them: by probabilities alone, a rare class is hardly ever second best.
    For tags it is the sum of their variances.
    """
    if decision is None:
        return np.asarray(each_output[:, :, 0].std(axis=0))
    if isinstance(decision, TagDecision):
        return np.asarray((outputs * (1 - outputs)).sum(axis=1))
    gains = decision.gains(outputs)
    second, first = np.partition(gains, -2, axis=1)[:, -2:].T
    return np.asarray((second - first) / gains.sum(axis=1))
