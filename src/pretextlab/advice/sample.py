"""The training rows that a pilot works on. Test rows are never opened."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Labels, class_codes
from pretextlab.seeds import generator
from pretextlab.sources.dataset import GROUP, LABEL, LATENT, Dataset

FEWEST_LABELS = 12


@dataclass(frozen=True)
class PilotSample:
    """psi is learned on other rows than it is judged on, since it partly memorises their X2."""

    labelled: pa.Table
    unlabelled: pa.Table
    labels: Labels
    """Of the `labelled` rows. Its test side is empty."""
    groups: Array
    """A code from 0 for each labelled row. A row without a group has its own."""
    latent: Array | None
    available: int
    """The number of labelled training rows in the dataset."""


def draw_sample(dataset: Dataset, max_labels: int, max_rows: int, seed: int) -> PilotSample:
    title, count = dataset.info.title, dataset.count("train")
    if LABEL not in dataset.schema.names:
        raise InputError(f"{title} has no labels to judge a pretext by. Name them with --label.")
    present = [rows[LABEL].is_valid().to_numpy() for rows in dataset.batches("train", [LABEL])]
    with_label = np.flatnonzero(np.concatenate(present))
    wanted = min(max_labels, len(with_label), count // 2)
    if wanted < FEWEST_LABELS:
        raise InputError(
            f"{title} has {count} training rows, {len(with_label)} of them labelled. Advice needs "
            f"{2 * FEWEST_LABELS} rows and {FEWEST_LABELS} labels, and is vague below 100 labels."
        )
    random = generator(seed, "pilot rows")
    chosen = np.sort(random.choice(with_label, wanted, replace=False))
    others = np.setdiff1d(random.choice(count, min(count, max_rows + wanted), False), chosen)
    others = np.sort(random.permutation(others)[:max_rows])
    labelled = dataset.take("train", chosen)
    values, classes = _values(labelled[LABEL])
    if (values == values[0]).all():
        raise InputError(
            f"All {wanted} labels drawn from {title} are {labelled[LABEL][0].as_py()!r}. "
            "Label more rows of another class, or raise --max-labels."
        )
    has_latent = LATENT in labelled.column_names and not labelled[LATENT].null_count
    return PilotSample(
        labelled,
        dataset.take("train", others, list(dataset.info.inputs)),
        Labels(chosen, values, chosen[:0], values[:0], classes),
        _groups(labelled, title),
        _values(labelled[LATENT])[0] if has_latent else None,
        len(with_label),
    )


def _values(column: pa.ChunkedArray) -> tuple[Array, list[str] | None]:
    return (column.to_numpy(), None) if pa.types.is_floating(column.type) else class_codes(column)


def _groups(rows: pa.Table, title: str) -> Array:
    if GROUP not in rows.column_names:
        return np.arange(len(rows))
    codes, names = class_codes(rows[GROUP])
    codes = np.where(codes < 0, len(names) + np.arange(len(rows)), codes)
    groups = np.unique(codes, return_inverse=True)[1]
    if groups.max() < 2:
        raise InputError(
            f"The labelled training rows of {title} are in {groups.max() + 1} groups, and advice "
            "needs 3. Label rows of more groups, or leave out `source.group`."
        )
    return groups
