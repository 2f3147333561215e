"""The data on which choices are made. Its test rows are the validation rows of the real data.

No real test row is in it, so nothing that is fitted or scored on it can depend on one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.evaluation.choice import ValidationKind
from pretextlab.evaluation.folds import held_out_share
from pretextlab.evaluation.labels import strata_of
from pretextlab.pipeline.steps.data import facts_of
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources.classes import group_codes, label_columns, label_values
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.repeats import input_keys
from pretextlab.sources.tables.split import MAX_TEST_ROWS
from pretextlab.sources.validation_rows import write_with_held_out, write_with_own_validation
from pretextlab.spec.evaluation import Evaluation
from pretextlab.spec.method import Method
from pretextlab.store.store import Draft

DEFAULT_FRACTION = 0.2
# A fifth of fewer labels tells methods apart much worse than cross-validating on all of them.
FEWEST_TO_HOLD_OUT = 200


@dataclass(frozen=True)
class Validation:
    data: Data
    kind: ValidationKind


def validation_of(
    run: Executor,
    data: Data,
    evaluation: Evaluation,
    methods: Iterable[Method],
    seed: int,
    *,
    keep_inputs: bool,
) -> Validation:
    """The data's own validation rows, else a share of its training labels, else all of those.

    Args:
        methods: All that will be scored on it.
        keep_inputs: Whether encoders see the inputs of drawn rows. They are then the very encoders
            of `data`, but one that learns its training rows by heart is not found out.
    """
    own, labelled = run(count_labels, data)
    if own:
        return Validation(run(set_aside, data, None, 0, True), "own")
    if not data.test:
        return Validation(data, "cross-validated")
    fraction = evaluation.validation_fraction
    if fraction is None:
        in_folds = labelled < FEWEST_TO_HOLD_OUT and all(m.can_cross_validate for m in methods)
        fraction = 0 if in_folds and not evaluation.unknown_classes else DEFAULT_FRACTION
    held_out = run(set_aside, data, fraction, seed, keep_inputs)
    return Validation(held_out, "drawn" if fraction else "cross-validated")


def count_labels(workspace: Workspace, data: Data) -> tuple[int, int]:
    """The numbers of labelled validation rows and training rows."""
    dataset = workspace.dataset(data)
    return len(dataset.labelled_rows("validation")), len(dataset.labelled_rows("train"))


def set_aside(
    workspace: Workspace, data: Data, fraction: float | None, seed: int, keep_inputs: bool
) -> Data:
    """`data` with `fraction` of its training labels as test rows, or for None its own."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        dataset = workspace.dataset(data)
        if fraction is None:
            write_with_own_validation(dataset, draft.folder)
        else:
            write_with_held_out(dataset, draft.folder, _drawn(dataset, fraction, seed), keep_inputs)
        return facts_of(Dataset(draft.folder))

    recipe = {"version": 1, "validation_of": data.digest, "drawn": [fraction, seed, keep_inputs]}
    ref = workspace.store.make("dataset", recipe, build)
    found = Data(ref, **ref.facts)
    same_inputs = found.train_inputs == data.train_inputs
    return replace(
        found, same_inputs=data if same_inputs else None, same_labels=None if fraction else data
    )


def _drawn(dataset: Dataset, fraction: float, seed: int) -> Array:
    """The positions of the rows to hold out. A group stays whole, and so do the copies of a row."""
    rows = dataset.labelled_rows("train")
    if not fraction:
        return rows[:0]
    labels = dataset.take("train", rows, label_columns(dataset))
    values, classes = label_values(labels[LABEL])
    units = group_codes(labels)
    units = input_keys(dataset, "train", rows) if units is None else units
    fraction = min(fraction, MAX_TEST_ROWS / len(rows))
    strata = strata_of(values, None if classes is None else len(classes))
    return np.asarray(rows[held_out_share(strata, units, fraction, seed)])
