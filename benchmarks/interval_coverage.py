"""How often does the 95% interval of a difference cover the difference on the whole test set?

python benchmarks/interval_coverage.py SUITE/text/r8.parquet SUITE/table/bank.parquet

A file has the columns `label` and `split`, and `text` or any others. Two heads are compared on
the same features. A trial sees 50 or 200 of the test rows, and 5 of 20 draws of 10 labels a class
or one draw of 1000 labels. With `--cross-validation` it sees 50 or 200 labels and no test row.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from pretextlab.evaluation.draws import Budget, Draws
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.metrics import METRICS, default_metric
from pretextlab.seeds import generator

SIZES = (50, 200)


class Task:
    def __init__(self, path):
        rows = pd.read_parquet(path)
        codes, names = pd.factorize(rows.pop("label"), sort=True)
        tested = (rows.pop("split") == "test").to_numpy()
        if "text" in rows:
            features = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(rows["text"])
        else:
            features = normalize(scale(pd.get_dummies(rows).to_numpy(float)))
        self.train, self.labels = features[~tested], codes[~tested]
        self.test, self.truth = features[tested], codes[tested]
        self.classes = len(names)
        self.metric = default_metric(self.labels, self.classes)

    def predict(self, rows, features):
        """(2, n, classes): ridge, and a vote of all labelled rows by their similarity."""
        known, hot = self.train[rows], np.eye(self.classes)[self.labels[rows]]
        gram, across = (dense(one @ known.T) for one in (known, features))
        dual = np.linalg.solve(gram + np.eye(len(rows)), hot - hot.mean(axis=0))
        votes = np.exp(10 * across) @ hot
        return np.stack([across @ dual + hot.mean(axis=0), votes / votes.sum(1, keepdims=True)])

    def difference(self, metric, predicted):
        return metric.score(self.truth, predicted[0]) - metric.score(self.truth, predicted[1])


def dense(matrix):
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def interval(metric, truth, draws, trial, cross_validated=False):
    jackknife = Jackknife.of(truth, None, trial, cross_validated)
    pair = [np.stack([jackknife.replicates(metric, one[k]) for one in draws]) for k in (0, 1)]
    return jackknife.differences(metric, [pair])[0].interval


def with_test_rows(task, trials):
    draws = Draws(task.labels, task.classes, 20, 0)
    cases = {
        "10 a class": draws.of(draws.budgets([10], per_class=True)[0]),
        "1000": draws.of(Budget(1000))[:1],
    }
    for labels, splits in cases.items():
        predicted = np.stack([task.predict(split.train, task.test) for (split,) in splits])
        for metric in dict.fromkeys([task.metric, METRICS["balanced_accuracy"]]):
            whole = np.mean([task.difference(metric, one) for one in predicted])
            cells = []
            for size in SIZES:
                found = []
                for trial in range(trials):
                    random = generator(trial, "trial", size)
                    rows = random.choice(len(task.truth), size, replace=False)
                    seen = random.choice(len(predicted), min(5, len(predicted)))
                    own = [predicted[number][:, rows] for number in seen]
                    found.append((whole, interval(metric, task.truth[rows], own, trial)))
                cells.append(described(found))
            yield labels, metric.title, *cells


def cross_validated(task, trials):
    cells = []
    for size in SIZES:
        found = []
        for trial in range(trials):
            rows = generator(trial, "labels", size).choice(len(task.labels), size, replace=False)
            rounds = Draws(task.labels[rows], task.classes, 10, trial, folds=5).of(Budget(size))
            predicted = np.empty((len(rounds), 2, size, task.classes))
            for own, splits in zip(predicted, rounds, strict=True):
                for split in splits:
                    held_out = task.train[rows[split.held_out]]
                    own[:, split.held_out] = task.predict(rows[split.train], held_out)
            whole = task.difference(task.metric, task.predict(rows, task.test))
            found.append((whole, interval(task.metric, task.labels[rows], predicted, trial, True)))
        cells.append(described(found))
    yield "cross-validated", task.metric.title, *cells


def described(found):
    """A trial that gives no interval counts as a miss."""
    given = [(whole, *ends) for whole, ends in found if ends]
    covered = sum(low <= whole <= high for whole, low, high in given) / len(found)
    half = np.median([(high - low) / 2 for _, low, high in given])
    return f"{covered:.1%} (± {100 * half:.1f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--cross-validation", action="store_true")
    options = parser.parse_args()
    study = cross_validated if options.cross_validation else with_test_rows
    print_table(
        ["Set", "Labels", "Metric", *(f"{size} rows" for size in SIZES)],
        ((path.stem, *row) for path in options.files for row in study(Task(path), options.trials)),
    )
