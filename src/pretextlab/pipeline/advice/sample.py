"""The training rows that a pilot works on. Test rows are never opened."""

import hashlib
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.seeds import generator, sample_rows
from pretextlab.sources.classes import group_codes, label_columns, label_values
from pretextlab.sources.dataset import LABEL, LATENT, Dataset, write_part
from pretextlab.sources.repeats import input_keys, without_copies
from pretextlab.store.store import Draft

MIN_LABELS = 12
MAX_SEARCHED = 100_000
MAX_PIXEL_BYTES = 2**29


@dataclass(frozen=True)
class PilotSample:
    """Encoders are fitted on other rows than they are judged on, since they partly memorise."""

    data: Data
    """A small stored dataset: its training rows are `unlabelled`, its test rows `labelled`."""
    labelled: pa.Table
    unlabelled: pa.Table
    labels: Labels
    """Of the `labelled` rows, to be cross-validated."""
    latent: Array | None
    available: int
    """The number of labelled training rows in the whole dataset."""


def draw_sample(
    workspace: Workspace, data: Data, max_labels: int, max_rows: int, seed: int
) -> PilotSample:
    dataset, title, count = workspace.dataset(data), data.title, data.train
    if not data.has_labels:
        raise InputError(
            f"{title} has no labels to judge a pretext by. Name them with --label, or get a spec "
            "that needs none from `pretextlab init`."
        )
    with_label = dataset.labelled_rows("train")
    available, random = len(with_label), generator(seed, "pilot rows")
    with_label = with_label[sample_rows(available, MAX_SEARCHED, seed, "pilot labels")]
    known = dataset.take("train", with_label, label_columns(dataset))
    kept, groups = without_copies(
        input_keys(dataset, "train", with_label), label_values(known[LABEL])[0], group_codes(known)
    )
    with_label = with_label[kept]
    wanted = min(max_labels, len(with_label), count // 2)
    if wanted < MIN_LABELS:
        raise InputError(
            f"{title} has {count} training rows, {len(with_label)} of them labelled. Advice needs "
            f"{2 * MIN_LABELS} rows and {MIN_LABELS} labels, and is vague below 100 labels."
        )
    max_rows = min(max_rows, MAX_PIXEL_BYTES // prod(dataset.info.image_shape or [1]))
    chosen = np.sort(random.choice(with_label, wanted, replace=False))
    others = np.setdiff1d(random.choice(count, min(count, max_rows + wanted), False), chosen)
    others = np.sort(random.permutation(others)[:max_rows])
    rows = dataset.take("train", chosen)
    values, classes = label_values(rows[LABEL])
    if (values == values[0]).all():
        raise InputError(
            f"All {wanted} labels drawn from {title} are {rows[LABEL][0].as_py()!r}. "
            "Label more rows of another class, or raise --max-labels."
        )
    if groups is not None:
        groups = _enough(groups[np.searchsorted(with_label, chosen)], title)
    labels = Labels(chosen, values, chosen[:0], values[:0], classes, groups)
    has_latent = LATENT in rows.column_names and not rows[LATENT].null_count
    small = _stored(workspace, data, others, chosen)
    return PilotSample(
        small,
        workspace.dataset(small).read("test"),
        workspace.dataset(small).read("train"),
        labels,
        label_values(rows[LATENT])[0] if has_latent else None,
        available,
    )


def _stored(workspace: Workspace, data: Data, train: Array, test: Array) -> Data:
    """Those training rows without their labels, as a dataset that the pipeline can fit on."""

    def build(draft: Draft) -> dict[str, Any]:
        whole = workspace.dataset(data, labels=False)
        whole.info.save(draft.folder)
        write_part(draft.folder, "train", 0, whole.take("train", train))
        write_part(draft.folder, "test", 0, whole.take("train", test))
        small = Dataset(draft.folder)
        return {"train": small.digest_of_inputs("train"), "test": small.digest_of_inputs("test")}

    rows = [hashlib.sha256(side.tobytes()).hexdigest() for side in (train, test)]
    ref = workspace.store.make(
        "dataset", {"version": 1, "sample_of": data.digest, "rows": rows}, build
    )
    digests = ref.facts["train"], ref.facts["test"]
    return Data(ref, data.title, len(train), len(test), False, *digests)


def _enough(groups: Array, title: str) -> Array:
    if (count := len(np.unique(groups))) < 3:
        raise InputError(
            f"The labelled training rows of {title} are in {count} groups, and advice "
            "needs 3. Label rows of more groups, or leave out `source.group`."
        )
    return groups
