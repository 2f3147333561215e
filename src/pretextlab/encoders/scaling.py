"""Scales numbers and one-hot encodes categories, so that a few wild cells do no harm.

The encoder `columns` and the view `columns` are both built on it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.encoders import pooling
from pretextlab.encoders.base import Training
from pretextlab.encoders.moments import ColumnMoments
from pretextlab.encoders.outliers import (
    outlier_warnings,
    rounded_limits,
    usual_range,
    without_outliers,
)
from pretextlab.seeds import sample_rows
from pretextlab.sources.dataset import ColumnKind
from pretextlab.sources.repeats import POOL, hash_inputs

# One extreme value must not outweigh the rest of its row.
MAX_DEVIATIONS = 10.0
_LEVELS = np.linspace(0, 1, 257)
_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 2000, 20_000_000


@dataclass(frozen=True)
class NumberStatistics:
    """What scaling needs to know of d columns of numbers. Each attribute is (d,).

    A value outside `low` and `high` is an outlier, and counts as missing.
    """

    low: Array
    high: Array
    mean: Array
    scale: Array
    has_gaps: Array

    @classmethod
    def of(cls, values: Array, *, pooled: bool = False) -> "NumberStatistics":
        """The statistics of `values` (n, d), which has NaN where a value is missing."""
        low, high = np.array([usual_range(column) for column in values.T]).reshape(-1, 2).T
        if pooled:
            low, high = rounded_limits(low, high)
        moments = ColumnMoments(values.shape[1])
        moments.update(without_outliers(values, low, high))
        return cls(low, high, moments.mean, moments.scale, moments.count < len(values))


@dataclass(frozen=True)
class ColumnSample:
    """The input columns of as many training rows as statistics need."""

    rows: pa.Table
    numbers: Sequence[str]
    """The columns of numbers and vectors that are to be scaled."""
    values: Array
    """Those columns side by side, (n, d)."""
    statistics: NumberStatistics

    @classmethod
    def of(cls, training: Training, numbers: Sequence[str], *, pooled: bool) -> "ColumnSample":
        """Draw the sample. If `pooled`, what only one row has counts as missing."""
        dataset = training.dataset
        limit = min(_SAMPLE_ROWS, max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // dataset.width))
        chosen = sample_rows(dataset.count("train"), limit, training.seed, "column statistics")
        rows = dataset.take("train", chosen, list(dataset.info.inputs))
        if pooled:
            rows = _without_lone_values(rows, dataset.info.inputs)
        values = numbers_of(rows, numbers)
        return cls(rows, numbers, values, NumberStatistics.of(values, pooled=pooled))

    def levels(self, name: str, limit: int) -> list[str]:
        """The `limit` most frequent values of a categorical column, the most frequent first."""
        counts = pa.Table.from_struct_array(pc.value_counts(self.rows[name].drop_null()))
        ordered = counts.sort_by([("counts", "descending"), ("values", "ascending")])
        return list(ordered["values"][:limit].to_pylist())

    def warnings(self) -> list[str]:
        """A warning that names the columns with outliers, if there are any."""
        widths = {name: _values_per_cell(self.rows.field(name)) for name in self.numbers}
        names = [name for name, width in widths.items() for _ in range(width)]
        return outlier_warnings(names, self.values, self.statistics.low, self.statistics.high)


def standardised(values: Array, mean: Array | float, scale: Array | float) -> Array:
    """(values - mean) / scale, kept within MAX_DEVIATIONS. A missing value becomes 0."""
    return np.nan_to_num((values - mean) / scale).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def quantiles_of(values: Array) -> Array:
    """257 evenly spaced quantiles of each column, (n, d) -> (d, 257). An empty one gives zeros."""
    known = (column[~np.isnan(column)] for column in values.T)
    found = [np.quantile(column if len(column) else [0.0], _LEVELS) for column in known]
    return np.reshape(found, (-1, len(_LEVELS)))


def pooled_quantiles_of(values: Array) -> Array:
    """Like `quantiles_of`, (n, d) -> (d, at most 257), but no quantile is one row's value.

    Each is the mean of the values of five distinct rows or more.
    """
    values = values[pooling.distinct_rows(values)]
    count = int(np.clip(len(values) // POOL, 2, len(_LEVELS)))
    knots = np.zeros((values.shape[1], count))
    for column, found in zip(values.T, knots, strict=True):
        if not len(known := np.sort(column[~np.isnan(column)])):
            continue
        runs = min(count, len(known) // POOL)
        if runs < 2:
            found[:] = known.mean() + known.std() * np.linspace(-2, 2, count)
            continue
        edges = np.arange(runs + 1) * len(known) // runs
        means = np.add.reduceat(known, edges[:-1]) / np.diff(edges)
        # Equal values must give equal knots, to the last digit.
        means = means.clip(known[edges[:-1]], known[edges[1:] - 1])
        found[:] = np.interp(np.linspace(0, runs - 1, count), np.arange(runs), means)
    return knots


def ranked(values: Array, quantiles: Array) -> Array:
    """Each value's rank among its column's `quantiles` (d, q), as (n, d).

    The ranks are uniform, with mean 0 and variance 1. A missing value becomes 0.
    """
    ranks, levels = np.empty(values.shape), np.linspace(0, 1, quantiles.shape[1])
    for position, (column, knots) in enumerate(zip(values.T, quantiles, strict=True)):
        # From both sides, so that equal values get the middle of the ranks that they share.
        above = np.interp(-column, -knots[::-1], levels)
        ranks[:, position] = np.interp(column, knots, levels) - above
    return np.asarray(np.nan_to_num(np.sqrt(3) * ranks))


def one_hot(column: pa.ChunkedArray, levels: Sequence[str]) -> Array:
    """One column for each level, (n, levels). A rare, unseen or missing value is all zeros."""
    found = pc.index_in(column, pa.array(levels, pa.string())).fill_null(-1)
    return np.asarray(found.to_numpy()[:, None] == np.arange(max(1, len(levels))))


def numbers_of(rows: pa.Table, names: Sequence[str]) -> Array:
    """Columns of numbers and of vectors, side by side: (n, d) in float64, NaN where missing."""
    blocks = [np.empty((len(rows), 0))]
    for name in names:
        column, width = rows[name].combine_chunks(), _values_per_cell(rows.schema.field(name))
        if pa.types.is_fixed_size_list(column.type):
            # Unlike `flatten`, this keeps the place of a missing vector.
            cells = column.values.slice(column.offset * width, len(column) * width)
            values = cells.to_numpy(zero_copy_only=False).reshape(len(column), width)
            missing = column.is_null().to_numpy(zero_copy_only=False)
            blocks.append(np.where(missing[:, None], np.nan, values))
        else:
            blocks.append(column.to_numpy(zero_copy_only=False)[:, None])
    return np.hstack(blocks, dtype=np.float64)


def _values_per_cell(field: pa.Field) -> int:
    return int(getattr(field.type, "list_size", 1))


def _without_lone_values(rows: pa.Table, inputs: Mapping[str, ColumnKind]) -> pa.Table:
    """Blank each category that only one row has, and each column that only one row fills."""
    keys = hash_inputs(rows, inputs)
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for name, column in columns.items():
        if inputs[name] == "category" or column.null_count:
            values = column if inputs[name] == "category" else column.is_valid()
            shared = pooling.shared_values(pooling.count_values(values, keys), len(rows))["word"]
            kept = pc.is_in(values, shared.combine_chunks()).to_numpy()
            columns[name] = column.take(pa.array(np.arange(len(rows)), mask=~kept))
    return pa.table(columns)
