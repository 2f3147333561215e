"""Gradient-boosted trees."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import probabilities_of_logits
from pretextlab.heads.column_choice import ColumnChoice, columns_per_tree
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.heads.trees import Trees, ensemble, sum_of_leaves
from pretextlab.store.state import State

MAX_CLASSES = 200
# Of wide dense rows, each tree gets so many columns.
COLUMNS = 256


class BoostingHead(WeightedHead):
    """Gradient boosting as scikit-learn's, with its defaults. For at most 200 classes or tags.

    Of more than 512 dense columns, each tree gets 256.
    """

    version = 2

    kind: Literal["boosting"] = "boosting"
    rounds: int = Field(default=100, ge=1)
    """Each round adds a tree for every class or tag, or one for two classes or for numbers."""
    depth: int = Field(default=3, ge=1)
    """The depth of each tree."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The weight of each tree."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        with importing:
            from sklearn.tree import DecisionTreeRegressor

        classes, tags = targets.n_classes, targets.are_tags
        wanted = targets.matrix()
        if wanted.shape[1] > MAX_CLASSES:
            raise InputError(
                f"The boosting head grows trees for every class, and takes at most {MAX_CLASSES} "
                f"{'tags' if tags else 'classes'}, not {wanted.shape[1]}. Use the forest head."
            )
        random = np.random.RandomState(examples.seed % 2**32)
        choice = ColumnChoice(
            examples.features, columns_per_tree(examples.features, COLUMNS), random
        )
        weights, trees = targets.weights, []
        tree = DecisionTreeRegressor(max_depth=self.depth, random_state=random)
        wanted = dense(wanted)
        # The sums start at the best constant. Two classes need one column, the log-odds.
        start = np.average(wanted, axis=0, weights=weights)
        if classes:
            start = np.log(start[1:] / start[0] if classes == 2 else start)
        start = logit(start) if tags else start
        sums, shares = np.tile(start, (len(wanted), 1)), 1.0 if weights is None else weights
        for _ in range(self.rounds):
            predicted = _outputs(sums, classes > 0, tags)[:, -len(start) :]
            for output, residuals in enumerate((wanted[:, -len(start) :] - predicted).T.copy()):
                columns, rows = choice.fit(tree, residuals, weights)
                leaves, steps = tree.apply(rows), tree.tree_.value[:, 0, 0]
                if classes or tags:  # A Newton step in each leaf (Friedman 2001).
                    probability = predicted[:, output]
                    curvature = np.bincount(
                        leaves, shares * probability * (1 - probability), len(steps)
                    )
                    slope = steps * tree.tree_.weighted_n_node_samples
                    steps = slope / np.where(curvature > 1e-150, curvature, np.inf)
                    steps *= 1 - 1 / classes if classes > 2 else 1
                values = self.learning_rate * np.outer(steps, np.arange(len(start)) == output)
                sums += values[leaves]
                trees.append(Trees.of(tree, values, columns))
        state = ensemble(trees)
        return replace(state, arrays=state.arrays | {"start": start})

    def _predict(self, state: State, features: Matrix) -> Array:
        sums = np.asarray(state.arrays["start"] + sum_of_leaves(state, features))
        return _outputs(sums, "classes" in state.arrays, "tags" in state.arrays)


def _outputs(sums: Array, of_classes: bool, of_tags: bool) -> Array:
    """Probabilities or numbers (n, outputs), from the sums of the trees."""
    if of_tags:
        return np.asarray(expit(sums))
    return probabilities_of_logits(sums) if of_classes else sums
