"""`FewLabelClassifier` and `suggest` where one class is rare, beside scikit-learn's best recipe.

python benchmarks/rare_classes.py SET.parquet ... [--draws 3] [--rounds]

A file has the columns `label`, of two classes, and `split`. Of its first 10,000 training rows, 200
are labelled at random. With `--rounds` they are chosen by `suggest`, 50 at a time. The best recipe
is picked on the test rows, which favours it.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from best_recipe import table_recipes
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.svm import SVC

import pretextlab

ROWS, LABELS, ROUND = 10_000, 200, 50
SCORES = {"balanced_accuracy": balanced_accuracy_score, "accuracy": accuracy_score, "f1": f1_score}


class RareSet:
    """The rarer class is 1."""

    def __init__(self, path):
        rows = pd.read_parquet(path)
        rows = pd.concat([rows[rows["split"] == "train"][:ROWS], rows[rows["split"] == "test"]])
        labels, self.is_train = rows.pop("label"), (rows.pop("split") == "train").to_numpy()
        labels = (labels == labels.value_counts().idxmin()).to_numpy(int)
        self.rows, self.train, self.test = rows, rows[self.is_train], rows[~self.is_train]
        self.labels, self.truth = labels[self.is_train], labels[~self.is_train]

    def draw(self, seed):
        return np.random.default_rng(seed).permutation(len(self.train))[:LABELS]

    def labelled(self, chosen):
        return np.where(np.isin(np.arange(len(self.labels)), chosen), self.labels, np.nan)

    def fit(self, chosen, metric="balanced_accuracy"):
        return pretextlab.FewLabelClassifier(metric=metric).fit(self.train, self.labelled(chosen))


def recipes(data, chosen):
    features = next(table_recipes(data.rows, data.is_train))[1]
    known, test = (features[data.is_train][chosen], data.labels[chosen]), features[~data.is_train]
    forest = RandomForestClassifier(random_state=0).fit(*known)
    predicted = {
        "logistic": LogisticRegression(class_weight="balanced").fit(*known).predict(test),
        "svm": SVC(class_weight="balanced").fit(*known).predict(test),
        "forest": (forest.predict_proba(test) / np.bincount(known[1])).argmax(axis=1),
    }
    return {name: balanced_accuracy_score(data.truth, own) for name, own in predicted.items()}


def by_metric(data, seed):
    chosen = data.draw(seed)
    return recipes(data, chosen) | {
        metric: score(data.truth, data.fit(chosen, metric).predict(data.test))
        for metric, score in SCORES.items()
    }


def by_choice_of_rows(data, seed):
    suggested, found = np.zeros(0, int), {"base rate": data.truth.mean()}
    while len(suggested) < LABELS:
        more = pretextlab.suggest(data.train, ROUND, data.labelled(suggested), random_state=seed)
        suggested = np.concatenate([suggested, more])
    for how, chosen in {"random": data.draw(seed), "suggested": suggested}.items():
        model = data.fit(chosen)
        rare = model.predict_proba(data.test)[:, 1]
        found[f"{how}: AUC"] = roc_auc_score(data.truth, rare)
        found[f"{how}: balanced"] = balanced_accuracy_score(data.truth, model.predict(data.test))
        found[f"{how}: base rate"] = rare.mean()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--rounds", action="store_true")
    given, table = parser.parse_args(), {}
    study = by_choice_of_rows if given.rounds else by_metric
    for path in given.files:
        with tempfile.TemporaryDirectory() as home:
            os.environ["PRETEXTLAB_HOME"], data = home, RareSet(path)
            table[path.stem] = pd.DataFrame(study(data, n) for n in range(given.draws)).mean()
    table = 100 * pd.DataFrame(table)
    if not given.rounds:
        best = table.loc[["logistic", "svm", "forest"]].max()
        table.loc["margin over the best"] = table.loc["balanced_accuracy"] - best
    print(table.assign(mean=table.mean(axis=1)).to_string(float_format="%.1f"))


if __name__ == "__main__":
    main()
