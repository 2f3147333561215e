"""A table's pretext: a group of columns is hidden, and the others predict it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset
from pretextlab.sources.tables.names import find_column, listing
from pretextlab.spec.tables import Columns
from pretextlab.state import State
from pretextlab.views.base import Sample
from pretextlab.views.table_moments import Moments

# One mistyped value must not outweigh the rest of its row.
MAX_DEVIATIONS = 10.0
_MAX_COUNTED = 200_000
_SHOWN = 12


@dataclass(frozen=True)
class Encoding:
    """How one column becomes features: one-hot if it has `levels`, else standardised."""

    name: str
    levels: list[str] | None = None
    mean: float = 0.0
    scale: float = 1.0
    has_gaps: bool = False

    def features(self, rows: pa.Table) -> Array:
        column = rows[self.name]
        if self.levels is not None:  # A rare, unseen or missing value is all zeros.
            found = pc.index_in(column, pa.array(self.levels, pa.string())).fill_null(-1)
            hot: Array = found.to_numpy()[:, None] == np.arange(max(1, len(self.levels)))
            return hot
        values = (column.to_numpy() - self.mean) / self.scale
        scores = np.nan_to_num(values).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return np.column_stack([scores, np.isnan(values)] if self.has_gaps else [scores])


class TableView:
    def __init__(self, encodings: Sequence[Encoding], hidden: Sequence[str]) -> None:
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
        return State("table", {"encodings": encodings, "hidden": self.hidden})

    @classmethod
    def from_state(cls, state: State) -> "TableView":
        encodings = [Encoding(**encoding) for encoding in state.settings["encodings"]]
        return cls(encodings, state.settings["hidden"])


def _features(encodings: Sequence[Encoding], rows: pa.Table) -> Array:
    return np.hstack([encoding.features(rows) for encoding in encodings], dtype=np.float32)


def fit_table_view(spec: Columns, dataset: Dataset, seed: int) -> TableView:
    """Learns means, scales and categories from the training rows. Nothing here is random."""
    info = dataset.info
    if info.modality != "table":
        raise InputError(
            f"The view `columns` needs a table of numbers or categories, and {info.title} was "
            f"read as {info.modality}. Choose another view."
        )
    hidden = _hidden_columns(spec, dataset)
    numbers = [name for name, kind in info.inputs.items() if kind == "number"]
    counts: dict[str, Counter[str]] = {n: Counter() for n in info.inputs if n not in numbers}
    moments = Moments(len(numbers))
    for rows in dataset.batches("train", list(info.inputs)):
        if numbers:
            moments.update(np.column_stack([rows[name].to_numpy() for name in numbers]))
        for name in counts:
            found = pc.value_counts(rows[name].drop_null()).to_pylist()
            counts[name].update({level["values"]: level["counts"] for level in found})
            if len(counts[name]) > _MAX_COUNTED:
                counts[name] = Counter(dict(counts[name].most_common(_MAX_COUNTED // 2)))
    encodings = {
        name: Encoding(name, None, float(mean), float(scale), bool(count < moments.rows))
        for name, mean, scale, count in zip(
            numbers, moments.mean, moments.scale, moments.count, strict=True
        )
    }
    for name, count in counts.items():
        ranked = sorted(count, key=lambda level: (-count[level], level))
        encodings[name] = Encoding(name, ranked[: spec.max_categories])
    return TableView([encodings[name] for name in info.inputs], hidden)


def _hidden_columns(spec: Columns, dataset: Dataset) -> list[str]:
    inputs, title = list(dataset.info.inputs), dataset.info.title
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
