"""The pretext of data that comes as two arrays: one predicts the other."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from pretextlab.arrays import Array
from pretextlab.encoders.base import Training, Transform, memory_to_read
from pretextlab.encoders.moments import ColumnMoments
from pretextlab.encoders.pretext.views.base import FittedView, Sample, View
from pretextlab.errors import InputError
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State

_VIEWS = ("x1", "x2")


class TwoViewsView(FittedView):
    """Each array is centred and divided by one number, which keeps its geometry."""

    def __init__(self, statistics: dict[str, Array], swap: bool) -> None:
        self._statistics = statistics
        self._swap = swap
        self._first, self._second = reversed(_VIEWS) if swap else _VIEWS

    def _features(self, rows: pa.Table, name: str) -> Array:
        mean, scale = self._statistics[f"{name}.mean"], self._statistics[f"{name}.scale"]
        return np.asarray((_matrix(rows, name) - mean) / scale, np.float32)

    def split(self, rows: pa.Table) -> tuple[Array, Array]:
        return self.visible(rows), self._features(rows, self._second)

    def visible(self, rows: pa.Table) -> Array:
        return self._features(rows, self._first)

    def whole(self, rows: pa.Table) -> Array:
        return np.hstack([self._features(rows, name) for name in _VIEWS])

    def samples(self, rows: pa.Table) -> list[tuple[Sample, Sample]]:
        def shown(name: str) -> list[str]:
            return [np.array2string(row, precision=3, threshold=8) for row in _matrix(rows, name)]

        return list(zip(shown(self._first), shown(self._second), strict=True))

    def state(self) -> State:
        return State({"swap": self._swap}, self._statistics)

    @classmethod
    def from_state(cls, state: State) -> "TwoViewsView":
        return cls(state.arrays, state.settings["swap"])


def _matrix(rows: pa.Table, name: str) -> Array:
    column = rows[name].combine_chunks()
    return np.asarray(column.flatten()).reshape(len(rows), column.type.list_size)


class TwoViews(View):
    """Predict one array of an .npz file from the other."""

    kind: Literal["two_views"] = "two_views"
    swap: bool = False
    """Predict `x1` from `x2`."""

    def output_width(self, sizes: Sizes) -> tuple[int, int]:
        half = math.ceil(sizes.table_columns / 2)
        return half, half

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

    def fit(self, training: Training) -> State:
        self.require_input(training.dataset, "vector")
        return fit_two_views(self, training.dataset, training.seed).state()

    def restore(self, state: State, inputs: Sequence[Transform]) -> TwoViewsView:
        return TwoViewsView.from_state(state)


def fit_two_views(spec: TwoViews, dataset: Dataset, seed: int) -> TwoViewsView:
    """Learn each array's mean and scale from the training rows. Nothing here is random."""
    if dataset.info.modality != "arrays":
        raise InputError(
            f"The view `two_views` needs an .npz source, and {dataset.info.title} was read as "
            f"{dataset.info.modality}. Choose another view."
        )
    statistics = {}
    for name in _VIEWS:
        moments = ColumnMoments(dataset.schema.field(name).type.list_size)
        for rows in dataset.batches("train", [name]):
            moments.update(_matrix(rows, name))
        statistics[f"{name}.mean"] = moments.mean
        statistics[f"{name}.scale"] = np.array([np.sqrt(moments.variance.mean()) or 1.0])
    return TwoViewsView(statistics, spec.swap)
