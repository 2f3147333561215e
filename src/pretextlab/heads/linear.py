"""The bases of the linear heads: ridge, PCR and logistic regression."""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.encoders.pooling import distinct_rows
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import USUAL_SIGMOID, softmax, tag_probabilities
from pretextlab.heads.least_squares import MAX_EXACT, LinearProbe
from pretextlab.heads.matrices import one_hot_rows
from pretextlab.heads.shallow import Targets, WeightedHead, tag_shares
from pretextlab.parts.sizes import Sizes
from pretextlab.sources.repeats import POOL
from pretextlab.store.state import State

# For pooling, labels that are numbers are sorted into at most so many classes.
MOST_BINS = 10


class LinearHead(WeightedHead):
    """A head whose scores are features @ weights + intercept."""

    keeps_rows = False

    pooled: bool = False
    """Whether a word or category of fewer than five labelled rows is weighed by their classes
    alone, so that the weights do not tell which of them share a row. Of tags, it weighs for
    only the one that it goes with most."""

    def _arrays(self, probe: LinearProbe, features: Matrix, targets: Targets) -> dict[str, Array]:
        """What the state stores of a probe that was fitted on these features and targets."""
        weights = pooled_weights(probe.weights, features, targets) if self.pooled else probe.weights
        return {"weights": weights, "intercept": probe.intercept}

    def _scores(self, state: State, features: Matrix) -> Array:
        return LinearProbe(state.arrays["weights"], state.arrays["intercept"]).predict(features)


class LeastSquaresHead(LinearHead):
    """A linear head that is fitted by least squares. A softmax or sigmoids give probabilities."""

    @abstractmethod
    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe: ...

    def memory(self, sizes: Sizes) -> float:
        side = min(sizes.rows, sizes.inputs[0].columns)
        # The Gram matrix, its eigenvectors and LAPACK's workspace, and the rows' components.
        decomposition = 8 * side * (3 * side + sizes.rows) if side <= MAX_EXACT else 0
        return super().memory(sizes) + decomposition

    def _fit(self, examples: Examples, targets: Targets) -> State:
        probe = self._probe(examples.features, targets)
        arrays = self._arrays(probe, examples.features, targets)
        if targets.are_tags:
            return State({"sigmoid": [*(probe.sigmoid or USUAL_SIGMOID)]}, arrays)
        return State({"sharpness": probe.sharpness}, arrays)

    def _predict(self, state: State, features: Matrix) -> Array:
        return self._scores(state, features)

    def _probabilities(self, state: State, scores: Array) -> Array:
        if (shares := tag_shares(state)) is not None:
            return tag_probabilities(scores, shares, state.settings["sigmoid"])
        return softmax(state.settings["sharpness"] * scores)


def pooled_weights(weights: Array, features: Matrix, targets: Targets) -> Array:
    """`weights` (d, outputs), in which a rare column's depend only on its count in each class.

    A column that one labelled row has gets a weight in proportion to that row's dual coefficient.
    So sorting the columns by their plain weights would put each row's rare words together again.
    """
    distinct = distinct_rows(features)
    present = features[distinct] != 0
    counts = np.asarray(present.sum(axis=0)).ravel()
    rare = np.flatnonzero((counts > 0) & (counts < POOL))
    if not len(rare):
        return weights
    classes, pooled = targets.values[distinct], weights.copy()
    rows_of = sparse.csr_array(present[:, rare], dtype=float).T
    if targets.are_tags:
        pooled[rare] = _for_one_tag(weights[rare], rows_of, classes)
        return pooled
    if targets.counts is None:
        bins = np.clip(len(distinct) // POOL, 1, MOST_BINS)
        classes = np.argsort(np.argsort(classes, kind="stable")) * bins // len(distinct)
    by_class = rows_of @ one_hot_rows(classes)
    # The normal equations are only (classes, classes), however many the words.
    of_class = np.linalg.lstsq((by_class.T @ by_class).toarray(), by_class.T @ weights[rare])[0]
    pooled[rare] = by_class @ of_class
    return pooled


def _for_one_tag(weights: Array, rows_of: Matrix, tags: Array) -> Array:
    """`weights` (columns, tags), in which each column has only one, set by its counts alone.

    `rows_of` (columns, n) says which rows have each. Few rows have the same `tags` (n, tags), so
    weights for all of a row's tags would tell the row.
    """
    shares, counts = tags.mean(axis=0), rows_of.sum(axis=1)[:, None]
    deviations = np.sqrt(counts * shares * (1 - shares)).clip(1e-12)
    excess = ((rows_of @ tags - counts * shares) / deviations).clip(0)
    # Cubed, since a word that several rows of a tag share is far likelier to be its keyword.
    shape = excess**3 * np.equal.outer(excess.argmax(axis=1), np.arange(len(shares)))
    return np.asarray(
        shape * (shape * weights).sum(axis=0) / np.square(shape).sum(axis=0).clip(1e-12)
    )
