"""Is the strongest default baseline as good as the best of some plain scikit-learn recipes?

python benchmarks/best_recipe.py SUITE [PATTERN ...]     by default 'text/*' and 'table/*'

SUITE is the folder of docs/results/suite.md. The recipes read the Parquet files themselves, and
share only the draws of labels with pretextlab. On both sides the best is picked on the test rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler, normalize
from sklearn.svm import SVC

from pretextlab.pipeline.grid.benchmark import run_set
from pretextlab.pipeline.steps.curve_labels import labels_for_curves
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.protocols import LearningCurves
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.sources.dataset import LABEL, ROW
from pretextlab.spec.benchmark import load_benchmark


def text_recipes(rows, is_train):
    chinese = rows["text"].str.contains("[\u4e00-\u9fff]").mean() > 0.5
    terms = {"analyzer": "char", "ngram_range": (1, 2)} if chinese else {}
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, **terms).fit(rows["text"][is_train])
    tfidf = vectorizer.transform(rows["text"])
    yield "tfidf", tfidf, RidgeClassifier()
    for components in (64, 256):
        svd = TruncatedSVD(components, random_state=0).fit(tfidf[is_train])
        yield f"svd {components}", normalize(svd.transform(tfidf)), RidgeClassifier()


def table_recipes(rows, is_train):
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    features = encoder.fit(rows[is_train]).transform(rows)
    yield "logistic", features, LogisticRegression()
    yield "forest", features, RandomForestClassifier(random_state=0)
    yield "svm", features, SVC(C=10)


def drawn_rows(run, benchmark, name):
    """For each budget and draw, the labelled rows as positions in the file."""
    evaluation, seed = benchmark.evaluation_of(name), benchmark.seeds[0]
    data = run(ingest, benchmark.source(name), seed)
    selected = run(labels_for_curves, data, LABEL, evaluation, seed)
    labels = run.workspace.labels(selected)
    curves = LearningCurves(evaluation, selected.metric, seed)
    in_file = run.workspace.dataset(data).take("train", labels.train_rows, [ROW])[ROW].to_numpy()
    draws = curves.draws(labels)
    return {
        budget: [in_file[split.train] for (split,) in draws.of(budget)]
        for budget in curves.budgets(labels)
    }


def compare(run, benchmark, name):
    finished, drawn = run_set(run, benchmark, name), drawn_rows(run, benchmark, name)
    rows = pd.read_parquet(benchmark.source(name).path)
    labels, is_train = rows.pop("label").to_numpy(), (rows.pop("split") == "train").to_numpy()
    recipes = list((text_recipes if finished.kind == "text" else table_recipes)(rows, is_train))

    def score(features, model, chosen):
        assert is_train[chosen].all()
        predicted = model.fit(features[chosen], labels[chosen]).predict(features[~is_train])
        return balanced_accuracy_score(labels[~is_train], predicted)

    for budget, draws in drawn.items():
        plain = {key: np.mean([score(*recipe, one) for one in draws]) for key, *recipe in recipes}
        (ours,) = [
            one
            for one in finished.results
            if one.n_labels == budget.n_labels and one.method == one.baseline
        ]
        yield {
            "kind": finished.kind,
            "set": name,
            "a class": budget.per_class,
            "recipe": max(plain, key=plain.get),
            "scikit-learn": 100 * max(plain.values()),
            "baseline": ours.method,
            "pretextlab": 100 * ours.score.value,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("only", nargs="*", default=["text/*", "table/*"])
    given = parser.parse_args()
    benchmark = load_benchmark("suite", str(given.suite), given.only, ["defaults=baselines"])
    benchmark = benchmark.model_copy(update={"methods": {}})
    with open_workspace() as workspace:
        rows = [
            row for name in benchmark.sets for row in compare(Executor(workspace), benchmark, name)
        ]
    table = pd.DataFrame(rows)
    means = table.groupby(["kind", "a class"], as_index=False).mean(numeric_only=True)
    table = pd.concat([table, means.assign(set="mean", recipe="", baseline="")])
    table["difference"] = table["pretextlab"] - table["scikit-learn"]
    print(table.to_string(index=False, float_format="%.1f"))


if __name__ == "__main__":
    main()
