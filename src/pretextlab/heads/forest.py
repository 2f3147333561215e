"""Random forests and extremely randomised trees."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.column_choice import ColumnChoice, columns_per_tree
from pretextlab.heads.scikit import fitted, scikit_rows
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.heads.trees import Trees, ensemble, grown_trees, sum_of_leaves
from pretextlab.seeds import generator
from pretextlab.store.state import State

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# scikit-learn keeps a count of every class at every node of every tree. Beyond so many rows x
# classes x trees, a class is replaced by a random code of CODE_LENGTH numbers.
MAX_NODE_VALUES = 2**26
CODE_LENGTH = 16
COLUMNS_FOR_NUMBERS = 64
# With more rows, scikit-learn's checks of each tree are a small part of its time.
MAX_SMALL_ROWS = 5000


class ForestHead(WeightedHead):
    """scikit-learn's random forest or extra trees, with their defaults.

    Where rows x classes x trees would fill the memory, each tree splits on a random code of the
    classes (Joly et al. 2014). For numbers, each tree gets 64 of more than 128 dense columns.
    One tree predicts all tags, and tries as many columns at a split as one for classes.
    """

    version = 3

    kind: Literal["forest"] = "forest"
    trees: int = Field(default=100, ge=1)
    """How many trees."""
    split: Literal["best", "random"] = "best"
    """`best` is a random forest. `random` is extra trees: random thresholds, and no bootstrap."""
    min_leaf: int = Field(default=1, ge=1)
    """The fewest rows in a leaf."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        classes = targets.values.shape[1] if targets.are_tags else targets.n_classes
        width = columns_per_tree(examples.features, COLUMNS_FOR_NUMBERS)
        if not classes and width < examples.features.shape[1]:
            return ensemble(self._narrowed_trees(examples, targets, width))
        if len(targets.values) <= MAX_SMALL_ROWS and not sparse.issparse(rows := examples.features):
            return self._small_forest(rows, targets, examples.seed, classes)
        if classes > CODE_LENGTH and len(targets.values) * classes * self.trees > MAX_NODE_VALUES:
            return ensemble(self._coded_trees(examples, targets, classes))
        with importing:
            from sklearn import ensemble as forests

        forest = {
            ("best", True): forests.RandomForestClassifier,
            ("best", False): forests.RandomForestRegressor,
            ("random", True): forests.ExtraTreesClassifier,
            ("random", False): forests.ExtraTreesRegressor,
        }[self.split, targets.n_classes > 0]
        model = forest(
            self.trees,
            min_samples_leaf=self.min_leaf,
            max_features="sqrt" if classes else 1.0,
            random_state=examples.seed % 2**32,
        )
        if targets.are_tags and classes == 1:
            targets = replace(targets, values=targets.values[:, 0])
        fitted(model, examples.features, targets)
        return ensemble(
            Trees.of(tree, tree.tree_.value.reshape(tree.tree_.node_count, -1))
            for tree in model.estimators_
        )

    def _small_forest(self, rows: Array, targets: Targets, seed: int, classes: int) -> State:
        """scikit-learn's forest, from other random numbers."""
        return ensemble(
            grown_trees(
                rows,
                targets.matrix(),
                targets.weights,
                generator(seed, "trees"),
                count=self.trees,
                tried=math.isqrt(rows.shape[1]) if classes else rows.shape[1],
                min_leaf=self.min_leaf,
                extra=self.split == "random",
            )
        )

    def _narrowed_trees(self, examples: Examples, targets: Targets, width: int) -> Iterator[Trees]:
        """Trees for numbers, each of which gets only `width` of the columns."""
        random, count = np.random.RandomState(examples.seed % 2**32), len(targets.values)
        choice = ColumnChoice(examples.features, width, random)
        tree = self._tree(random, for_classes=False)
        for _ in range(self.trees):
            drawn = np.bincount(random.randint(count, size=count), minlength=count).astype(float)
            columns, _ = choice.fit(tree, targets.values, drawn if self.split == "best" else None)
            yield Trees.of(tree, tree.tree_.value[:, 0], columns)

    def _coded_trees(self, examples: Examples, targets: Targets, classes: int) -> Iterator[Trees]:
        """Trees for very many classes, which split on a short random code of each class.

        Gini impurity is the variance of one-hot labels, and a random projection keeps that.
        """
        count, one_hot = len(targets.values), sparse.csr_array(targets.matrix())
        for number in range(self.trees):
            random = generator(examples.seed, "tree", number)
            weights = targets.row_weights()
            if self.split == "best":
                weights = random.multinomial(count, weights / weights.sum()).astype(float)
            # Whole numbers, so that the variance of a node of one class is exactly 0.
            codes = one_hot @ random.integers(-8, 9, (classes, CODE_LENGTH))
            tree = self._tree(int(random.integers(2**31)), for_classes=True)
            fitted(tree, examples.features, Targets(codes, None, weights))
            leaves = tree.apply(scikit_rows(examples.features))
            shares = weights / tree.tree_.weighted_n_node_samples[leaves]
            shape = (tree.tree_.node_count, count)
            yield Trees.of(
                tree, sparse.csr_array((shares, (leaves, range(count))), shape) @ one_hot
            )

    def _tree(
        self, random: np.random.RandomState | int, *, for_classes: bool
    ) -> "DecisionTreeRegressor":
        """An unfitted tree, which tries as many columns at a split as scikit-learn's forests."""
        with importing:
            from sklearn.tree import DecisionTreeRegressor

        return DecisionTreeRegressor(
            splitter=self.split,
            max_features="sqrt" if for_classes else None,
            min_samples_leaf=self.min_leaf,
            random_state=random,
        )

    def _predict(self, state: State, features: Matrix) -> Array:
        return sum_of_leaves(state, features) / self.trees
