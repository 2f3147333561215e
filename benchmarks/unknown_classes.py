"""`novelty` and `suggest` where a quarter of the classes have no label, and the others five each.

python benchmarks/unknown_classes.py SUITE [PATTERN ...] [--encoder MODEL] [--absent | --rounds]

It prints how well the test rows of the unknown classes are told from the others, as an AUROC. With
`--absent`, those classes are left out of the unlabelled rows too. With `--rounds`, `suggest` adds
labels, with its novel groups and without, also where no class is unknown. The home's store is used.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances, roc_auc_score
from suite_sets import suite_sets

import pretextlab
from pretextlab.model.parts import restored_together
from pretextlab.pipeline.fit import suggestion
from pretextlab.sources.new_data import rows_of_objects

PER_CLASS, ROUNDS, HIGH = 5, 2, 0.95


def unknown_classes(data, draw):
    return np.random.default_rng(draw).permutation(data.classes)[: len(data.classes) // 4]


def first_labels(data, unknown, draw):
    chosen = data.draw(PER_CLASS, draw)
    return chosen[~np.isin(data.labels[data.is_train][chosen], unknown)]


def without(data, unknown):
    kept = ~(data.is_train & np.isin(data.labels, unknown))
    rows, labels, is_train = data.rows[kept], data.labels[kept], data.is_train[kept]
    return replace(data, rows=rows, labels=labels, is_train=is_train, test_features=None)


def fitted(data, chosen, encoder=None):
    model = pretextlab.FewLabelClassifier(encoder, allow_shift=True)
    return model.fit(data.inputs(train=True), data.labelled(chosen))


def on_test_rows(data, model):
    """`novelty` and `predict_proba`. The rows' features are kept from one draw to the next."""
    predictor, inputs = model.predictor_, data.inputs(train=False)
    if data.test_features is None:
        rows = rows_of_objects(inputs, predictor.info, allow_shift=True)
        encoders = restored_together([member.encoder.encoder for member in predictor.members])
        data.test_features = [encode(rows) for encode in encoders]
    kept = [lambda _, features=features: features for features in data.test_features]
    novelty = predictor.novelty(data.test_features[0])
    np.testing.assert_allclose(novelty[:8], model.novelty(inputs[:8]), atol=0.01)
    return novelty, predictor.blend(predictor.each_output(None, kept))


def detection(data, draw, given):
    unknown = unknown_classes(data, draw)
    data = without(data, unknown) if given.absent else data
    chosen, inputs = first_labels(data, unknown, draw), data.inputs(train=True)
    model = fitted(data, chosen, given.encoder)
    novelty, probabilities = on_test_rows(data, model)
    labelled = inputs.iloc[chosen] if data.kind == "table" else [inputs[row] for row in chosen]
    distances = pairwise_distances(data.test_features[0], model.transform(labelled))
    is_unknown = np.isin(data.labels[~data.is_train], unknown)
    return {
        "novelty": roc_auc_score(is_unknown, novelty),
        "nearest label": roc_auc_score(is_unknown, distances.min(axis=1)),
        "low confidence": roc_auc_score(is_unknown, -probabilities.max(axis=1)),
        f"unknown above {HIGH}": np.mean(novelty[is_unknown] > HIGH),
        f"known above {HIGH}": np.mean(novelty[~is_unknown] > HIGH),
    }


def labelling(data, unknown, draw):
    """Each round has half as many rows as there are classes, and at least six."""
    chosen, labels = first_labels(data, unknown, draw), data.labels[data.is_train]
    count, found = max(len(data.classes) // 2, 6), {}
    for number in range(1, ROUNDS + 1):
        rows, reasons = pretextlab.suggest(
            data.inputs(train=True), count, data.labelled(chosen), return_reasons=True
        )
        chosen, is_novel = np.append(chosen, rows), np.equal(reasons, "novel")
        if len(unknown):
            found[f"classes found in {number}"] = np.isin(unknown, labels[chosen]).mean()
        if number == 1:
            found["rows called novel"] = is_novel.mean()
            if len(unknown) and is_novel.any():
                found["of those, unknown"] = np.isin(labels[rows[is_novel]], unknown).mean()
    model = fitted(data, chosen)
    predicted = model.classes_[model.predictor_.decide(on_test_rows(data, model)[1])]
    return found | {"balanced accuracy": data.score(predicted) / 100}


def rounds(data, draw, _):
    cases, found = {"some unknown": unknown_classes(data, draw), "all known": []}, {}
    if not len(cases["some unknown"]):
        del cases["some unknown"]
    for case, unknown in cases.items():
        for how, share in {"groups": suggestion.NOVEL_SHARE, "no groups": 0}.items():
            with patch.object(suggestion, "NOVEL_SHARE", share):
                own = labelling(data, unknown, draw)
            found |= {f"{case}: {name}: {how}": value for name, value in own.items()}
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", type=Path)
    parser.add_argument("only", nargs="*", default=["*"])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--encoder")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--absent", action="store_true")
    mode.add_argument("--rounds", action="store_true")
    given, table = parser.parse_args(), {}
    if given.rounds and given.encoder:
        parser.error("--rounds is measured without an encoder.")
    warnings.simplefilter("ignore")
    study = rounds if given.rounds else detection
    for data in suite_sets(given.suite, given.only):
        if given.rounds or len(data.classes) >= 4:
            found = pd.DataFrame(study(data, draw, given) for draw in range(given.draws))
            table[data.name] = found.mean()
    table = pd.DataFrame(table).sort_index()
    print(table.assign(mean=table.mean(axis=1)).to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
