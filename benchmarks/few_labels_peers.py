"""`FewLabelClassifier` beside scikit-learn's LabelSpreading on tables, and SetFit on texts.

python benchmarks/few_labels_peers.py SUITE [PATTERN ...] [--draws N]

Five labels a class. Times cover fitting and predicting the test rows; pretextlab's first draw of a
set starts on an empty store. LabelSpreading's best setting is picked on the test rows, and only
that one is timed. SetFit has its paper's settings: 20 pairs of each sign a label, and one epoch.
"""

import argparse
import os
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measure import hardware
from sklearn.semi_supervised import LabelSpreading
from suite_sets import suite_sets

import pretextlab

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PER_CLASS = 5


def timed(predict, data, draws):
    """The mean score, and the seconds of each draw."""
    scores, seconds = [], []
    for chosen in draws:
        started = time.perf_counter()
        scores.append(data.score(predict(chosen)))
        seconds.append(time.perf_counter() - started)
    return np.mean(scores), seconds


def label_spreading(data, draws):
    features = data.recipes()[0][1]
    codes = np.unique_inverse(data.labels)[1][data.is_train]

    def with_settings(neighbours, alpha):
        def predict(chosen):
            labels = np.full(len(codes), -1)
            labels[chosen] = codes[chosen]
            model = LabelSpreading("knn", n_neighbors=neighbours, alpha=alpha, n_jobs=-1)
            model.fit(features[data.is_train], labels)
            return data.classes[model.predict(features[~data.is_train])]

        return timed(predict, data, draws)

    return max(with_settings(*settings) for settings in product((7, 30), (0.2, 0.9)))


def setfit(data, draws):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    texts = np.array(data.inputs(train=True), object)
    codes = np.unique_inverse(data.labels)[1][data.is_train]

    def predict(chosen):
        model = SetFitModel.from_pretrained(MODEL)
        examples = Dataset.from_dict(
            {"text": texts[chosen].tolist(), "label": codes[chosen].tolist()}
        )
        with tempfile.TemporaryDirectory() as folder:
            quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
            arguments = TrainingArguments(folder, num_iterations=20, num_epochs=1, **quiet)
            Trainer(model=model, args=arguments, train_dataset=examples).train()
        return data.classes[model.predict(data.inputs(train=False), as_numpy=True)]

    return timed(predict, data, draws)


def ours(data, draws):
    def predict(chosen):
        model = pretextlab.FewLabelClassifier(MODEL if data.kind == "text" else None)
        model.fit(data.inputs(train=True), data.labelled(chosen))
        return model.predict(data.inputs(train=False))

    with tempfile.TemporaryDirectory() as home:
        os.environ["PRETEXTLAB_HOME"] = home
        return timed(predict, data, draws)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    usual = ["table/*", "text/search_snippets", "text/stackoverflow"]
    parser.add_argument("only", nargs="*", default=usual)
    parser.add_argument("--draws", type=int, default=2)
    given, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for data in suite_sets(given.suite, given.only):
        draws = [data.draw(PER_CLASS, number) for number in range(given.draws)]
        peer = setfit if data.kind == "text" else label_spreading
        # The peer goes first and is charged its quickest draw, so imports favour neither.
        (their_score, their_seconds), (score, seconds) = peer(data, draws), ours(data, draws)
        rows.append(
            {
                "set": data.name,
                "peer": peer.__name__,
                "its score": their_score,
                "pretextlab": score,
                "its seconds": min(their_seconds),
                "first fit": seconds[0],
                "refit": min(seconds[1:], default=np.nan),
            }
        )
    print(hardware())
    print(pd.DataFrame(rows).to_string(index=False, float_format="%.1f"))


if __name__ == "__main__":
    main()
