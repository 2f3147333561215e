"""Gradient-boosted trees."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from pretextlab.arrays import Array, Matrix
from pretextlab.errors import InputError
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import softmax
from pretextlab.heads.scikit import fitted, scikit_rows
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.heads.trees import Tree, ensemble, sum_of_leaves
from pretextlab.state import State

MAX_CLASSES = 200


class BoostingHead(WeightedHead):
    """scikit-learn's gradient boosting, with its defaults. For at most 200 classes."""

    kind: Literal["boosting"] = "boosting"
    rounds: int = Field(default=100, ge=1)
    """Each round adds a tree for every class, or one for two classes or for numbers."""
    depth: int = Field(default=3, ge=1)
    """The depth of each tree."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The weight of each tree."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        if targets.counts is not None and len(targets.counts) > MAX_CLASSES:
            raise InputError(
                f"The boosting head grows trees for every class, and takes at most {MAX_CLASSES} "
                f"classes, not {len(targets.counts)}. Use the forest head."
            )
        numbers = targets.counts is None
        model = (GradientBoostingRegressor if numbers else GradientBoostingClassifier)(
            n_estimators=self.rounds,
            max_depth=self.depth,
            learning_rate=self.learning_rate,
            random_state=examples.seed % 2**32,
        )
        fitted(model, examples.features, targets)
        steps = self.learning_rate * np.eye(model.estimators_.shape[1])
        state = ensemble(
            Tree.of(tree, tree.tree_.value[:, 0] * steps[output])
            for (_, output), tree in np.ndenumerate(model.estimators_)
        )
        # What the trees start from is the part of any row's result that they do not explain.
        row = scikit_rows(examples.features[:1])
        result = model.predict(row) if numbers else model.decision_function(row)
        start = result - sum_of_leaves(state, row)
        return replace(state, arrays=state.arrays | {"start": start})

    def _predict(self, state: State, features: Matrix) -> Array:
        sums = np.asarray(state.arrays["start"] + sum_of_leaves(state, features))
        if "classes" not in state.arrays:
            return sums
        return softmax(np.pad(sums, ((0, 0), (1, 0))) if sums.shape[1] == 1 else sums)
