"""Nearest neighbours."""

from typing import Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.heads.base import Examples
from pretextlab.heads.distances import Metric, nearest_rows, scaled_for
from pretextlab.heads.matrices import sparse_rows
from pretextlab.heads.shallow import Targets, WeightedHead, tag_shares
from pretextlab.store.state import State

USUAL_K = 5


class NeighboursHead(WeightedHead):
    """The vote, or the mean, of the nearest labelled rows. The model holds those rows."""

    kind: Literal["neighbours"] = "neighbours"
    k: int | None = Field(default=None, ge=1)
    """How many rows vote. By default 5, or the labels of a median class if those are fewer."""
    metric: Metric = "euclidean"
    """How distance is measured."""
    weights: Literal["distance", "uniform"] = "distance"
    """Whether nearer rows count for more. scikit-learn's defaults are `uniform` and `k: 5`."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        count = len(targets.values)
        per_class = count if targets.counts is None else int(np.median(targets.counts))
        arrays = {
            "rows": scaled_for(examples.features, self.metric),
            "targets": targets.matrix(),
            "weights": targets.row_weights(),
        }
        return State(arrays=arrays, settings={"k": min(self.k or min(USUAL_K, per_class), count)})

    def _predict(self, state: State, features: Matrix) -> Array:
        kept = state.arrays["rows"]
        distances, positions = nearest_rows(
            kept, scaled_for(features, self.metric), state.settings["k"]
        )
        votes = state.arrays["weights"][positions]
        if self.weights == "distance":
            # Rows at no distance outvote all others.
            votes = votes / np.maximum(distances, 1e-30)
        votes /= votes.sum(axis=1, keepdims=True)
        return dense(sparse_rows(positions, votes, kept.shape[0]) @ state.arrays["targets"])

    def _probabilities(self, state: State, scores: Array) -> Array:
        """One more vote is shared among all the classes, since a few votes give no certainty."""
        k = state.settings["k"]
        shares = tag_shares(state)
        vote = 1 / scores.shape[1] if shares is None else shares
        return np.asarray((k * scores + vote) / (k + 1))
