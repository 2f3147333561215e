"""How close a row is to each known class. It finds rows that are of none."""

import math
from typing import ClassVar, Literal

import numpy as np
from scipy import sparse, special

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.heads.base import Examples, Head
from pretextlab.heads.landmarks import MAPPED_ROWS, Landmarks, located
from pretextlab.heads.matrices import batches
from pretextlab.neighbours.search import squared_lengths
from pretextlab.parts.sizes import Sizes
from pretextlab.ridge.nystroem import squared_distances
from pretextlab.seeds import sample_rows
from pretextlab.sources.repeats import POOL
from pretextlab.store.state import State

# A class's reach is log(the share of its walks + the first) + the second x how much nearer it is
# than the classes are on average. By distance alone, all rows of a broad class would seem novel.
_FEWEST_WALKS, _NEARNESS_WEIGHT = 0.007, 4.0
# The weight of being far from all rows, beside that of being out of the labels' reach.
_FAR_WEIGHT = 1 / 6
# The scale is fixed at the median, and where this share of rows lies beyond.
_UNUSUAL = 0.05
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 10, 2000
# A label's shares in the landmarks are rounded to these steps. Exact ones could locate its row.
_SHARE_STEPS = 10
# How many landmarks stand in for the labels of a class that has none.
_STAND_INS = 5


