"""A set of the suite as a user would hold it in memory, and draws of its labels."""

import io
from dataclasses import dataclass
from fnmatch import fnmatch

import numpy as np
import pandas as pd
from best_recipe import table_recipes, text_recipes
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score


@dataclass
class SuiteSet:
    name: str
    kind: str
    rows: pd.DataFrame
    labels: np.ndarray
    is_train: np.ndarray
    test_features: list | None = None

    @property
    def classes(self):
        return np.unique(self.labels)

    def inputs(self, train):
        rows = self.rows[self.is_train == train]
        return rows if self.kind == "table" else rows[self.kind].tolist()

    def draw(self, per_class, number):
        """Positions among the training rows."""
        random, labels = np.random.default_rng([per_class, number]), self.labels[self.is_train]
        members = (np.flatnonzero(labels == one) for one in self.classes)
        return np.concatenate([random.permutation(rows)[:per_class] for rows in members])

    def labelled(self, chosen):
        """The training labels, with None for all but the chosen rows."""
        labels = np.full(self.is_train.sum(), None, object)
        labels[chosen] = self.labels[self.is_train][chosen]
        return labels

    def score(self, predicted):
        return 100 * balanced_accuracy_score(self.labels[~self.is_train], predicted)

    def recipes(self):
        """(name, features of all rows, scikit-learn model)"""
        if self.kind != "image":
            recipes = text_recipes if self.kind == "text" else table_recipes
            return list(recipes(self.rows, self.is_train))
        images = (Image.open(io.BytesIO(one)).convert("RGB") for one in self.rows["image"])
        pixels = np.stack([np.asarray(one, np.float32).ravel() for one in images]) / 255
        forest = RandomForestClassifier(random_state=0)
        return [("logistic", pixels, LogisticRegression()), ("forest", pixels, forest)]

    def recipe_score(self, features, model, chosen):
        rows = np.flatnonzero(self.is_train)[chosen]
        model.fit(features[rows], self.labels[rows])
        return self.score(model.predict(features[~self.is_train]))


def suite_sets(folder, patterns):
    for path in sorted(folder.glob("*/*.parquet")):
        if any(fnmatch(f"{path.parent.name}/{path.stem}", one) for one in patterns):
            rows = pd.read_parquet(path)
            labels, is_train = rows.pop("label").to_numpy(), rows.pop("split") == "train"
            labels = np.array(labels.tolist())
            yield SuiteSet(path.stem, path.parent.name, rows, labels, is_train.to_numpy())
