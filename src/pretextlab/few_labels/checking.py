"""A fitted model's score on labelled rows that it was not fitted on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.errors import InputError
from pretextlab.evaluation.intervals import Jackknife
from pretextlab.evaluation.metrics import METRICS
from pretextlab.few_labels.estimate import Score
from pretextlab.few_labels.fitting import Fit
from pretextlab.few_labels.labelled import Labelled
from pretextlab.sources.classes import class_codes
from pretextlab.sources.dataset import GROUP, LABEL, Dataset


@dataclass(frozen=True)
class Check(Score):
    metric: str
    rows: int


def rows_to_check(fit: Fit, dataset: Dataset, with_sample: Dataset | None) -> pa.Table:
    """The labelled test rows, and those that only `with_sample` has labels for."""
    found = [dataset.read("test")]
    if with_sample:
        further = np.setdiff1d(Labelled.of(with_sample).rows, fit.labelled.rows)
        if not len(further) or with_sample.schema != dataset.schema:
            raise InputError(
                "--check holds no label of the fit's kind that the fit has not used. "
                "Give it the filled file of `pretextlab suggest --random`, and leave that out of "
                "--labels."
            )
        found.append(with_sample.take("train", further))
    rows = pa.concat_tables(found)
    return rows.filter(rows[LABEL].is_valid())


def check_model(fit: Fit, rows: pa.Table, seed: int) -> Check | None:
    if not len(rows):
        return None
    predictor, metric = fit.predictor, METRICS[fit.estimate.metric]
    outputs = predictor.outputs(rows)
    if predictor.classes is None:
        truth = rows[LABEL].to_numpy()
    else:
        # A class that the model has not seen counts as missed.
        given = rows[LABEL].to_pylist()
        names = {
            name: code for code, name in enumerate(dict.fromkeys([*predictor.classes, *given]))
        }
        truth = np.array([names[label] for label in given])
        outputs = np.pad(outputs, ((0, 0), (0, len(names) - outputs.shape[1])))
    has_groups = GROUP in rows.column_names and not rows[GROUP].null_count
    jackknife = Jackknife.of(truth, class_codes(rows[GROUP])[0] if has_groups else None, seed)
    (found,) = jackknife.scores(metric, [jackknife.replicates(metric, outputs)[None]])
    return Check(found.value, found.interval and list(found.interval), metric.name, len(rows))
