"""`FewLabelRegressor` and its intervals, beside scikit-learn's best recipe and a conformal forest.

python benchmarks/everyday_numbers.py SET.parquet ... [--draws 3]

A file has the columns `label`, a number, and `split`. Of its first 10,000 training rows, 100 are
labelled at random. The best recipe is picked on the test rows, which favours it. The forest is
fitted on some of the same labels and calibrated on the rest. Of three such splits, the one with
the narrowest intervals counts.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import pandas as pd
from best_recipe import table_recipes, text_recipes
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.svm import SVR

import pretextlab

ROWS, LABELS, LEVEL = 10_000, 100, 0.9
CALIBRATED_ON = (20, 30, 50)


class NumberSet:
    def __init__(self, path):
        rows = pd.read_parquet(path)
        rows = pd.concat([rows[rows["split"] == "train"][:ROWS], rows[rows["split"] == "test"]])
        labels, is_train = rows.pop("label").to_numpy(), (rows.pop("split") == "train").to_numpy()
        self.train, self.test = rows[is_train], rows[~is_train]
        self.labels, self.truth = labels[is_train], labels[~is_train]
        self.is_text = list(rows) == ["text"]
        if self.is_text:
            found = {name: X for name, X, _ in text_recipes(rows, is_train) if name != "svd 64"}
        else:
            rows = with_parts_of_dates(rows.fillna(rows[is_train].median(numeric_only=True)))
            found = {"columns": next(table_recipes(rows, is_train))[1]}
        self.features = {name: (X[is_train], X[~is_train]) for name, X in found.items()}

    def draw(self, seed):
        return np.random.default_rng(seed).permutation(len(self.train))[:LABELS]


def with_parts_of_dates(rows):
    if "date" not in rows:
        return rows
    dates = pd.to_datetime(rows["date"]).dt
    parts = {part: getattr(dates, part) for part in ("hour", "day_of_week", "month", "year")}
    return rows.drop(columns="date").assign(**parts)


def recipes(data, chosen):
    labels = data.labels[chosen]
    models = [RidgeCV(np.logspace(-3, 3, 13)), SVR(C=3)]
    if not data.is_text:
        trees = RandomForestRegressor, ExtraTreesRegressor, GradientBoostingRegressor
        models += [kind(random_state=0) for kind in trees]
    for name, (train, test) in data.features.items():
        for model in models:
            model.fit(train[chosen], (labels - labels.mean()) / labels.std())
            predicted = labels.mean() + labels.std() * model.predict(test)
            yield f"{type(model).__name__} on {name}", 100 * r2_score(data.truth, predicted)


def conformal_forests(data, chosen):
    train, test = list(data.features.values())[-1]
    for count in CALIBRATED_ON:
        fit, rest = chosen[count:], chosen[:count]
        forest = RandomForestRegressor(random_state=0).fit(train[fit], data.labels[fit])
        errors = np.sort(np.abs(data.labels[rest] - forest.predict(train[rest])))
        reach = errors[math.ceil(LEVEL * (count + 1)) - 1]
        ends = forest.predict(test)[:, None] + [-reach, reach]
        ends = ends.clip(0) if data.labels[chosen].min() >= 0 else ends
        yield from quality_of(ends, data.truth, f"forest {count}: ").items()


def quality_of(ends, truth, prefix=""):
    low, high = ends.T
    covered = 100 * np.mean((low <= truth) & (truth <= high))
    return {f"{prefix}coverage": covered, f"{prefix}width": np.mean(high - low)}


def ours(data, chosen):
    labels = np.where(np.isin(np.arange(len(data.labels)), chosen), data.labels, np.nan)
    start = time.process_time()
    model = pretextlab.FewLabelRegressor().fit(data.train, labels)
    seconds, predicted = time.process_time() - start, model.predict(data.test)
    return {
        "pretextlab": 100 * r2_score(data.truth, predicted),
        "MAE": mean_absolute_error(data.truth, predicted),
        "least prediction": predicted.min(),
        "CPU seconds": seconds,
    } | quality_of(model.predict_interval(data.test, LEVEL), data.truth)


def compare(data, draws):
    chosen = [data.draw(seed) for seed in range(draws)]
    plain = pd.DataFrame(dict(recipes(data, one)) for one in chosen).mean()
    forests = pd.DataFrame(dict(conformal_forests(data, one)) for one in chosen).mean()
    each = pd.DataFrame(ours(data, one) for one in chosen)
    own, narrowest = each.mean(), forests.filter(like="width").idxmin()
    return {
        "recipe": plain.idxmax(),
        "best recipe": plain.max(),
        "pretextlab": own["pretextlab"],
        "margin": own["pretextlab"] - plain.max(),
        "MAE": own["MAE"],
        "least prediction": each["least prediction"].min(),
        "coverage": own["coverage"],
        "forest's coverage": forests[narrowest.replace("width", "coverage")],
        "width / forest's": own["width"] / forests[narrowest],
        "CPU seconds of a refit": each["CPU seconds"].min(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    given = parser.parse_args()
    table = pd.DataFrame.from_dict(
        {path.stem: compare(NumberSet(path), given.draws) for path in given.files}, orient="index"
    )
    table.loc["mean"] = table.drop(columns=["MAE", "least prediction"]).mean(numeric_only=True)
    print(table.to_string(float_format="%.2f", na_rep=""))


if __name__ == "__main__":
    main()
