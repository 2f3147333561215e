"""A table's pretext: a group of columns is hidden, and the others predict it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders import scaling
from pretextlab.encoders.base import Training
from pretextlab.encoders.outliers import outlier_warnings, without_outliers
from pretextlab.encoders.pretext.views.base import FittedView, Sample, View
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset, DatasetInfo
from pretextlab.sources.tables.names import find_column, listing
from pretextlab.sources.tables.source import Column
from pretextlab.store.state import State

_SHOWN = 12


@dataclass(frozen=True)
class Encoding:
    """How one column becomes features: one-hot if it has `levels`, else standardised."""

    name: str
    levels: list[str] | None = None
    mean: float = 0.0
    scale: float = 1.0
    has_gaps: bool = False
    usual: tuple[float, float] = (-np.inf, np.inf)
    """A number outside these limits counts as missing. Models of release 0.1 have none."""

    def features(self, rows: pa.Table) -> Array:
        if self.levels is not None:
            return scaling.one_hot(rows[self.name], self.levels)
        values = without_outliers(rows[self.name].to_numpy(), *self.usual)
        scores = scaling.standardised(values, self.mean, self.scale)
        return np.column_stack([scores, np.isnan(values)] if self.has_gaps else [scores])


class TableView(FittedView):
    def __init__(
        self, encodings: Sequence[Encoding], hidden: Sequence[str], warnings: Sequence[str] = ()
    ) -> None:
        self.warnings = list(warnings)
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
        def shown(row: dict[str, object], columns: list[Encoding]) -> str:
            cells = [(column.name, row[column.name]) for column in columns[:_SHOWN]]
            text = ", ".join(f"{name}: {'?' if value is None else value}" for name, value in cells)
            return text + ", ..." * (len(columns) > _SHOWN)

        return [(shown(row, self._first), shown(row, self._second)) for row in rows.to_pylist()]

    def state(self) -> State:
        encodings = [asdict(encoding) for encoding in self.encodings]
        return State({"encodings": encodings, "hidden": self.hidden}, warnings=self.warnings)

    @classmethod
    def from_state(cls, state: State) -> "TableView":
        encodings = [Encoding(**encoding) for encoding in state.settings["encodings"]]
        return cls(encodings, state.settings["hidden"])


def _features(encodings: Sequence[Encoding], rows: pa.Table) -> Array:
    return np.hstack([encoding.features(rows) for encoding in encodings], dtype=np.float32)


class Columns(View):
    """Predict a group of a table's columns from the others."""

    version = 2

    kind: Literal["columns"] = "columns"
    hide: tuple[Column, ...] | None = Field(default=None, min_length=1)
    """The columns that make X2. By default they are chosen by `part`."""
    part: Literal["first_half", "second_half", "even", "odd"] = "second_half"
    """Which of the input columns make X2, in the file's order, unless `hide` names them."""
    max_categories: int = Field(default=50, ge=2)
    """The most frequent values of a categorical column that get a feature each."""
    pooled: bool = False
    """As for the encoder `columns`."""

    def fit(self, training: Training) -> State:
        self.require_input(training.dataset, "number", "category")
        return fit_table_view(self, training.dataset, training.seed).state()

    def restore(self, state: State, inputs: Sequence[Any]) -> TableView:
        return TableView.from_state(state)


def fit_table_view(spec: Columns, dataset: Dataset, seed: int) -> TableView:
    """Learns means, scales and categories from the training rows, or a sample of them."""
    info = dataset.info
    if not (columns := table_columns(info)):
        raise InputError(
            f"The view `columns` needs a table of numbers or categories, and {info.title} was "
            f"read as {info.modality}. Choose another view."
        )
    hidden = _hidden_columns(spec, dataset)
    numbers = [name for name, kind in info.inputs.items() if kind == "number"]
    rows = scaling.statistics_sample(dataset, seed, pooled=spec.pooled)
    values = scaling.numbers_of(rows, numbers)
    found = scaling.NumberStatistics.of(values, pooled=spec.pooled)
    encodings = {
        name: Encoding(
            name,
            mean=float(found.mean[at]),
            scale=float(found.scale[at]),
            has_gaps=bool(found.has_gaps[at]),
            usual=(float(found.low[at]), float(found.high[at])),
        )
        for at, name in enumerate(numbers)
    }
    for name in set(columns) - set(numbers):
        encodings[name] = Encoding(name, scaling.frequent_levels(rows[name], spec.max_categories))
    warnings = outlier_warnings(numbers, values, found.low, found.high)
    return TableView([encodings[name] for name in columns], hidden, warnings)


def table_columns(info: DatasetInfo) -> list[str]:
    return [name for name, kind in info.inputs.items() if kind in ("number", "category")]


def _hidden_columns(spec: Columns, dataset: Dataset) -> list[str]:
    inputs, title = table_columns(dataset.info), dataset.info.title
    if len(inputs) == 1:
        raise InputError(
            f"The view `columns` predicts some columns from the others, and {title} has only one "
            f"of numbers or categories, {listing(inputs)}. Add columns, or let `pretextlab init` "
            "write a spec that suits the data."
        )
    if spec.hide is None:
        half = len(inputs) // 2
        return {
            "first_half": inputs[:half],
            "second_half": inputs[half:],
            "even": inputs[0::2],
            "odd": inputs[1::2],
        }[spec.part]
    in_file = dataset.info.reader.get("columns", inputs)
    hidden = [find_column(column, in_file, title, "views.hide") for column in spec.hide]
    if others := [name for name in hidden if name not in inputs]:
        raise InputError(
            f"`views.hide` names {listing(others)}, which is no input of {title}. "
            f"Choose among {listing(inputs)}."
        )
    if set(hidden) == set(inputs):
        raise InputError(f"`views.hide` names every input of {title}. Leave at least one visible.")
    return hidden
