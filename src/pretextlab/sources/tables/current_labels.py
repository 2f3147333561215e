"""The label that each row of a table has now, from its own column and its files of labels."""

from collections.abc import Iterator, Sequence
from os.path import commonpath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.columns.cells import Cells, as_text
from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.tables.names import printable
from pretextlab.sources.tables.read import Batch
from pretextlab.sources.tables.source_table import SourceTable


def current_labels(table: SourceTable, marks: Sequence[Mark]) -> Iterator[tuple[Batch, Cells]]:
    """Each batch, and its labels as they were typed or null. No column is profiled for that."""
    table.place_labels()
    own, before = [str(table.own_label)] if table.keeps_own_labels() else [], 0
    for _, batch in table.batches(typed=True):
        columns = [as_text(batch.cells[name]) for name in own]
        columns += [file.labels(batch, before)[0] for file in table.label_files]
        known = [without_missing(it, marks) for it in reversed(columns)]
        before += len(batch.cells)
        yield batch, pc.coalesce(*known) if known else pa.nulls(len(batch.cells), pa.string())


def labelled_lines(table: SourceTable, marks: Sequence[Mark]) -> dict[str, Array]:
    """The lines that have a label, for each file by its path below the folder of all."""
    found = {file.path: [np.zeros(0, np.int64)] for file in table.files}
    for batch, labels in current_labels(table, marks):
        found[batch.path].append(batch.numbers[np.asarray(labels.is_valid())])
    lines = {path.resolve(): np.concatenate(each) for path, each in found.items()}
    root = commonpath([path.parent for path in lines])
    return {printable(str(path.relative_to(root))): each for path, each in lines.items()}
