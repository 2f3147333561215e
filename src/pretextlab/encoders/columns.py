"""The numbers, vectors and categories of a table as plain features."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from pretextlab.arrays import Array
from pretextlab.encoders import scaling
from pretextlab.encoders.base import Encoder, Training, Transform, memory_to_read
from pretextlab.encoders.moments import scale_of
from pretextlab.encoders.outliers import without_outliers
from pretextlab.errors import InputError
from pretextlab.execution.imports import importing
from pretextlab.parts.sizes import MemoryNeed, Sizes
from pretextlab.store.state import State


class ColumnFeatures(Encoder):
    """Scaled numbers and vectors, a flag for each column with gaps, and one-hot categories."""

    role = "baseline"

    kind: Literal["columns"] = "columns"
    numbers: Literal["standard", "quantile", "raw"] = "standard"
    """How numbers are scaled: to mean 0 and variance 1, to ranks with that mean and variance, or
    not at all."""
    max_categories: int = Field(default=200, ge=2)
    """So many of a categorical column's most frequent values get a feature each."""
    only: list[Literal["number", "category", "vector"]] | None = Field(default=None, min_length=1)
    """The kinds of column to take. By default all three."""
    pooled: bool = False
    """Whether to store nothing of a single row: no category that only it has, and no exact
    quantile, least or greatest value."""

    def output_width(self, sizes: Sizes) -> int:
        return sizes.table_columns

    def memory(self, sizes: Sizes) -> MemoryNeed:
        return memory_to_read(sizes)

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
        sample = scaling.ColumnSample.of(training, numbers, pooled=self.pooled)
        found = sample.statistics
        if numbers and training.in_blocks:
            found = _statistics_of_all_rows(training, sample)
        arrays = asdict(found)
        if self.numbers == "quantile":
            knots_of = scaling.pooled_quantiles_of if self.pooled else scaling.quantiles_of
            arrays["quantiles"] = knots_of(without_outliers(sample.values, found.low, found.high))
        levels = [[name, sample.levels(name, self.max_categories)] for name in categories]
        return State({"numbers": numbers, "levels": levels}, arrays, warnings=sample.warnings())

    def restore(self, state: State, inputs: Sequence[Transform]) -> Transform:
        return partial(self._features, state)

    def _features(self, state: State, rows: pa.Table) -> Array:
        """(n, d): the numbers, then the flags for gaps, then the categories."""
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


def _statistics_of_all_rows(
    training: Training, sample: scaling.ColumnSample
) -> scaling.NumberStatistics:
    """Means, scales and gaps over all blocks. The limits for outliers stay those of the sample."""
    with importing:
        from pretextlab.encoders.dask_estimators import all_rows, column_moments

    names, sampled = sample.numbers, sample.statistics

    def values(block: Training) -> Array:
        found = scaling.numbers_of(block.dataset.read("train", names), names)
        return without_outliers(found, sampled.low, sampled.high)

    with all_rows(training, values, sample.values) as X:
        mean, variance, has_gaps = column_moments(X)
    return replace(sampled, mean=mean, scale=scale_of(mean, variance), has_gaps=has_gaps)
