"""Which new rows get a result, and which of their cells are copied beside it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.sources.columns.cells import EDGE, Cells, as_text, is_text
from pretextlab.sources.columns.numbers import Mark, without_missing
from pretextlab.sources.columns.tags import says_no_tag
from pretextlab.sources.tables.placeholders import is_placeholder_word
from pretextlab.sources.tables.predicted_labels import ending_of
from pretextlab.sources.tables.read import Batch


@dataclass(frozen=True)
class LabelRule:
    """How a fit told a label from the lack of one."""

    column: str
    marks: Sequence[Mark]
    classes: Collection[str]
    """Its classes or tags in lower case. They are labels, however they sound."""
    are_tags: bool

    def has_label(self, cells: Cells) -> Array:
        """(n,). New data may have a placeholder, such as TODO, that the fit's data had not."""
        cells = without_missing(as_text(cells), self.marks)
        labels = [
            cell
            for cell in cells.drop_null().unique().to_pylist()
            if cell.lower() in self.classes
            or (self.are_tags and says_no_tag(cell))
            or not (is_placeholder_word(cell) or (self.classes and cell == "-1"))
        ]
        return np.asarray(pc.is_in(cells, pa.array(labels, pa.string())))


@dataclass(frozen=True)
class Selection:
    """By default all rows, and none of their cells. It is sent to the workers."""

    keep: Sequence[str] = ()
    """The columns to copy, as the user named them. They follow the inputs as `kept_names`."""
    rule: LabelRule | None = None
    """With it, the rows that have a label in their file are left out."""
    labelled: Mapping[str, Array] = field(default_factory=dict)
    """Further rows to leave out: their lines by the end of their file's path. For images, their
    positions under ""."""

    @property
    def kept_names(self) -> list[str]:
        return [f"@kept{number}" for number in range(len(self.keep))]

    def of(self, batch: Batch, kept: Sequence[str], label: str | None) -> tuple[Batch, list[Cells]]:
        """The batch's selected rows, trimmed, and their cells in the columns `kept` as spelt."""
        copies = [as_text(batch.cells[name]) for name in kept]
        if kept:
            trimmed = [pc.utf8_trim(it, EDGE) if is_text(it) else it for it in batch.cells.columns]
            batch = replace(batch, cells=pa.table(trimmed, batch.cells.column_names))
        if not self.rule:
            return batch, copies
        has_label = np.isin(
            batch.numbers,
            self.labelled.get(ending_of(batch.path.resolve(), self.labelled) or "", ()),
        )
        if label is not None:
            has_label |= self.rule.has_label(batch.cells[label])
        rows = np.flatnonzero(~has_label)
        return batch.take(rows), [column.take(rows) for column in copies]

    def beside(self, rows: pa.Table, copies: Sequence[Cells]) -> pa.Table:
        if not copies:
            return rows
        return pa.table([*rows.columns, *copies], [*rows.column_names, *self.kept_names])


ALL = Selection()
