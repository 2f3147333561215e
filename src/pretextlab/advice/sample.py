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
from pretextlab.pipeline.results import Data
from pretextlab.pipeline.site import Site
from pretextlab.seeds import generator
from pretextlab.sources.classes import group_codes, label_values
from pretextlab.sources.dataset import LABEL, LATENT, Dataset, write_part
from pretextlab.store.store import Draft

MIN_LABELS = 12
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


def labelled_rows(dataset: Dataset) -> Array:
    """Their positions among the training rows."""
    if LABEL not in dataset.schema.names:
        return np.zeros(0, int)
    present = [rows[LABEL].is_valid().to_numpy() for rows in dataset.batches("train", [LABEL])]
    return np.flatnonzero(np.concatenate(present))


def draw_sample(site: Site, data: Data, max_labels: int, max_rows: int, seed: int) -> PilotSample:
    dataset, title, count = site.dataset(data), data.title, data.train
    if not data.has_labels:
        raise InputError(
            f"{title} has no labels to judge a pretext by. Name them with --label, or get a spec "
            "that needs none from `pretextlab init`."
        )
    with_label = labelled_rows(dataset)
    wanted = min(max_labels, len(with_label), count // 2)
    if wanted < MIN_LABELS:
        raise InputError(
            f"{title} has {count} training rows, {len(with_label)} of them labelled. Advice needs "
            f"{2 * MIN_LABELS} rows and {MIN_LABELS} labels, and is vague below 100 labels."
        )
    max_rows = min(max_rows, MAX_PIXEL_BYTES // prod(dataset.info.image_shape or [1]))
    random = generator(seed, "pilot rows")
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
    labels = Labels(chosen, values, chosen[:0], values[:0], classes, _groups(rows, title))
    has_latent = LATENT in rows.column_names and not rows[LATENT].null_count
    small = _stored(site, data, others, chosen)
    return PilotSample(
        small,
        site.dataset(small).read("test"),
        site.dataset(small).read("train"),
        labels,
        label_values(rows[LATENT])[0] if has_latent else None,
        len(with_label),
    )


def _stored(site: Site, data: Data, train: Array, test: Array) -> Data:
    """Those training rows without their labels, as a dataset that the pipeline can fit on."""

    def build(draft: Draft) -> dict[str, Any]:
        whole = site.dataset(data, labels=False)
        whole.info.save(draft.folder)
        write_part(draft.folder, "train", 0, whole.take("train", train))
        write_part(draft.folder, "test", 0, whole.take("train", test))
        small = Dataset(draft.folder)
        return {"train": small.digest_of_inputs("train"), "test": small.digest_of_inputs("test")}

    rows = [hashlib.sha256(side.tobytes()).hexdigest() for side in (train, test)]
    ref = site.store.make("dataset", {"version": 1, "sample_of": data.digest, "rows": rows}, build)
    digests = ref.facts["train"], ref.facts["test"]
    return Data(ref, data.title, len(train), len(test), False, *digests)


def _groups(rows: pa.Table, title: str) -> Array | None:
    groups = group_codes(rows)
    if groups is not None and (count := len(np.unique(groups))) < 3:
        raise InputError(
            f"The labelled training rows of {title} are in {count} groups, and advice "
            "needs 3. Label rows of more groups, or leave out `source.group`."
        )
    return groups
