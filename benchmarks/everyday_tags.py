"""`FewLabelTagger` beside scikit-learn's best recipe, and its time beside that of classes.

python benchmarks/everyday_tags.py SET.parquet ... [--draws 3] [--encoder MODEL] [--speed]

A file has the columns `text`, `label` (a list of tags) and `split`. Of its first 10,000 training
rows, 200 are labelled at random. The best recipe is picked on the test rows, which favours it.
With `--speed`, each row's rarest tag serves as its class.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from best_recipe import text_recipes
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import pretextlab
from pretextlab.evaluation.labels import rarest_tags

ROWS, LABELS = 10_000, 200


class TagSet:
    def __init__(self, path):
        rows = pd.read_parquet(path)
        self.rows = pd.concat(
            [rows[rows["split"] == "train"][:ROWS], rows[rows["split"] == "test"]]
        )
        self.is_train = (self.rows["split"] == "train").to_numpy()
        tags = MultiLabelBinarizer().fit_transform(self.rows["label"]).astype(bool)
        self.tags, self.truth = tags[self.is_train], tags[~self.is_train]
        self.train, self.test = (self.rows["text"][self.is_train == it].tolist() for it in (1, 0))

    def draw(self, seed):
        return np.random.default_rng(seed).permutation(len(self.train))[:LABELS]

    def labelled(self, chosen):
        """The tags' positions for the chosen rows, and None for the others."""
        tags = {row: np.flatnonzero(self.tags[row]).tolist() for row in chosen}
        return [tags.get(row) for row in range(len(self.train))]

    def features(self, encoder):
        """Those of the recipes, for all rows."""
        if not encoder:
            found = text_recipes(self.rows, self.is_train)
            return {name: X for name, X, _ in found if name != "svd 64"}
        with tempfile.TemporaryDirectory() as folder:
            model = pretextlab.FewLabelTagger(encoder).fit(self.train, self.labelled(self.draw(0)))
            model.save(f"{folder}/model")
            frozen = pretextlab.load(f"{folder}/model", "pretrained")
            return {"frozen": frozen.transform(self.rows["text"].tolist())}


def recipes(data, features, chosen):
    trees = ExtraTreesRegressor(max_features="sqrt", random_state=0)
    for name, X in features.items():
        for kind, model in {"ridge 1": Ridge(1), "ridge 100": Ridge(100), "trees": trees}.items():
            model.fit(X[data.is_train][chosen], data.tags[chosen].astype(float))
            scores = model.predict(X[~data.is_train])
            yield f"{kind} on {name}", 100 * average_precision_score(data.truth, scores)


def ours(data, chosen, encoder):
    model = pretextlab.FewLabelTagger(encoder).fit(data.train, data.labelled(chosen))
    scores, marks = np.zeros((2, *data.truth.shape))
    scores[:, model.classes_] = model.predict_proba(data.test)
    marks[:, model.classes_] = scores[:, model.classes_] > model.thresholds_
    f1, (low, high) = f1_score(data.truth, marks, average="micro"), model.estimate_["interval"]
    found = {
        "pretextlab": average_precision_score(data.truth, scores),
        "micro F1": f1,
        "its estimate": model.estimate_["value"],
        "covered": low <= f1 <= high,
        "macro F1 at 0.5": f1_score(data.truth, scores >= 0.5, average="macro"),
        "macro F1": f1_score(data.truth, marks, average="macro"),
        "micro F1 at 0.5": f1_score(data.truth, scores >= 0.5, average="micro"),
    }
    return {name: 100 * value for name, value in found.items()}


def compare(data, draws, encoder):
    chosen, features = [data.draw(seed) for seed in range(draws)], data.features(encoder)
    plain = pd.DataFrame(dict(recipes(data, features, one)) for one in chosen).mean()
    own = pd.DataFrame(ours(data, one, encoder) for one in chosen).mean()
    margin = own["pretextlab"] - plain.max()
    return {"recipe": plain.idxmax(), "best recipe": plain.max(), "margin": margin, **own}


def speed(data, draws):
    """CPU seconds of a first fit on an empty store, and of the median fit with other labels."""
    classes, found = rarest_tags(data.tags), {}
    pretextlab.FewLabelTagger().fit(data.train[:300], data.labelled(range(50))[:300])  # Imports.
    for job in ("tags", "classes"):
        seconds = []
        with tempfile.TemporaryDirectory() as os.environ["PRETEXTLAB_HOME"]:
            for seed in range(1 + draws):
                model, y = pretextlab.FewLabelTagger(), data.labelled(data.draw(seed))
                if job == "classes":
                    model = pretextlab.FewLabelClassifier()
                    y = [
                        None if it is None else int(own) for it, own in zip(y, classes, strict=True)
                    ]
                start = time.process_time()
                model.fit(data.train, y)
                seconds.append(time.process_time() - start)
        found |= {f"first: {job}": seconds[0], f"later: {job}": np.median(seconds[1:])}
    ratios = {fit: found[f"{fit}: tags"] / found[f"{fit}: classes"] for fit in ("first", "later")}
    return found | {f"{fit}: ratio": ratio for fit, ratio in ratios.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--encoder", help="a pretrained model, whose features the recipes get")
    parser.add_argument("--speed", action="store_true")
    given, table = parser.parse_args(), {}
    for path in given.files:
        data = TagSet(path)
        table[path.stem] = (
            speed(data, given.draws) if given.speed else compare(data, given.draws, given.encoder)
        )
    table = pd.DataFrame.from_dict(table, orient="index")
    table.loc["mean"] = table.mean(numeric_only=True)
    print(table.to_string(float_format="%.2f", na_rep=""))


if __name__ == "__main__":
    main()
