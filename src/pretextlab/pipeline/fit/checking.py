"""A fitted model's score on labelled rows that it was not fitted on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.metrics import METRICS
from pretextlab.pipeline.fit.estimate import Score
from pretextlab.pipeline.fit.fitting import Fit
from pretextlab.sources.classes import group_codes
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.repeats import input_keys, without_copies


@dataclass(frozen=True)
class Check(Score):
    metric: str
    rows: int


def check_model(fit: Fit, dataset: Dataset, with_sample: Dataset | None, seed: int) -> Check | None:
    """On the labelled test rows, and on those that only `with_sample` has labels for."""
    rows, keys = _unseen_rows(dataset, with_sample)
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


def _unseen_rows(dataset: Dataset, with_sample: Dataset | None) -> tuple[pa.Table, Array]:
    """Those that are no copy of a row that the fit has a label for, and their keys."""
    trained, tested = dataset.labelled_rows("train"), dataset.labelled_rows("test")
    rows, keys = dataset.take("test", tested), input_keys(dataset, "test", tested)
    if with_sample:
        further = np.setdiff1d(with_sample.labelled_rows("train"), trained)
        if not len(further) or with_sample.schema != dataset.schema:
            raise InputError(
                "--check holds no label of the fit's kind that the fit has not used. "
                "Give it the filled file of `pretextlab suggest --random`, and leave that out of "
                "--labels."
            )
        rows = pa.concat_tables([rows, with_sample.take("train", further)])
        keys = np.concatenate([keys, input_keys(dataset, "train", further)])
    if not len(rows):
        return rows, keys
    unseen = ~np.isin(keys, input_keys(dataset, "train", trained))
    if with_sample and not unseen.any():
        raise InputError(
            "Every row of --check repeats a row that the fit has a label for, so none can score "
            "it. Label the rows of `pretextlab suggest --random`."
        )
    return rows.filter(unseen), keys[unseen]
