"""Keeps the labelled copies of a row on one side of a dataset's split."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pretextlab.arrays import Array
from pretextlab.execution.backend import Backend
from pretextlab.execution.local import LOCAL
from pretextlab.sources.dataset import GROUP, LABEL, ROW, Dataset, Split, part_number, write_part
from pretextlab.sources.repeats import hash_inputs, repeats_by_chance

_KEY, _PART, _INDEX = "key", "part", "index"


def separate_repeats(folder: Path, backend: Backend = LOCAL) -> None:
    """Move the labelled copies of a row to the side of the first of them, if the split was drawn.

    The user's own split stays as it is, and so does one by groups. There a warning says that test
    rows which repeat a training row are not scored.
    """
    dataset = Dataset(folder)
    if not dataset.count("test") or LABEL not in dataset.schema.names:
        return
    if repeats_by_chance(dataset):
        return
    tested = _labelled(dataset, "test", None, backend)
    trained = _labelled(dataset, "train", tested[_KEY].combine_chunks(), backend)
    tested = tested.filter(pc.is_in(tested[_KEY], trained[_KEY]))
    if not len(tested):
        return
    info = dataset.info
    if info.drawn_split and GROUP not in dataset.schema.names:
        both = pa.concat_tables([trained, tested])
        order = np.argsort(both[ROW].to_numpy(), kind="stable")
        keys, firsts = np.unique(both[_KEY].to_numpy()[order], return_index=True)
        to_test = pa.array(keys[order[firsts] >= len(trained)])
        parts = {side: dataset.parts(side) for side in ("train", "test")}
        if pc.is_in(trained[_KEY], to_test).to_numpy().sum() == dataset.count("train"):
            to_test = to_test[1:]  # Some row must train.
        _move(folder, parts["train"], trained.filter(pc.is_in(trained[_KEY], to_test)), "test")
        leaving = tested.filter(pc.invert(pc.is_in(tested[_KEY], to_test)))
        _move(folder, parts["test"], leaving, "train")
        note = (
            "Rows with equal inputs were then put on one side, which leaves "
            f"{dataset.count('train'):,} training rows and {dataset.count('test'):,} test rows."
        )
        replace(info, notes=[*info.notes, note]).save(folder)
    else:
        warning = (
            f"{len(tested):,} of {dataset.count('test'):,} test rows repeat a labelled training "
            "row, and are not scored."
        )
        replace(info, warnings=[*info.warnings, warning]).save(folder)


def _labelled(dataset: Dataset, split: Split, among: pa.Array | None, backend: Backend) -> pa.Table:
    """The hash, part and position of each labelled row, or of those whose hash is `among` these."""
    parts = list(enumerate(dataset.parts(split)))
    return pa.concat_tables(
        backend.map(partial(_in_part, dataset, among), parts, "Finding repeats")
    )


def _in_part(dataset: Dataset, among: pa.Array | None, part: tuple[int, Path]) -> pa.Table:
    inputs = dataset.info.inputs
    rows = pq.ParquetFile(part[1]).read([*inputs, LABEL, ROW])
    index: Array = np.flatnonzero(rows[LABEL].is_valid().to_numpy())
    rows = rows.take(index)
    places = {_PART: np.full(len(index), part[0]), _INDEX: index, ROW: rows[ROW]}
    found = pa.table({_KEY: hash_inputs(rows, inputs), **places})
    return found if among is None else found.filter(pc.is_in(found[_KEY], among))


def _move(folder: Path, parts: list[Path], places: pa.Table, target: Split) -> None:
    """Move the rows at `places` out of `parts`, into new parts after those that `target` has."""
    number = max((part_number(part) for part in Dataset(folder).parts(target)), default=0)
    in_part, index = places[_PART].to_numpy(), places[_INDEX].to_numpy()
    for position in np.unique(in_part):
        part, number = parts[position], number + 1
        rows = pq.ParquetFile(part).read()
        leaves = np.isin(np.arange(len(rows)), index[in_part == position])
        write_part(folder, target, number, rows.filter(leaves))
        part.unlink()
        if not leaves.all():
            source: Split = "test" if target == "train" else "train"
            write_part(folder, source, part_number(part), rows.filter(~leaves))
