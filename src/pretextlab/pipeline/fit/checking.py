"""A fitted model's score on labelled rows that it was not fitted on."""

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import Check as Check
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.fit.fitting import Fit
from pretextlab.pipeline.steps.labelled_rows import KeyedRows
from pretextlab.sources.classes import group_codes
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.repeats import without_copies


def check_model(fit: Fit, dataset: Dataset, with_sample: Dataset | None, seed: int) -> Check | None:
    """Score the model on labelled rows that it has not seen, or return None if there are none.

    Those are the test rows of `dataset`, and the training rows that have a label only in
    `with_sample`, which is the same data with the labels of `--check`.
    """
    rows, keys = _unseen_rows(fit.labels, dataset, with_sample)
    if not len(rows):
        return None
    predictor, metric = fit.predictor, METRICS[fit.estimate.metric]
    if predictor.classes is None:
        truth = rows[LABEL].to_numpy()
    else:
        # A class that the model has not seen counts as missed.
        given = rows[LABEL].to_pylist()
        names = {
            name: code for code, name in enumerate(dict.fromkeys([*predictor.classes, *given]))
        }
        truth = np.array([names[label] for label in given])
    kept, groups = without_copies(keys, truth, group_codes(rows))
    outputs = predictor.outputs(rows.take(kept))
    if predictor.classes is not None:
        outputs = np.equal.outer(predictor.decide(outputs), np.arange(len(names))).astype(np.int8)
    jackknife = Jackknife.of(truth[kept], groups, seed)
    (found,) = jackknife.scores(metric, [jackknife.replicates(metric, outputs)[None]])
    return Check(found.value, found.interval and list(found.interval), metric.name, len(kept))


def _unseen_rows(
    labels: Labels, dataset: Dataset, with_sample: Dataset | None
) -> tuple[pa.Table, Array]:
    """Return the rows to score, without copies of a row that the fit has seen, and their keys."""
    test_rows = dataset.labelled_rows("test")
    if not (len(test_rows) or with_sample):
        return dataset.take("test", test_rows), test_rows
    trained = KeyedRows.of(dataset, "train", labels.train_rows)
    test = KeyedRows.of(dataset, "test", test_rows).without_copies_of(trained)
    rows = dataset.take("test", test.positions)
    if with_sample is None:
        return rows, test.keys
    further = np.setdiff1d(with_sample.labelled_rows("train"), dataset.labelled_rows("train"))
    if not len(further) or with_sample.schema != dataset.schema:
        raise InputError(
            "--check holds no label of the fit's kind that the fit has not used. "
            "Give it the filled file of `pretextlab suggest --random`, and leave that out of "
            "--labels."
        )
    sample = KeyedRows.of(dataset, "train", further).without_copies_of(trained)
    if not (len(rows) or len(sample.positions)):
        raise InputError(
            "Every row of --check repeats a row that the fit has a label for, so none can score "
            "it. Label the rows of `pretextlab suggest --random`."
        )
    rows = pa.concat_tables([rows, with_sample.take("train", sample.positions)])
    return rows, np.concatenate([test.keys, sample.keys])
