"""A fitted model's score on labelled rows that it was not fitted on."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import Check
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.labels import Labels
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.fit.fitting import Fit
from pretextlab.pipeline.steps.labelled_rows import KeyedRows
from pretextlab.sources.classes import group_codes, label_values
from pretextlab.sources.dataset import LABEL, ROW, Dataset, Split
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
    given = Labels.without_test_rows(*label_values(rows[LABEL]))
    kept, groups = without_copies(keys, given.train, group_codes(rows))
    outputs = predictor.outputs(rows.take(kept))
    lacking = []
    if predictor.classes is not None:
        lacking = sorted(set(predictor.classes) - set(given.classes or ()))
        # A class that the model has not seen counts as missed.
        given, rule = given.with_classes(predictor.classes), predictor.rule
        marks = np.zeros((len(kept), given.n_classes or 0), np.int8)
        marks[:, np.isin(given.classes or (), predictor.classes)] = rule.marks(rule(outputs))
        outputs = marks
    jackknife = Jackknife.of(given.train[kept], groups, seed)
    (found,) = jackknife.scores(metric, [jackknife.replicates(metric, outputs)[None]])
    interval = found.interval and list(found.interval)
    return Check(found.value, interval, metric.name, len(kept), lacking)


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
    further, given = _further_labels(dataset, with_sample)
    sample = KeyedRows.of(dataset, "train", further).without_copies_of(trained)
    if not (len(rows) or len(sample.positions)):
        raise InputError(
            "Every row of --check repeats a row that the fit has a label for, so none can score "
            "it. Label the rows of `pretextlab suggest --random`."
        )
    # The inputs as the fit read them. With other labels, a date may get other features.
    more = dataset.take("train", sample.positions)
    own = given.take(np.searchsorted(further, sample.positions))
    more = more.set_column(more.column_names.index(LABEL), LABEL, own)
    return pa.concat_tables([rows, more]), np.concatenate([test.keys, sample.keys])


def _further_labels(dataset: Dataset, with_sample: Dataset) -> tuple[Array, pa.ChunkedArray]:
    """Return the training rows that only `with_sample` has labels for (n,), and those labels."""
    further, labels, start = [np.zeros(0, np.int64)], [], 0
    if dataset.schema.field(LABEL) in with_sample.schema:
        # Matched by their place in the source, since other labels may give another split.
        splits: tuple[Split, ...] = "train", "test"
        given = pa.concat_tables(
            rows.drop_null()
            for split in splits
            for rows in with_sample.batches(split, [ROW, LABEL])
        )
        for own in dataset.batches("train", [ROW, LABEL]):
            found = given[LABEL].take(pc.index_in(own[ROW], given[ROW]))
            new = np.flatnonzero(pc.and_(found.is_valid(), own[LABEL].is_null()))
            further.append(start + new)
            labels += found.take(new).chunks
            start += len(own)
    if not any(map(len, further)):
        raise InputError(
            "--check holds no label of the fit's kind that the fit has not used. "
            "Give it the filled file of `pretextlab suggest --random`, and leave that out of "
            "--labels."
        )
    return np.concatenate(further), pa.chunked_array(labels)
