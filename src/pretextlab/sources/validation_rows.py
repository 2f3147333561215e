"""Moves a dataset's validation rows: into its training rows, or into the place of its test rows."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pretextlab.arrays import Array
from pretextlab.sources.dataset import (
    LABEL_COLUMNS,
    Dataset,
    Split,
    part_number,
    part_path,
    write_part,
)


def train_on_validation_rows(folder: Path, why: str) -> None:
    """Append the validation rows of the dataset in `folder` to its training rows."""
    dataset = Dataset(folder)
    note = f"The {dataset.count('validation'):,} validation rows are training rows, since {why}."
    start = 1 + max(map(part_number, dataset.parts("train")), default=0)
    for number, part in enumerate(dataset.parts("validation"), start):
        part.rename(part_path(folder, "train", number))
    replace(dataset.info, notes=[*dataset.info.notes, note]).save(folder)


def leave_labels_to_train_on(folder: Path) -> None:
    """Train on the validation rows if no other row could be trained on."""
    dataset = Dataset(folder)
    if not dataset.parts("validation"):
        return
    if not dataset.parts("train"):
        train_on_validation_rows(folder, "there are no others")
    elif len(dataset.labelled_rows("validation")) and not len(dataset.labelled_rows("train")):
        train_on_validation_rows(folder, "no other row has a label")


def write_with_own_validation(dataset: Dataset, folder: Path) -> None:
    """Write a dataset with the same training rows, whose test rows are the validation rows."""
    dataset.info.save(folder)
    sides: dict[Split, Split] = {"train": "train", "validation": "test"}
    for source, target in sides.items():
        for number, part in enumerate(dataset.parts(source)):
            shutil.copyfile(part, part_path(folder, target, number))


def write_with_held_out(dataset: Dataset, folder: Path, held: Array, keep_inputs: bool) -> None:
    """Write a dataset whose test rows are the training rows at the positions `held` (m,).

    With `keep_inputs` they stay among the training rows too, without their labels.
    """
    dataset.info.save(folder)
    start = 0
    for number, part in enumerate(dataset.parts("train")):
        rows = pq.ParquetFile(part).read()
        is_held = np.isin(np.arange(start, start := start + len(rows)), held)
        if is_held.any():
            write_part(folder, "test", number, rows.filter(is_held))
        kept = _without_labels(rows, is_held) if keep_inputs else rows.filter(~is_held)
        if len(kept):
            write_part(folder, "train", number, kept)


def _without_labels(rows: pa.Table, where: Array) -> pa.Table:
    for position, name in enumerate(rows.column_names):
        if name in LABEL_COLUMNS:
            nothing = pa.scalar(None, rows[name].type)
            rows = rows.set_column(position, name, pc.if_else(where, nothing, rows[name]))
    return rows