class NoveltyHead(Head):
    """Each class's closeness, from 0 to 1. A row's novelty is 1 minus the highest.

    That is about the share of rows of the known classes that lie closer. It is high where few walks
    from labels arrive, and far from all training rows. The model holds means of five rows.
    """

    sees_unlabelled: ClassVar[bool] = True
    takes_numbers: ClassVar[bool] = False
    takes_tags: ClassVar[bool] = False

    kind: Literal["novelty"] = "novelty"

    def memory(self, sizes: Sizes) -> float:
        features, _ = sizes.inputs
        rows = max(sizes.rows, MAPPED_ROWS)
        return 3 * rows * features.row_bytes + 32 * (MAPPED_ROWS // POOL) ** 2

    def fit(self, examples: Examples) -> State:
        self.require_task(examples.task)
        rows = [one for one in (examples.features, examples.unlabelled) if one is not None]
        return self.fit_among(Landmarks.of(stacked(rows), examples.seed), examples)

    def fit_among(
        self, landmarks: Landmarks, examples: Examples, probabilities: Array | None = None
    ) -> State:
        """The part of `fit` that depends on the labels, and is quick.

        With a model's `probabilities` (m, classes) at the landmarks, a class that has no label,
        but only a name, is known where that model is surest of it.
        """
        settings = {"n_classes": examples.n_classes, "spread": landmarks.spread}
        arrays = {"means": landmarks.means, "gap_scale": _scale_of(landmarks.gaps)}
        shares, _ = located(landmarks.means, examples.features)
        sources, labels = _rounded(shares), examples.labels
        if probabilities is not None:
            places, guesses = _stand_ins(probabilities, labels)
            sources = sparse.vstack([sources, places], "csr")
            labels = np.append(labels, guesses)
        if not len(labels):
            return State(settings, arrays)
        classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        entries = 1 / counts[codes], (codes, np.arange(len(codes)))
        starts = sparse.csr_array(entries, dtype=np.float32) @ sources
        walks = starts @ landmarks.visits
        # Over those that end at the class's own labels, or a large class would seem thin all over.
        arrays["walks"] = walks.T / starts.multiply(walks).sum(axis=1)
        arrays |= {"classes": classes, "centres": starts @ landmarks.means}
        state = State(settings, arrays)

        probes = landmarks.probes
        of_probes = _reach(state, probes, located(landmarks.means, probes)[0]).max(axis=1)
        scale = _scale_of(-of_probes)
        held = np.flatnonzero(counts[codes[: len(examples.labels)]] > 1)
        if len(held) >= _FEWEST_HELD_OUT:
            held = held[sample_rows(len(held), _MOST_HELD_OUT, examples.seed, "held out")]
            rows, own = examples.features[held], codes[held]
            others = _without(starts[own], sources[held], counts[own])
            reach = _held_out_reach(state, landmarks, rows, shares[held], own, others)
            # Labels that were chosen for being hard lie further out than rows do at large.
            scale = np.minimum(scale, _scale_of(-reach.max(axis=1)))
        return State(settings, arrays | {"reach_scale": scale})

    def predict(self, state: State, features: Matrix) -> Array:
        closeness = np.zeros((features.shape[0], state.settings["n_classes"]))
        for rows in batches(*closeness.shape):
            unreached, far = self._log_odds(state, features[rows])
            if "classes" not in state.arrays:
                closeness[rows] = special.expit(-far[:, None])
                continue
            weighted = unreached + math.log1p(-_FAR_WEIGHT), far[:, None] + math.log(_FAR_WEIGHT)
            closeness[rows, state.arrays["classes"]] = special.expit(-np.logaddexp(*weighted))
        return closeness

    def _log_odds(self, state: State, features: Matrix) -> tuple[Array, Array]:
        """The two signs of novelty, each as the log odds that a usual row shows less of it.

        Returns:
            That of being out of reach, (n, classes with a label), and of being far from all, (n,).
        """
        shares, gaps = located(state.arrays["means"], features)
        far = _on_scale(gaps, state.arrays["gap_scale"])
        if "classes" not in state.arrays:
            return np.zeros((len(far), 0)), far
        return _on_scale(-_reach(state, features, shares), state.arrays["reach_scale"]), far


def _stand_ins(probabilities: Array, labels: Array) -> tuple[Matrix, Array]:
    """The likeliest landmarks of each class that is not in `labels`: one-hot (k, m), and (k,)."""
    likeliest = probabilities.argmax(axis=1)
    order = np.lexsort((-probabilities.max(axis=1), likeliest))
    guesses = likeliest[order]
    ranks = np.arange(len(order)) - np.searchsorted(guesses, guesses)
    is_kept = (ranks < _STAND_INS) & ~np.isin(guesses, labels)
    places = sparse.eye_array(len(order), dtype=np.float32, format="csr")[order[is_kept]]
    return places, guesses[is_kept]


def _reach(state: State, rows: Matrix, shares: Matrix) -> Array:
    """(n, classes) for `rows` (n, d) with these `shares` (n, m) in the landmarks."""
    return _combined(shares @ state.arrays["walks"], _distances(state, rows))


def _held_out_reach(
    state: State, landmarks: Landmarks, rows: Matrix, shares: Matrix, own: Array, starts: Matrix
) -> Array:
    """As `_reach`, where the walks of each row's `own` class (n,) have other `starts` (n, m)."""
    walks, distances = shares @ state.arrays["walks"], _distances(state, rows)
    cells, ends = (np.arange(len(own)), own), starts @ landmarks.visits
    walks[cells] = shares.multiply(ends).sum(axis=1) / starts.multiply(ends).sum(axis=1)
    distances[cells] = squared_lengths(rows - starts @ landmarks.means) / landmarks.spread
    return _combined(walks, distances)


def _distances(state: State, rows: Matrix) -> Array:
    """(n, classes) squared distances from their centres. That between two rows is 1 on average."""
    squared = squared_distances(rows, state.arrays["centres"])
    return np.asarray(squared / state.settings["spread"])


def _combined(walks: Array, distances: Array) -> Array:
    nearness = distances.mean(axis=1, keepdims=True) - distances
    return np.asarray(
        np.log(walks.clip(0) + _FEWEST_WALKS, dtype=float) + _NEARNESS_WEIGHT * nearness
    )


def _without(means: Matrix, members: Matrix, counts: Array) -> Matrix:
    """Each of `means` (n, m), of `counts` (n,) rows, without the one of them in `members`."""
    others = sparse.diags_array(1 / (counts - 1), dtype=np.float32)
    return others @ (sparse.diags_array(counts, dtype=np.float32) @ means - members)


def _rounded(shares: Matrix) -> Matrix:
    steps = (_SHARE_STEPS * shares).rint()
    return sparse.diags_array(1 / steps.sum(axis=1)) @ steps


def _scale_of(values: Array) -> Array:
    """(2,) the median of `values` (n,), and the value from which they are unusually high."""
    # A new row is above the greatest of n once in n + 1. Further out, the tail is logistic.
    beyond = max(_UNUSUAL, 1 / (max(len(values), 2) + 1))
    median, high = np.quantile(values, [0.5, 1 - beyond], method="weibull")
    stretch = special.logit(_UNUSUAL) / special.logit(beyond)
    return np.array([median, median + stretch * (high - median)])


def _on_scale(values: Array, scale: Array) -> Array:
    """Log odds, which are 0 at the scale's median and those of 0.95 at its unusual value."""
    median, unusual = scale
    steps = (values - median) / max(unusual - median, 0.01 * abs(median), 1e-12)
    # They grow ever more slowly, so that very unusual rows do not all round to a novelty of 1.
    return np.asarray(special.logit(1 - _UNUSUAL) * np.arcsinh(steps / 2) / np.arcsinh(1 / 2))
