"""The numbers, vectors and categories of a table as plain features."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders import scaling
from pretextlab.encoders.base import Encoder, Training, Transform
from pretextlab.encoders.moments import scale_of
from pretextlab.encoders.outliers import outlier_warnings, without_outliers
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.store.state import State


class ColumnFeatures(Encoder):
    """Scaled numbers and vectors, a flag for each column with gaps, and one-hot categories."""

    role = "baseline"

    kind: Literal["columns"] = "columns"
    numbers: Literal["standard", "quantile", "raw"] = "standard"
    """Mean 0 and variance 1; ranks with that mean and variance; or as they are."""
    max_categories: int = Field(default=200, ge=2)
    """The most frequent values of a categorical column that get a feature each."""
    only: list[Literal["number", "category", "vector"]] | None = Field(default=None, min_length=1)
    """The kinds of column to take. By default all three."""
    pooled: bool = False
    """Whether to store nothing of a single row: no category that only it has, and no exact
    quantile, least or greatest value."""

    def fit(self, training: Training) -> State:
        info = training.dataset.info
        inputs = {n: kind for n, kind in info.inputs.items() if not self.only or kind in self.only}
        numbers = [name for name, kind in inputs.items() if kind in ("number", "vector")]
        categories = [name for name, kind in inputs.items() if kind == "category"]
        if not numbers and not categories:
            raise InputError(
                f"The encoder `columns` needs numbers, vectors or categories, and {info.title} "
                f"was read as {info.modality}. `pretextlab init` prints a spec that suits it."
            )
        rows = scaling.statistics_sample(training.dataset, training.seed, pooled=self.pooled)
        values = scaling.numbers_of(rows, numbers)
        found = scaling.NumberStatistics.of(values, pooled=self.pooled)
        if numbers and training.in_blocks:
            found = _of_all_rows(training, numbers, found, values)
        arrays = asdict(found)
        if self.numbers == "quantile":
            knots_of = scaling.pooled_quantiles_of if self.pooled else scaling.quantiles_of
            arrays["quantiles"] = knots_of(without_outliers(values, found.low, found.high))
        levels = [
            [name, scaling.frequent_levels(rows[name], self.max_categories)] for name in categories
        ]
        names = [name for name in numbers for _ in range(scaling.width_of(rows.field(name)))]
        warnings = outlier_warnings(names, values, found.low, found.high)
        return State({"numbers": numbers, "levels": levels}, arrays, warnings=warnings)

    def restore(self, state: State, inputs: Sequence[Any]) -> Transform:
        return partial(self._features, state)

    def _features(self, state: State, rows: pa.Table) -> Array:
        arrays = state.arrays
        values = scaling.numbers_of(rows, state.settings["numbers"])
        values = without_outliers(values, arrays["low"], arrays["high"])
        gaps = np.isnan(values)
        if self.numbers == "standard":
            scaled = scaling.standardised(values, arrays["mean"], arrays["scale"])
        elif self.numbers == "quantile":
            scaled = scaling.ranked(values, arrays["quantiles"])
        else:
            scaled = np.where(gaps, arrays["mean"], values)
        hot = [scaling.one_hot(rows[name], levels) for name, levels in state.settings["levels"]]
        return np.hstack([scaled, gaps[:, arrays["has_gaps"]], *hot], dtype=np.float32)


def _of_all_rows(
    training: Training, names: list[str], sampled: scaling.NumberStatistics, like: Array
) -> scaling.NumberStatistics:
    """The limits of strays, like the quantiles, stay those of the sample."""
    with importing:
        from pretextlab.encoders.dask_estimators import all_rows, column_moments

    def values(block: Training) -> Array:
        found = scaling.numbers_of(block.dataset.read("train", names), names)
        return without_outliers(found, sampled.low, sampled.high)

    with all_rows(training, values, like) as X:
        mean, variance, has_gaps = column_moments(X)
    return replace(sampled, mean=mean, scale=scale_of(mean, variance), has_gaps=has_gaps)
