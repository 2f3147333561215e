"""The training rows that a pilot works on. Test rows are never opened."""

import hashlib
from dataclasses import dataclass
from math import prod

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.labelled_rows import select_labelled_rows, store_labels
from pretextlab.pipeline.steps.results import Data, LabelledRows
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import generator
from pretextlab.sources.classes import label_values
from pretextlab.sources.dataset import LATENT, Dataset, Split, write_part
from pretextlab.store.store import Draft

MIN_LABELS = 12
MIN_GROUPS = 3
# The pilot's labels are drawn from at most this many, among which copies are looked for.
MAX_SEARCHED = 100_000
MAX_PIXEL_BYTES = 2**29


@dataclass(frozen=True)
class PilotSample:
    """Rows to fit encoders on, and other rows to judge them on, since they partly memorise."""

    fitting_data: Data
    """A small dataset whose training rows are `unlabelled`.

    Its test rows are `labelled`, so that a costly encoder stores their features too.
    """
    scoring_data: Data
    """A small dataset whose training rows are `labelled`."""
    labels: LabelledRows
    """The labels of those rows, which are cross-validated."""
    unlabelled: pa.Table
    labelled: pa.Table
    latent: Array | None
    """(n,) the latent variable of the `labelled` rows, if all have one."""
    available: int
    """The number of labelled training rows in the whole dataset."""


def draw_sample(
    run: Executor, data: Data, max_labels: int, max_rows: int, seed: int
) -> PilotSample:
    """Draw up to `max_labels` labelled training rows, and up to `max_rows` other training rows."""
    workspace, count = run.workspace, data.train
    dataset, random = workspace.dataset(data), generator(seed, "pilot rows")
    labels = _draw_labels(run, data, max_labels, seed, random)
    chosen = labels.train_rows
    max_rows = min(max_rows, MAX_PIXEL_BYTES // prod(dataset.info.image_shape or [1]))
    others = np.setdiff1d(random.choice(count, min(count, max_rows + len(chosen)), False), chosen)
    others = np.sort(random.permutation(others)[:max_rows])

    fitting = _small_dataset(workspace, data, others, chosen)
    # Classes that the sample lacks get no code.
    values, classes = labels.train, None
    if labels.classes:
        codes, values = np.unique_inverse(labels.train)
        classes = [labels.classes[code] for code in codes]
    return PilotSample(
        fitting,
        _small_dataset(workspace, fitting, np.arange(len(chosen)), chosen[:0], "test"),
        store_labels(workspace, Labels.without_test_rows(values, classes, labels.groups)),
        workspace.dataset(fitting).read("train"),
        workspace.dataset(fitting).read("test"),
        _latent(dataset, chosen),
        len(dataset.labelled_rows("train")),
    )


def _draw_labels(
    run: Executor, data: Data, max_labels: int, seed: int, random: np.random.Generator
) -> Labels:
    title = data.title
    if not data.has_labels:
        raise InputError(
            f"{title} has no labels to judge a pretext by. Name them with --label, or get a spec "
            "that needs none from `pretextlab init`."
        )
    found = run(select_labelled_rows, data, max_rows=MAX_SEARCHED, seed=seed)
    every = run.workspace.labels(found)
    if every.task == "tags":
        raise InputError(
            f"The labels of {title} are tags, and advice judges a pretext by a row's one class or "
            "number. Get a spec from `pretextlab init`, and compare its methods with `run`."
        )
    wanted = min(max_labels, found.train, data.train // 2)
    if wanted < MIN_LABELS:
        raise InputError(
            f"{title} has {data.train} training rows, {found.train} of them labelled. Advice needs "
            f"{2 * MIN_LABELS} rows and {MIN_LABELS} labels, and is vague below 100 labels."
        )
    labels = every.take(np.sort(random.choice(found.train, wanted, False)))
    if not labels.is_varied:
        raise InputError(
            f"All {wanted} labels drawn from {title} are {labels.first_label!r}. "
            "Label more rows of another class, or raise --max-labels."
        )
    if labels.groups is not None and (count := len(np.unique(labels.groups))) < MIN_GROUPS:
        raise InputError(
            f"The labelled training rows of {title} are in {count} groups, and advice "
            f"needs {MIN_GROUPS}. Label rows of more groups, or leave out `source.group`."
        )
    return labels


def _latent(dataset: Dataset, rows: Array) -> Array | None:
    if LATENT not in dataset.schema.names:
        return None
    column = dataset.take("train", rows, [LATENT])[LATENT]
    return None if column.null_count else label_values(column)[0]


def _small_dataset(
    workspace: Workspace, data: Data, train: Array, test: Array, source: Split = "train"
) -> Data:
    """Store rows of the split `source` without their labels, as the two splits of a dataset."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        whole = workspace.dataset(data, labels=False)
        whole.info.save(draft.folder)
        write_part(draft.folder, "train", 0, whole.take(source, train))
        if len(test):
            write_part(draft.folder, "test", 0, whole.take(source, test))
        small = Dataset(draft.folder)
        return {"train": small.digest_of_inputs("train"), "test": small.digest_of_inputs("test")}

    rows = [hashlib.sha256(side.tobytes()).hexdigest() for side in (train, test)]
    recipe = {"version": 1, "sample_of": data.digest, "rows": [source, *rows]}
    ref = workspace.store.make("dataset", recipe, build)
    digests = ref.facts["train"], ref.facts["test"]
    return Data(ref, data.title, len(train), len(test), False, *digests)
