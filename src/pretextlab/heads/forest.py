"""Random forests and extremely randomised trees."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from pretextlab.arrays import Array, Matrix, dense
from pretextlab.execution.imports import importing
from pretextlab.heads.base import Examples
from pretextlab.heads.column_choice import ColumnChoice, columns_per_tree
from pretextlab.heads.scikit import fitted, scikit_rows
from pretextlab.heads.shallow import Targets, WeightedHead
from pretextlab.heads.trees import Tree, ensemble, sum_of_leaves
from pretextlab.seeds import generator
from pretextlab.store.state import State

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

# scikit-learn keeps a count of every class at every node of every tree. Beyond so many rows x
# classes x trees, a class is replaced by a random code of CODE_LENGTH numbers.
MAX_NODE_VALUES = 2**26
CODE_LENGTH = 16
COLUMNS_FOR_NUMBERS = 64
# Up to so many rows x outputs, scikit-learn's checks of each tree cost several times the tree.
MAX_SMALL_VALUES = 15_000


class ForestHead(WeightedHead):
    """scikit-learn's random forest or extra trees, with their defaults.

    Where rows x classes x trees would fill the memory, each tree splits on a random code of the
    classes (Joly et al. 2014). For numbers, each tree gets 64 of more than 128 dense columns.
    One tree predicts all tags, and tries as many columns at a split as one for classes.
    """

    version = 2

    kind: Literal["forest"] = "forest"
    trees: int = Field(default=100, ge=1)
    """How many trees."""
    split: Literal["best", "random"] = "best"
    """`best` is a random forest. `random` is extra trees: random thresholds, and no bootstrap."""
    min_leaf: int = Field(default=1, ge=1)
    """The fewest rows in a leaf."""

    def _fit(self, examples: Examples, targets: Targets) -> State:
        with importing:
            from sklearn import ensemble as forests

        classes = targets.values.shape[1] if targets.are_tags else targets.n_classes
        width = columns_per_tree(examples.features, COLUMNS_FOR_NUMBERS)
        if not classes and width < examples.features.shape[1]:
            return ensemble(self._narrowed_trees(examples, targets, width))
        small = len(targets.values) * max(classes, 1) <= MAX_SMALL_VALUES
        if small and not sparse.issparse(examples.features):
            return ensemble(self._small_trees(examples, targets, classes))
        if classes > CODE_LENGTH and len(targets.values) * classes * self.trees > MAX_NODE_VALUES:
            return ensemble(self._coded_trees(examples, targets, classes))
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
            Tree.of(tree, tree.tree_.value.reshape(tree.tree_.node_count, -1))
            for tree in model.estimators_
        )

    def _small_trees(self, examples: Examples, targets: Targets, classes: int) -> list[Tree]:
        """scikit-learn's forest without its checks, and from other random numbers.

        Regression trees serve for classes too: Gini impurity is the variance of one-hot labels.
        """
        with importing:
            from sklearn import config_context

        rows, count = np.asfortranarray(examples.features, np.float32), len(targets.values)
        values = np.ascontiguousarray(dense(targets.matrix()), np.float64)
        shares = targets.row_weights()
        random, trees = np.random.RandomState(examples.seed % 2**32), []
        tree = self._tree(random, for_classes=classes > 0)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(self.trees):
                weights = targets.weights
                if self.split == "best":
                    weights = random.multinomial(count, shares / shares.sum()).astype(float)
                tree.fit(rows, values, weights, check_input=False)
                trees.append(Tree.of(tree, tree.tree_.value[:, :, 0]))
        return trees

    def _narrowed_trees(self, examples: Examples, targets: Targets, width: int) -> Iterator[Tree]:
        """Trees for numbers, each of which gets only `width` of the columns."""
        random, count = np.random.RandomState(examples.seed % 2**32), len(targets.values)
        choice = ColumnChoice(examples.features, width, random)
        tree = self._tree(random, for_classes=False)
        for _ in range(self.trees):
            drawn = np.bincount(random.randint(count, size=count), minlength=count).astype(float)
            columns, _ = choice.fit(tree, targets.values, drawn if self.split == "best" else None)
            yield Tree.of(tree, tree.tree_.value[:, 0], columns)

    def _coded_trees(self, examples: Examples, targets: Targets, classes: int) -> Iterator[Tree]:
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
            yield Tree.of(tree, sparse.csr_array((shares, (leaves, range(count))), shape) @ one_hot)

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
