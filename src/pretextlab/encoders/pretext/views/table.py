"""A table's pretext: a group of columns is hidden, and the others predict it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders import scaling
from pretextlab.encoders.base import Training, Transform, memory_to_read
from pretextlab.encoders.outliers import without_outliers
from pretextlab.encoders.pretext.views.base import FittedView, Sample, View
from pretextlab.errors import InputError
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.sources.tables.names import Column, find_column, listing
from pretextlab.store.state import State

# Of a row that a report shows as a sample.
_SHOWN_COLUMNS = 12


@dataclass(frozen=True)
class ColumnEncoding:
    """How one column becomes features: one-hot if it has `levels`, else standardised."""

    name: str
    levels: list[str] | None = None
    mean: float = 0.0
    scale: float = 1.0
    has_gaps: bool = False
    usual: tuple[float, float] = (-np.inf, np.inf)
    """A number outside these limits counts as missing."""

    def features(self, rows: pa.Table) -> Array:
        """(n, levels), or (n, 1) for a number, with a second column that flags its gaps if any."""
        if self.levels is not None:
            return scaling.one_hot(rows[self.name], self.levels)
        values = without_outliers(rows[self.name].to_numpy(), *self.usual)
        scores = scaling.standardised(values, self.mean, self.scale)
        return np.column_stack([scores, np.isnan(values)] if self.has_gaps else [scores])


class TableView(FittedView):
    """The fitted view `columns`. X2 is the features of the `hidden` columns, and X1 the rest."""

    def __init__(self, encodings: Sequence[ColumnEncoding], hidden: Sequence[str]) -> None:
        self.encodings = list(encodings)
        self.hidden = list(hidden)
        self._first = [column for column in encodings if column.name not in hidden]
        self._second = [column for column in encodings if column.name in hidden]

    def split(self, rows: pa.Table) -> tuple[Array, Array]:
        return self.visible(rows), _features(self._second, rows)

    def visible(self, rows: pa.Table) -> Array:
        return _features(self._first, rows)

    def whole(self, rows: pa.Table) -> Array:
        return _features(self.encodings, rows)

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        def shown(row: dict[str, object], columns: list[ColumnEncoding]) -> str:
            cells = [(column.name, row[column.name]) for column in columns[:_SHOWN_COLUMNS]]
            text = ", ".join(f"{name}: {'?' if value is None else value}" for name, value in cells)
            return f"{text}, ..." if len(columns) > _SHOWN_COLUMNS else text

        return [(shown(row, self._first), shown(row, self._second)) for row in rows.to_pylist()]


def _features(encodings: Sequence[ColumnEncoding], rows: pa.Table) -> Array:
    return np.hstack([encoding.features(rows) for encoding in encodings], dtype=np.float32)


class Columns(View):
    """Predict a group of a table's columns from the others."""

    version = 2

    kind: Literal["columns"] = "columns"
    hide: tuple[Column, ...] | None = Field(default=None, min_length=1)
    """The columns that make X2. A date hides all its calendar features. By default the columns
    are chosen by `part`."""
    part: Literal["first_half", "second_half", "even", "odd"] = "second_half"
    """Which of the input columns make X2, in the file's order, unless `hide` names them."""
    max_categories: int = Field(default=50, ge=2)
    """So many of a categorical column's most frequent values get a feature each."""
    pooled: bool = False
    """Whether to store nothing of a single row, as for the encoder `columns`."""

    def output_width(self, sizes: Sizes) -> tuple[int, int]:
        half = math.ceil(sizes.table_columns / 2)
        return half, half

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        self.require_input(training.dataset, "number", "category")
        info = training.dataset.info
        hidden = self._hidden_columns(info)
        numbers = info.columns_of("number")
        sample = scaling.ColumnSample.of(training, numbers, pooled=self.pooled)
        found = sample.statistics
        of_numbers = {
            name: ColumnEncoding(
                name,
                mean=float(found.mean[at]),
                scale=float(found.scale[at]),
                has_gaps=bool(found.has_gaps[at]),
                usual=(float(found.low[at]), float(found.high[at])),
            )
            for at, name in enumerate(numbers)
        }
        encodings = [
            of_numbers.get(name) or ColumnEncoding(name, sample.levels(name, self.max_categories))
            for name in table_columns(info)
        ]
        settings = {"encodings": [asdict(encoding) for encoding in encodings], "hidden": hidden}
        return State(settings, warnings=sample.warnings())

    def restore(self, state: State, inputs: Sequence[Transform]) -> TableView:
        encodings = [ColumnEncoding(**encoding) for encoding in state.settings["encodings"]]
        return TableView(encodings, state.settings["hidden"])

    def _hidden_columns(self, info: DatasetInfo) -> list[str]:
        inputs, title = table_columns(info), info.title
        if len(inputs) == 1:
            raise InputError(
                f"The view `columns` predicts some columns from the others, and {title} has only "
                f"one of numbers or categories, {listing(inputs)}. Add columns, or let "
                "`pretextlab init` write a spec that suits the data."
            )
        if self.hide is None:
            half = len(inputs) // 2
            return {
                "first_half": inputs[:half],
                "second_half": inputs[half:],
                "even": inputs[0::2],
                "odd": inputs[1::2],
            }[self.part]
        hidden = [name for column in self.hide for name in _inputs_named(column, info)]
        if others := [name for name in hidden if name not in inputs]:
            raise InputError(
                f"`views.hide` names {listing(others)}, which is no input of {title}. "
                f"Choose among {listing(inputs)}."
            )
        if set(hidden) == set(inputs):
            raise InputError(
                f"`views.hide` names every input of {title}. Leave at least one visible."
            )
        return hidden


def _inputs_named(column: Column, info: DatasetInfo) -> list[str]:
    """The inputs that an entry of `hide` stands for. A date stands for all its features."""
    inputs = table_columns(info)
    in_file = info.schema.header or inputs
    if column in inputs and column not in in_file:
        return [str(column)]
    name = find_column(column, in_file, info.title, "views.hide")
    return info.schema.features_of(name) or [name]


def table_columns(info: DatasetInfo) -> list[str]:
    """The input columns that the view `columns` can use: numbers and categories."""
    return info.columns_of("number", "category")
