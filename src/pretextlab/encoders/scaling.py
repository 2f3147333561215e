"""Columns of numbers and of categories as features, in a way that a few cells cannot ruin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pretextlab.arrays import Array
from pretextlab.encoders import pooling
from pretextlab.encoders.moments import ColumnMoments
from pretextlab.encoders.outliers import coarse, usual_range, without_outliers
from pretextlab.seeds import sample_rows
from pretextlab.sources.dataset import ColumnKind, Dataset
from pretextlab.sources.repeats import hash_inputs

# One extreme value must not outweigh the rest of its row.
MAX_DEVIATIONS = 10.0
_LEVELS = np.linspace(0, 1, 257)
_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 2000, 20_000_000


@dataclass(frozen=True)
class NumberStatistics:
    """Each is (d,). Values outside `low` and `high` are strays, and count as missing."""

    low: Array
    high: Array
    mean: Array
    scale: Array
    has_gaps: Array

    @classmethod
    def of(cls, values: Array, *, pooled: bool = False) -> "NumberStatistics":
        """From (n, d), with NaN where a value is missing."""
        low, high = np.array([usual_range(column) for column in values.T]).reshape(-1, 2).T
        if pooled:
            low, high = coarse(low, high)
        moments = ColumnMoments(values.shape[1])
        moments.update(without_outliers(values, low, high))
        return cls(low, high, moments.mean, moments.scale, moments.count < len(values))


def standardised(values: Array, mean: Array | float, scale: Array | float) -> Array:
    """A missing value takes the mean."""
    return np.nan_to_num((values - mean) / scale).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def quantiles_of(values: Array) -> Array:
    """(n, d) -> (d, 257). An empty column counts as constant."""
    known = (column[~np.isnan(column)] for column in values.T)
    found = [np.quantile(column if len(column) else [0.0], _LEVELS) for column in known]
    return np.reshape(found, (-1, len(_LEVELS)))


def pooled_quantiles_of(values: Array) -> Array:
    """(n, d) -> (d, at most 257): each knot is the mean of five distinct rows' values or more."""
    values = values[pooling.distinct_rows(values)]
    count = int(np.clip(len(values) // pooling.POOL, 2, len(_LEVELS)))
    knots = np.zeros((values.shape[1], count))
    for column, found in zip(values.T, knots, strict=True):
        if not len(known := np.sort(column[~np.isnan(column)])):
            continue
        runs = min(count, len(known) // pooling.POOL)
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
    """Each value's rank in its column, uniform with variance 1. A gap takes the middle."""
    ranks, levels = np.empty(values.shape), np.linspace(0, 1, quantiles.shape[1])
    for position, (column, knots) in enumerate(zip(values.T, quantiles, strict=True)):
        # From both sides, so that equal values get the middle of the ranks that they share.
        above = np.interp(-column, -knots[::-1], levels)
        ranks[:, position] = np.interp(column, knots, levels) - above
    return np.asarray(np.nan_to_num(np.sqrt(3) * ranks))


def frequent_levels(column: pa.ChunkedArray, limit: int) -> list[str]:
    counts = pa.Table.from_struct_array(pc.value_counts(column.drop_null()))
    ordered = counts.sort_by([("counts", "descending"), ("values", "ascending")])
    return list(ordered["values"][:limit].to_pylist())


def one_hot(column: pa.ChunkedArray, levels: Sequence[str]) -> Array:
    """(n, levels). A rare, unseen or missing value is all zeros."""
    found = pc.index_in(column, pa.array(levels, pa.string())).fill_null(-1)
    return np.asarray(found.to_numpy()[:, None] == np.arange(max(1, len(levels))))


def numbers_of(rows: pa.Table, names: Sequence[str]) -> Array:
    """Columns of numbers and of vectors, side by side in float64, with NaN for what is missing."""
    blocks = [np.empty((len(rows), 0))]
    for name in names:
        column, width = rows[name].combine_chunks(), width_of(rows.schema.field(name))
        if pa.types.is_fixed_size_list(column.type):
            # Unlike `flatten`, this keeps the place of a missing vector.
            cells = column.values.slice(column.offset * width, len(column) * width)
            values = cells.to_numpy(zero_copy_only=False).reshape(len(column), width)
            missing = column.is_null().to_numpy(zero_copy_only=False)
            blocks.append(np.where(missing[:, None], np.nan, values))
        else:
            blocks.append(column.to_numpy(zero_copy_only=False)[:, None])
    return np.hstack(blocks, dtype=np.float64)


def width_of(field: pa.Field) -> int:
    return int(getattr(field.type, "list_size", 1))


def statistics_sample(dataset: Dataset, seed: int, *, pooled: bool = False) -> pa.Table:
    """The training rows' inputs, or as many of them as statistics need.

    If `pooled`, a category that one row has is missing, and so is a column that one row fills.
    """
    limit = min(_SAMPLE_ROWS, max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // dataset.width))
    chosen = sample_rows(dataset.count("train"), limit, seed, "column statistics")
    rows = dataset.take("train", chosen, list(dataset.info.inputs))
    return _without_lone_values(rows, dataset.info.inputs) if pooled else rows


def _without_lone_values(rows: pa.Table, inputs: Mapping[str, ColumnKind]) -> pa.Table:
    keys, columns = (
        hash_inputs(rows, inputs),
        dict(zip(rows.column_names, rows.columns, strict=True)),
    )
    for name, column in columns.items():
        if inputs[name] == "category" or column.null_count:
            values = column if inputs[name] == "category" else column.is_valid()
            shared = pooling.shared(pooling.tally(values, keys), len(rows))["word"]
            kept = pc.is_in(values, shared.combine_chunks()).to_numpy()
            columns[name] = column.take(pa.array(np.arange(len(rows)), mask=~kept))
    return pa.table(columns)
