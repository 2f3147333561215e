"""Reads a user's data for `init` and `advise`, and decides whether test rows are set aside."""

from typing import TypeGuard

import numpy as np

from pretextlab.evaluation.metrics import METRICS, Metric, default_metric
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.user_source import OwnSource, may_be_mixed, read_all_kinds
from pretextlab.sources.classes import label_values
from pretextlab.sources.dataset import LABEL, Dataset, DatasetInfo
from pretextlab.sources.tables.ingest import Survey, survey_table
from pretextlab.sources.tables.source import Table
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store

# Below this, a test set costs more in labels than cross-validation does in time.
MIN_LABELS_TO_SPLIT = 2000
LARGE_BYTES = 50_000_000


def read_own(run: Executor, source: OwnSource, seed: int) -> tuple[OwnSource, Data]:
    """Return the source for the spec, and its data, which the run that follows finds in the store.

    Few labels are all kept for cross-validation, unless the user or the data has fixed a split.
    """
    source, data = read_all_kinds(run, source, seed)
    dataset = run.workspace.dataset(data)
    if (
        _may_choose_split(source, dataset.info)
        and len(dataset.labelled_rows("train")) + data.test < MIN_LABELS_TO_SPLIT
    ):
        source = source.model_copy(update={"test_fraction": 0})
        data = read_source(run, source, seed)
    return source, data


def is_large_table(source: OwnSource) -> TypeGuard[Table]:
    """Whether `source` is a table so large that `init` should only survey it."""
    files = source.on_this_machine(Copies(Store())).files() if isinstance(source, Table) else []
    return sum(file.stat().st_size for file in files) > LARGE_BYTES


def survey_own(source: Table) -> tuple[Table, Survey, Metric]:
    """Decide as `read_own` and `main_metric` do, but leave storing the rows to the run."""
    survey = _surveyed(source)
    if may_be_mixed(source, survey.info):
        source = source.model_copy(update={"mixed": True})
        survey = _surveyed(source)
    if _may_choose_split(source, survey.info) and survey.labelled < MIN_LABELS_TO_SPLIT:
        source = source.model_copy(update={"test_fraction": 0})
    if survey.task == "tags":
        return source, survey, default_metric(np.zeros((1, 1)), 1)
    if (sizes := survey.class_sizes) is None:
        return source, survey, default_metric(np.zeros(1), None)
    codes = np.repeat(np.arange(len(sizes)), np.array(sizes, int))
    return source, survey, default_metric(codes, len(sizes)) if sizes else METRICS["accuracy"]


def _surveyed(source: Table) -> Survey:
    with Copies(Store()) as copies:
        return survey_table(source.on_this_machine(copies))


def _may_choose_split(source: OwnSource, info: DatasetInfo) -> bool:
    """Whether neither the data nor the user has decided which rows are test rows."""
    return info.drawn_split and "test_fraction" not in source.model_fields_set


def main_metric(dataset: Dataset) -> Metric:
    """Return the metric that a run would choose for the training labels, or else accuracy."""
    rows = dataset.labelled_rows("train")
    if not len(rows):
        return METRICS["accuracy"]
    values, classes = label_values(dataset.take("train", rows, [LABEL])[LABEL])
    return default_metric(values, None if classes is None else len(classes))
