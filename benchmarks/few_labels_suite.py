"""`FewLabelClassifier` and `suggest` with default settings, beside scikit-learn's best recipe.

python benchmarks/few_labels_suite.py SUITE [PATTERN ...] [--draws N] [--out FILE.csv]

The best recipe is picked on the test rows, which favours it. Each set starts on an empty store.
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import hardware
from suite_sets import suite_sets

import pretextlab.api.estimators.classifier
from pretextlab.model.parts import restored_together
from pretextlab.sources.new_data import rows_of_objects

BINS = 10
BUDGETS = (5, 20)


def calibration_error(confidence, correct):
    """The expected calibration error of the top class, over bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return np.abs(np.bincount(bins, confidence - correct)).sum() / len(bins)


def test_probabilities(data, model):
    """`predict_proba` of the test rows. Their features are kept from one draw to the next."""
    predictor = model.predictor_
    if data.test_features is None:
        rows = rows_of_objects(data.inputs(train=False), predictor.info)
        encoders = restored_together([member.encoder.encoder for member in predictor.members])
        data.test_features = [encode(rows) for encode in encoders]
    kept = [lambda _, features=features: features for features in data.test_features]
    found = predictor.blend(predictor.each_output(None, kept))
    np.testing.assert_allclose(
        found[:3], model.predict_proba(data.inputs(train=False)[:3]), atol=0.05
    )
    return found


def above_thresholds(model, probabilities, is_right):
    """Whether each threshold is given, the share of rows that reach it, and how many are right."""
    rule = model.predictor_.rule
    confidence = rule.confidence(rule(probabilities), probabilities)
    for one in model.reliability_.thresholds if model.reliability_ else ():
        yield f"{one.target:.0%} given", 100.0 * (one.confidence is not None)
        if one.confidence is not None and (above := confidence >= one.confidence).any():
            yield f"{one.target:.0%} stated share", 100 * one.share
            yield f"{one.target:.0%} share", 100 * above.mean()
            yield f"{one.target:.0%} right", 100 * is_right[above].mean()


def fitted(data, chosen):
    inputs, labels = data.inputs(train=True), data.labelled(chosen)
    started = time.perf_counter()
    model = pretextlab.FewLabelClassifier().fit(inputs, labels)
    seconds = time.perf_counter() - started
    probabilities = test_probabilities(data, model)
    predicted = model.classes_[model.predictor_.decide(probabilities)]
    score, (low, high) = data.score(predicted), 100 * np.array(model.estimate_["interval"])
    correct = model.classes_[probabilities.argmax(axis=1)] == data.labels[~data.is_train]
    return {
        "pretextlab": score,
        "covered": float(low <= score <= high),
        "width": high - low,
        "ece": calibration_error(probabilities.max(axis=1), correct),
        "seconds": seconds,
    } | dict(above_thresholds(model, probabilities, predicted == data.labels[~data.is_train]))


def by_budget(data, draws):
    recipes = data.recipes()
    for budget in BUDGETS:
        drawn = [data.draw(budget, number) for number in range(draws)]
        best = max(
            np.mean([data.recipe_score(*one[1:], rows) for rows in drawn]) for one in recipes
        )
        for rows in drawn:
            yield {"labels": str(budget), "peer": best} | fitted(data, rows)


def suggested(data, draws):
    """Three times as many labels as classes, on suggested rows and on random ones."""
    count, rows = 3 * len(data.classes), data.is_train.sum()
    drawn = [np.random.default_rng(number).choice(rows, count, False) for number in range(draws)]
    chosen = pretextlab.suggest(data.inputs(train=True), count)

    def score(rows):
        labels = data.labels[data.is_train][rows]
        if len(set(labels)) == 1:
            return data.score([labels[0]] * (~data.is_train).sum())
        return fitted(data, rows)["pretextlab"]

    return {
        "labels": "suggested",
        "peer": np.mean([*map(score, drawn)]),
        "pretextlab": score(chosen),
    }


def report(found):
    found = found.assign(gain=found["pretextlab"] - found["peer"])
    columns = ["peer", "pretextlab", "gain", "covered", "width", "ece"]
    by_set = found.groupby(["labels", "kind", "set"])[columns].mean()
    fits = found.dropna(subset="seconds").groupby("set")["seconds"]
    times = pd.DataFrame(
        {"first fit": fits.first(), "refit": fits.agg(lambda own: own[1:].median())}
    )
    times["ratio"] = times["refit"] / times["first fit"]
    trust = found.set_index(["labels", "kind", "set"]).filter(like="%").dropna(how="all")
    of_trust = (trust.groupby(level).mean() for level in (["labels", "set"], "labels"))
    for table in (by_set, by_set.groupby(["labels", "kind"]).mean(), times, *of_trust):
        print(table.to_string(float_format="%.2f"), end="\n\n")
    print(
        f"Intervals cover {found['covered'].mean():.1%} of {found['covered'].count()} test scores."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("only", nargs="*", default=["*"])
    parser.add_argument("--draws", type=int, help="by default 5, and 10 for tables")
    parser.add_argument("--out", type=Path, help="every fit, as CSV")
    given, found = parser.parse_args(), []
    warnings.simplefilter("ignore")
    print(hardware())

    for data in suite_sets(given.suite, given.only):
        with tempfile.TemporaryDirectory() as home:
            os.environ["PRETEXTLAB_HOME"] = home
            draws = given.draws or (10 if data.kind == "table" else 5)
            rows = [*by_budget(data, draws), suggested(data, min(draws, 3))]
        found += [{"kind": data.kind, "set": data.name} | row for row in rows]
        if given.out:
            pd.DataFrame(found).to_csv(given.out, index=False)
    report(pd.DataFrame(found))


if __name__ == "__main__":
    main()
