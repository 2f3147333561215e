"""Extra trees from which no row can be read.

In a fully grown tree, the thresholds on the way to a leaf narrow down one labelled row's values.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix, stacked
from pretextlab.encoders.pooling import distinct_rows
from pretextlab.heads.base import Examples
from pretextlab.heads.forest import ForestHead
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.seeds import sample_rows
from pretextlab.sources.repeats import POOL
from pretextlab.store.state import State

# Rows x classes. Beyond it, the trees learn each row's likeliest class.
MAX_PROBABILITIES = 2**17


class DistilledForestHead(WeightedHead):
    """Extra trees with five distinct rows or more in each leaf.

    Full trees, which are not kept, first predict for unlabelled rows, and those fill the leaves.
    """

    version = 2
    sees_unlabelled = True
    keeps_rows = False

    kind: Literal["distilled_forest"] = "distilled_forest"
    trees: int = Field(default=20, ge=1)
    """How many trees are kept. Twice as many full ones teach them."""
    unlabelled: int = Field(default=1000, ge=0)
    """At most this many unlabelled rows are sampled."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        rows, values, counts = examples.features, targets.values, targets.counts
        weights = targets.row_weights()
        if examples.unlabelled is not None:
            count = examples.unlabelled.shape[0]
            drawn = sample_rows(count, self.unlabelled, examples.seed, "distilled rows")
            rows = stacked([rows, examples.unlabelled[drawn]])
        distinct = distinct_rows(rows)
        rows, labelled = rows[distinct], distinct[distinct < len(values)]
        weights = np.append(weights[labelled], np.ones(len(distinct) - len(labelled)))
        # No teacher is needed if there are only the labelled rows: it would repeat their labels.
        if not len(labelled) == len(distinct) == len(values):
            teacher = ForestHead(split="random", trees=2 * self.trees, balanced=self.balanced)
            classes = values.shape[1] if targets.are_tags else targets.n_classes or None
            state = teacher.fit(replace(examples, labels=values, n_classes=classes))
            scores = teacher.predict(state, rows)
            if counts is None:
                values = scores if targets.are_tags else scores[:, 0]
            elif scores.size <= MAX_PROBABILITIES:
                # The likeliest class alone would make the trees too sure, and lose a rare class.
                values, counts = scores, None
            else:
                values = scores.argmax(axis=1)
        taught = Targets(values, counts, weights)
        return self._student._fit(replace(examples, features=rows), taught)

    def _predict(self, state: State, features: Matrix) -> Array:
        return self._student._predict(state, features)

    @property
    def _student(self) -> ForestHead:
        return ForestHead(split="random", trees=self.trees, min_leaf=POOL)
