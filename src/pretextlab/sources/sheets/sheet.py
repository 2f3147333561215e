"""A sheet's content, whatever the format that it is written in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from pretextlab.evaluation.labels import Task
from pretextlab.sources.columns.cells import Cells
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID
from pretextlab.sources.tables.tag_cells import tag_cells


@dataclass(frozen=True)
class Sheet:
    """Rows to label, and what a tool needs to show them and to offer the labels."""

    rows: pa.Table
    """ROW_ID, the data's columns, and the labels. All are strings, but for Parquet's images."""
    label: str
    """The name of the column to fill in."""
    previews: Sequence[bytes] = ()
    """A small JPEG for each row of an image set, if they were asked for."""
    task: Task = "classes"
    classes: Sequence[str] = ()
    """The classes or tags that are known so far."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The kind of each column that the model reads."""

    @property
    def cells(self) -> list[dict[str, str | float]]:
        """Each row's cells, without its label and without an image's bytes."""
        images = [field.name for field in self.rows.schema if field.type == pa.binary()]
        return list(self.rows.drop_columns([self.label, *images]).to_pylist())

    def with_guesses(self, guesses: Cells, confidences: Sequence[float] | None) -> "Sheet":
        """With the model's classes, lists of tags or numbers in a column after the labels."""
        if self.task == "tags":
            guesses = tag_cells(guesses)
        elif self.task == "numbers":
            guesses = [f"{it:.6g}" if abs(it) < 1e5 else f"{it:.0f}" for it in guesses.to_pylist()]
        added = {GUESS: pa.array(guesses, pa.string())}
        if confidences is not None:
            added[CONFIDENCE] = pa.array([round(it, 3) for it in confidences], pa.float64())
        rows = self.rows.select([it for it in self.rows.column_names if it not in added])
        for step, (name, column) in enumerate(added.items(), 1):
            rows = rows.add_column(rows.column_names.index(self.label) + step, name, column)
        return replace(self, rows=rows)

    def with_copies_joined(self, groups: Sequence[Sequence[int]]) -> "Sheet":
        """One line for each group of lines: the first one's, with the ids of all."""
        ids, firsts = self.rows[ROW_ID].to_pylist(), [group[0] for group in groups]
        joined = pa.array(" ".join(ids[line] for line in group) for group in groups)
        previews = [self.previews[line] for line in firsts if self.previews]
        rows = self.rows.take(firsts).set_column(0, ROW_ID, joined)
        return replace(self, rows=rows, previews=previews)
